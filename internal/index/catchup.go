package index

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/search/rank"
	"github.com/sealdex/sealdex/internal/store"
)

// An Index is one index in memory.
type Index struct {
	manager *Manager
	name    store.Index
	sealer  records.Sealer
	codec   *records.Codec
	ranker  *rank.Ranker
	made    int64 // by Manager.clock

	state    atomic.Pointer[state] // nil until first use
	checked  atomic.Int64          // when the log was last found unchanged, by Manager.clock
	searched atomic.Int64          // by Manager.clock; zero if it has only been maintained
	size     atomic.Int64          // as counted in Manager.memory

	// reading is held while the state is advanced. It guards seen and merging.
	reading *semaphore.Weighted
	seen    map[int64]struct{} // the state's consumed entries
	merging *tailMerge

	// writing is held by a flush or compaction, which searches do not wait for.
	writing *semaphore.Weighted
	// offered holds the segments that this process is committing, so that adopting its own
	// manifest downloads nothing.
	offered sync.Map // uuid.UUID to *segment.Segment
}

// A need says what the index is wanted for.
type need int

const (
	toRead  need = iota
	toWrite      // a private copy would be no use: fail with errForeign rather than build one
)

// current returns a state that holds every write committed before the call.
func (ix *Index) current(ctx context.Context, need need) (*state, error) {
	began := time.Now()

	// Nothing new is the usual answer, and any number of searches may ask at once.
	st := ix.state.Load()
	var changes store.Changes
	var err error
	if st != nil {
		if changes, err = ix.changesSince(ctx, st); err != nil {
			return nil, err
		}
		if !changes.Reset && len(changes.Entries) == 0 {
			ix.checked.Store(ix.manager.clock(began))
			return st, nil
		}
	}

	if err := ix.reading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if latest := ix.state.Load(); latest == nil || latest != st {
		// Another caller came first. Its reading serves only if it began after this call did.
		if latest != nil && latest.asOf.After(began) {
			ix.reading.Release(1)
			return latest, nil
		}
		st, began = latest, time.Now()
		if changes, err = ix.changesSince(ctx, st); err != nil {
			ix.reading.Release(1)
			return nil, err
		}
	}

	canFollow := !changes.Reset && (st.private || st.cursor.Head.Manifest != uuid.Nil)
	if canFollow && !changes.Overflow {
		defer ix.reading.Release(1)
		return ix.follow(ctx, st, changes, began, ix.seen)
	}
	return ix.detached(ctx, func(ctx context.Context) (*state, error) {
		if canFollow {
			return ix.follow(ctx, st, changes, began, ix.seen)
		}
		return ix.load(ctx, changes, began, need)
	})
}

// changesSince reads the log from where st left it, or from the start when there is no state.
func (ix *Index) changesSince(ctx context.Context, st *state) (store.Changes, error) {
	return ix.manager.Store.Changes(ctx, ix.name, cmp.Or(st, &state{}).cursor)
}

// detached runs long work, and releases ix.reading after it. The work goes on if the
// caller stops waiting: otherwise searches with a short deadline would never get a large index
// rebuilt.
func (ix *Index) detached(ctx context.Context, work func(context.Context) (*state, error)) (*state, error) {
	var st *state
	done := make(chan error, 1)
	started := ix.manager.spawn(func(ctx context.Context) {
		defer ix.reading.Release(1)
		done <- guarded(func() (err error) {
			st, err = work(ctx)
			return err
		})
	})
	if !started {
		ix.reading.Release(1)
		return nil, errClosed
	}
	select {
	case err := <-done:
		return st, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// follow publishes st with the log entries applied that are not in seen, and adds them to seen.
func (ix *Index) follow(ctx context.Context, st *state, changes store.Changes, asOf time.Time, seen map[int64]struct{}) (*state, error) {
	var ids []string
	consumed := st.consumed
	for _, entry := range changes.Entries {
		if _, twice := seen[entry.Seq]; !twice {
			ids, consumed = append(ids, entry.ID), append(consumed, entry.Seq)
		}
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)

	var fresh *batch
	var err error
	if changes.Overflow {
		fresh, err = ix.indexPages(ctx, records.Fetch(ctx, ix.manager.Store, ix.name, ids))
	} else {
		fresh, err = ix.indexRows(ctx, slices.DeleteFunc(changes.Rows, func(row store.Row) bool {
			_, wanted := slices.BinarySearch(ids, row.ID)
			return !wanted
		}))
	}
	if err != nil {
		return nil, err
	}
	next := st.replacing(ids, fresh)
	for _, seq := range consumed[len(st.consumed):] {
		seen[seq] = struct{}{}
	}
	next.cursor, next.consumed, next.asOf, ix.seen = changes.Cursor, consumed, asOf, seen
	if changes.Reset {
		ix.merging = nil
		ix.forgetSegments(next)
		ix.offered.Clear() // any that are left were merged away by another replica
	}
	return ix.publish(next), nil
}

// reread indexes these records again whether or not they were logged, so that a search which
// found them stale makes progress even when the rows were changed behind the log's back.
func (ix *Index) reread(ctx context.Context, ids []string) error {
	if err := ix.reading.Acquire(ctx, 1); err != nil {
		return err
	}
	defer ix.reading.Release(1)
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	fresh, err := ix.indexPages(ctx, records.Fetch(ctx, ix.manager.Store, ix.name, ids))
	if err != nil {
		return err
	}
	ix.publish(ix.state.Load().replacing(ids, fresh))
	return nil
}

func (ix *Index) publish(st *state) *state {
	ix.mergeTail(st)
	st.mergeBytes = ix.merging.size()
	st.view = rank.NewView(partsOf(st.segments), st.unreadable)
	ix.state.Store(st)
	ix.ranker.Retain(st.view)
	ix.manager.account(ix)
	return st
}
