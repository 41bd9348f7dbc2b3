package embedded

import (
	"context"
	"math"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/embedded/merkle"
)

func trailPrefix(trail store.Trail) string { return trailTag + string(trail) + "\x00" }

// texts lists an event's strings in the order in which they are stored, before its IDs.
func texts(e *store.Event) [9]*string {
	return [...]*string{&e.Action, &e.Actor, &e.Token, &e.Route, &e.Namespace, &e.Corpus, &e.Purpose, &e.Query, &e.KEK}
}

func eventKey(e *store.Event, seq int64) string {
	return trailPrefix(e.Trail) + fixed(seq) + fixed(e.Time.UnixMicro())
}

func eventTime(key string) time.Time { return time.UnixMicro(unfixed(key[len(key)-8:])).UTC() }

func encodeEvent(event *store.Event) []byte {
	e := make(encoder, 0, 128+len(event.Sealed))
	for _, text := range texts(event) {
		e.text(*text)
	}
	e.number(uint64(len(event.IDs)))
	for _, id := range event.IDs {
		e.text(id)
	}
	e.text(event.Tenant)
	e.bytes(event.Sealed)
	return e
}

func decodeEvent(b []byte, event *store.Event) error {
	d := decoder{rest: b}
	for _, text := range texts(event) {
		*text = d.text()
	}
	for range d.count() {
		event.IDs = append(event.IDs, d.text())
	}
	if len(d.rest) > 0 { // format 1 ended here
		event.Tenant = d.text()
		event.Sealed = append(event.Sealed, d.bytes()...)
	}
	return d.done("an audit event")
}

func (s *Store) AppendEvent(ctx context.Context, event store.Event) error {
	e := encodeEvent(&event)
	return s.write(ctx, func(tx *txn) error {
		// A deletion waits for its event, and is the way out of a full disk.
		tx.essential = event.Action == "delete" || event.Action == "purge" || event.Action == "drop"
		var seq *int64
		switch event.Trail {
		case store.ReadTrail:
			seq = &tx.counters.reads
		case store.KeyTrail:
			seq = &tx.counters.keyEvents
		default:
			return base.Errorf(base.ErrInvalid, "there is no audit trail %q; use %q or %q", event.Trail, store.ReadTrail, store.KeyTrail)
		}
		*seq++
		tx.edit(actPutApart, eventKey(&event, *seq), e)
		return nil
	})
}

func (s *Store) Events(ctx context.Context, trail store.Trail, since time.Time, after int64, limit int) (events []store.Event, err error) {
	prefix := trailPrefix(trail)
	err = s.read(ctx, func(v view) error {
		if limit <= 0 || after == math.MaxInt64 {
			return nil
		}
		return v.each(prefix, fixed(max(0, after)+1), func(e merkle.Entry) (bool, error) {
			event := store.Event{Trail: trail, Seq: unfixed(e.Key[len(prefix):]), Time: eventTime(e.Key)}
			if event.Time.Before(since.Truncate(time.Microsecond)) {
				return true, nil
			}
			b, err := v.reader.Value(e)
			if err != nil || decodeEvent(b, &event) != nil {
				return false, store.DamagedEventError{Trail: trail, Seq: event.Seq}
			}
			events = append(events, event)
			return len(events) < limit, nil
		})
	})
	return events, err
}

func (s *Store) ResealEvents(ctx context.Context, events []store.Event) error {
	return s.write(ctx, func(tx *txn) error {
		for _, event := range events {
			key := eventKey(&event, event.Seq)
			_, found, err := tx.reader.Find(tx.tree, key)
			if err != nil {
				return err
			}
			if found {
				tx.edit(actPutApart, key, encodeEvent(&event))
			}
		}
		return nil
	})
}

func (s *Store) PruneEvents(ctx context.Context, trail store.Trail, before time.Time, limit int) (int, error) {
	var old []string
	err := s.write(ctx, func(tx *txn) error {
		old = nil
		seen := 0
		err := tx.each(trailPrefix(trail), "", func(e merkle.Entry) (bool, error) {
			if eventTime(e.Key).Before(before.Truncate(time.Microsecond)) {
				old = append(old, e.Key)
			}
			seen++
			return seen < limit, nil
		})
		for _, key := range old {
			tx.delete(key)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return len(old), nil
}
