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

func (s *Store) AppendEvent(ctx context.Context, event store.Event) error {
	e := make(encoder, 0, 256)
	for _, text := range texts(&event) {
		e.text(*text)
	}
	e.number(uint64(len(event.IDs)))
	for _, id := range event.IDs {
		e.text(id)
	}
	return s.write(ctx, func(tx *txn) error {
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
		tx.edit(actPutApart, trailPrefix(event.Trail)+fixed(*seq)+fixed(event.Time.UnixMicro()), e)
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
			seq, at := e.Key[len(prefix):], e.Key[len(e.Key)-8:]
			event := store.Event{Trail: trail, Seq: unfixed(seq), Time: time.UnixMicro(unfixed(at)).UTC()}
			if event.Time.Before(since.Truncate(time.Microsecond)) {
				return true, nil
			}
			b, err := v.reader.Value(e)
			if err != nil {
				return false, base.Errorf(base.ErrCorrupt,
					"event %d of the %s trail is damaged; list the events before and after it, or restore a backup", event.Seq, trail)
			}
			d := decoder{rest: b}
			for _, text := range texts(&event) {
				*text = d.text()
			}
			for range d.count() {
				event.IDs = append(event.IDs, d.text())
			}
			events = append(events, event)
			return len(events) < limit, d.done("an audit event")
		})
	})
	if err != nil {
		return nil, err
	}
	return events, nil
}
