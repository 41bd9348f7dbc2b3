package engine_test

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/expect"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestMain(m *testing.M) {
	code := pgtest.Main(m)
	if err := goleak.Find(); err != nil && code == 0 {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

var (
	check  = enginetest.Check
	hitIDs = enginetest.IDs
)

func must[T any](value T, err error) func(testing.TB) T { return enginetest.Must(value, err) }

// failure drops a call's result.
func failure[T any](_ T, err error) error { return err }

var wantKind, eventually = expect.Error, expect.Eventually

func wantIDs(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got the IDs %q; want %q", got, want)
	}
}

func day(n int) time.Time { return time.Date(2026, 3, n, 12, 0, 0, 0, time.UTC) }

func inRoom(id, room, text string) search.Record {
	return search.Record{ID: id, Text: text, Time: day(1), Tags: search.Tags{"room": {room}}}
}

func words(text string) search.Query { return search.Query{Text: text} }

// withPurposes declares two sealed purposes and two blind ones.
func withPurposes(cfg engine.Config) engine.Config {
	cfg.Schema.Purposes = map[string]schema.Purpose{
		"notes.body": {}, "notes.title": {Class: "titles"},
		"notes.hash": {Blind: true}, "users.email": {Blind: true},
	}
	return cfg
}
