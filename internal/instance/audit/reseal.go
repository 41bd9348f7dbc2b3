package audit

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/store"
)

const pageEvents = 500

// The note holds the number of the last event that sealFormat1 has passed, and in the end sealingDone.
const (
	sealingNote = "audit/sealed"
	sealingDone = "done"
)

// sealFormat1 seals the events that format 1 stored in the clear, from where the last call stopped.
// Replicas may run it at once, since either's envelope will do.
func (r *Recorder) sealFormat1(ctx context.Context) error {
	note, err := r.Store.Note(ctx, sealingNote)
	if err != nil || string(note) == sealingDone {
		return err
	}
	save := func(next string) error {
		err := r.Store.SwapNote(ctx, sealingNote, note, []byte(next))
		note = []byte(next)
		if errors.Is(err, store.ErrConflict) {
			note, err = r.Store.Note(ctx, sealingNote)
		}
		return err
	}
	after, _ := strconv.ParseInt(string(note), 10, 64) // without a number, it starts over
	sealed, err := r.reseal(ctx, after, func(e *store.Event) (bool, error) { return inClear(e), nil }, func(seq int64) error {
		return save(strconv.FormatInt(seq, 10))
	})
	if err != nil {
		return err
	}
	if sealed > 0 || note != nil {
		// Freed pages still hold the events as they were.
		if err := r.Store.Vacuum(ctx); err != nil {
			return err
		}
	}
	return save(sealingDone)
}

// Reseal moves events off retired keys, and from the instance's keys to their tenants'. It returns
// how many it moved. One that does not open is left as it is.
func (r *Recorder) Reseal(ctx context.Context) (int, error) {
	tests := map[string]func([]byte) bool{} // by tenant
	due := func(e *store.Event) (bool, error) {
		if e.Sealed == nil {
			return inClear(e), nil
		}
		now := *e
		r.setTenant(&now)
		if tests[now.Tenant] == nil {
			test, err := r.Scope(now.Tenant).Outdated(ctx)
			switch {
			case errors.Is(err, base.ErrErased):
				test = underInstanceKey
			case err != nil:
				return false, err
			}
			tests[now.Tenant] = test
		}
		return tests[now.Tenant](e.Sealed), nil
	}
	return r.reseal(ctx, 0, due, func(int64) error { return nil })
}

func underInstanceKey(sealed []byte) bool {
	return len(sealed) > 0 && sealed[0] != envelope.VersionTenant
}

// reseal seals anew the events past a number that are due, and reports the end of each page.
// It goes on past a tenant that is locked, but reports no further page, and returns that error last.
func (r *Recorder) reseal(ctx context.Context, after int64, due func(*store.Event) (bool, error), passed func(seq int64) error) (n int, _ error) {
	var locked error
	for {
		page, err := r.Store.Events(ctx, store.ReadTrail, time.Time{}, after, pageEvents)
		if damaged, ok := errors.AsType[store.DamagedEventError](err); ok {
			after = damaged.Seq
		} else if err != nil || len(page) == 0 {
			return n, cmp.Or(err, locked)
		}
		var changed []store.Event
		for _, e := range page {
			after = max(after, e.Seq)
			isDue, err := due(&e)
			if err == nil && isDue {
				err = r.sealAgain(ctx, &e)
			}
			switch {
			case err == nil && isDue:
				changed = append(changed, e)
			case err == nil, errors.Is(err, base.ErrCorrupt), errors.Is(err, base.ErrErased):
			case base.OfOneTenant(err):
				locked = err
			default:
				return n, err
			}
		}
		if err := r.Store.ResealEvents(ctx, changed); err != nil {
			return n, err
		}
		n += len(changed)
		if locked != nil {
			continue
		}
		if err := passed(after); err != nil {
			return n, err
		}
	}
}

func (r *Recorder) sealAgain(ctx context.Context, e *store.Event) error {
	err := r.Open(ctx, e)
	if err == nil {
		r.setTenant(e)
		err = seal(ctx, r.Scope(e.Tenant), e)
	}
	if errors.Is(err, base.ErrErased) {
		// The tenant was erased before this event came under its keys, so the erasure is finished here.
		e.Query, e.IDs, e.Sealed = "", nil, nil
		return nil
	}
	return err
}
