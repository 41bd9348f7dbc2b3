package audit_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/instance/audit"
	"github.com/sealdex/sealdex/internal/store"
)

// trail is a store in memory, whose writes fail once it has taken as many as it has room for.
type trail struct {
	audit.Store
	events   []store.Event
	note     []byte
	room     int
	vacuumed bool
}

func (s *trail) write(change func()) error {
	if s.room == 0 {
		return syscall.ENOSPC
	}
	s.room--
	change()
	return nil
}

func (s *trail) Events(_ context.Context, _ store.Trail, _ time.Time, after int64, limit int) ([]store.Event, error) {
	rest := s.events[after:]
	return slices.Clone(rest[:min(limit, len(rest))]), nil
}

func (s *trail) ResealEvents(_ context.Context, events []store.Event) error {
	return s.write(func() {
		for _, e := range events {
			s.events[e.Seq-1] = e
		}
	})
}

func (s *trail) Note(context.Context, string) ([]byte, error) { return s.note, nil }

func (s *trail) SwapNote(_ context.Context, _ string, _, next []byte) error {
	return s.write(func() { s.note = next })
}

func (s *trail) Vacuum(context.Context) error { return s.write(func() { s.vacuumed = true }) }

// label "seals" by putting its name first.
type label string

func (l label) Seal(_ context.Context, _, _, _ string, plain []byte) ([]byte, error) {
	return append([]byte(l+":"), plain...), nil
}

func (l label) Open(_ context.Context, _, _ string, sealed []byte) ([]byte, error) {
	if plain, ok := bytes.CutPrefix(sealed, []byte(l+":")); ok {
		return plain, nil
	}
	return nil, base.ErrCorrupt
}

func (l label) Blind(_ context.Context, _ string, value []byte) ([]byte, error) {
	return append(make([]byte, 12), value...), nil
}

func (l label) HasKeys(context.Context) (bool, error) { return true, nil }

func (l label) Outdated(context.Context) (func([]byte) bool, error) {
	return func(sealed []byte) bool { return !bytes.HasPrefix(sealed, []byte(l+":")) }, nil
}

func recorder(s *trail) *audit.Recorder {
	return &audit.Recorder{
		Store: s, Log: slog.New(slog.DiscardHandler),
		Scope: func(tenant string) audit.Scope { return label(tenant) }, TenantOf: func(string) string { return "" },
	}
}

func TestSealingOldEventsResumesFromAnyFailure(t *testing.T) {
	for room := range 9 {
		s := &trail{room: room}
		for i := range 1200 {
			s.events = append(s.events, store.Event{Seq: int64(i + 1), Actor: "ada", Query: "old", IDs: []string{fmt.Sprint(i)}})
		}
		want := s.events[0]
		if err := recorder(s).Open(t.Context(), &want); err != nil || want.Query == "old" {
			t.Fatalf("before it is sealed: %+v, %v", want, err)
		}
		for range 2 {
			r := recorder(s)
			r.Start(t.Context())
			if err := r.Close(); err != nil {
				t.Fatal(err)
			}
			s.room = 100
		}
		for i, e := range s.events {
			if e.Query != "" || e.IDs != nil || !s.vacuumed {
				t.Fatalf("after %d writes: %+v, and vacuumed is %v", room, e, s.vacuumed)
			}
			if err := recorder(s).Open(t.Context(), &e); err != nil || e.Query != want.Query || e.IDs[0] != fmt.Sprint(i) {
				t.Fatalf("after %d writes, it opens to %+v, %v", room, e, err)
			}
		}
	}
}
