package index

import (
	"context"
	"errors"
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
	size     atomic.Int64          // as counted in the budget
	users    atomic.Int32          // calls and background work that have acquired it
	// behind says that reading the log is known to be slow, and is left to the background.
	behind atomic.Bool

	// reading is held while the state is advanced. It guards the three fields after it.
	reading *semaphore.Weighted
	seen    map[int64]struct{} // the state's consumed entries
	merging *tailMerge
	damaged uuid.UUID // a manifest that lists a block which cannot be read

	// writing is held by a flush or compaction, which searches do not wait for.
	writing *semaphore.Weighted
	// offered holds what this process is committing, so that adopting its own manifest downloads nothing.
	offered sync.Map // uuid.UUID to *segment.Segment or *vector.Block

	// loading is held while blocks of vectors are read. They stay in memory only once wanted is set.
	loading       *semaphore.Weighted
	vectorsWanted atomic.Bool

	// retrying is held while the unreadable rows are tried again, which is next due at retryAt.
	retrying *semaphore.Weighted
	retryAt  atomic.Int64 // by Manager.clock
}

// A need says what the index is wanted for.
type need int

const (
	toRead  need = iota
	toWrite      // a private copy would be no use: fail with errForeign rather than build one
)

// A catch-up within both bounds takes a few milliseconds, and runs on its caller's goroutine. A larger
// one runs in the background, so that the caller can keep its deadline.
const maxInlineRows, maxInlineBytes = 256, 128 << 10

func isSmall(changes store.Changes) bool {
	return !changes.Overflow && len(changes.Entries) <= maxInlineRows && records.StoredBytes(changes.Rows) <= maxInlineBytes
}

// canFollow reports whether the changes apply on top of the state. An index that was empty and has
// no manifest must be rebuilt instead, since a tracked table's rows need not have been logged.
func (s *state) canFollow(changes store.Changes) bool {
	return !changes.Reset && (s.private || s.cursor.Head.Manifest != uuid.Nil)
}

// current returns a state that holds every write committed before the call.
func (ix *Index) current(ctx context.Context, need need) (*state, error) {
	m, began := ix.manager, time.Now()

	// Nothing new is the usual answer, and any number of searches may ask at once.
	st := ix.state.Load()
	var changes store.Changes
	haveChanges := st != nil && !ix.behind.Load()
	if haveChanges {
		from := m.Store
		if need == toWrite {
			from = m.hedged
		}
		var err error
		if changes, err = ix.changesSince(ctx, from, st); err != nil {
			if errors.Is(err, context.DeadlineExceeded) {
				ix.behind.Store(true)
			}
			return nil, err
		}
		if !changes.Reset && len(changes.Entries) == 0 {
			ix.checked.Store(m.clock(began))
			return st, nil
		}
	}
	return ix.catchUp(ctx, need, began, st, changes, haveChanges)
}

// catchUp is current for a state that is, or may be, behind. It stands apart because its variables
// outlive it, and so cost allocations that a search of an unchanged index should not pay.
func (ix *Index) catchUp(ctx context.Context, need need, began time.Time, st *state, changes store.Changes, haveChanges bool) (*state, error) {
	m := ix.manager
	if err := ix.reading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if latest := ix.state.Load(); latest != st {
		// Another caller came first. Its reading serves only if it began after this call did.
		if latest.asOf.After(began) {
			ix.reading.Release(1)
			return latest, nil
		}
		st, haveChanges = latest, false
	}
	if haveChanges && st.canFollow(changes) && isSmall(changes) {
		defer ix.reading.Release(1)
		return ix.follow(ctx, st, changes, began, ix.seen)
	}

	ix.behind.Store(true)
	err := ix.detached(ctx, ix.reading, func(ctx context.Context) (err error) {
		defer ix.behind.Store(false)
		if !haveChanges {
			began = time.Now()
			if changes, err = ix.changesSince(ctx, m.hedged, st); err != nil {
				return err
			}
		}
		switch {
		case !changes.Reset && len(changes.Entries) == 0:
			unchanged := *st
			unchanged.asOf = began
			st = &unchanged
			ix.state.Store(st)
		case st.canFollow(changes):
			st, err = ix.follow(ctx, st, changes, began, ix.seen)
		default:
			st, err = ix.load(ctx, changes, began, need)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return st, nil
}

// changesSince reads the log from where st left it, or from the start when there is no state.
func (ix *Index) changesSince(ctx context.Context, from Store, st *state) (store.Changes, error) {
	var cursor store.Cursor
	if st != nil {
		cursor = st.cursor
	}
	changes, err := from.Changes(ctx, ix.name, cursor)
	if err != nil {
		return changes, err
	}
	ix.manager.lag.atLeast(len(changes.Entries))
	if changes.Reset || !st.blindToDrops() {
		return changes, nil
	}
	dropped, err := ix.wasDropped(ctx, from, st, changes.Entries)
	if dropped {
		return ix.changesSince(ctx, from, nil)
	}
	return changes, err
}

// blindToDrops reports whether a drop would leave the head as it is. It shows as the loss of the
// manifest, but a replica that may not write can hold a copy of an index that has never had one.
func (s *state) blindToDrops() bool { return s.private && s.cursor.Head.Manifest == uuid.Nil }

// wasDropped looks for one record that the state has and the new entries do not name. Only a drop
// removes a record without logging it. If the entries name them all, following the log is enough.
func (ix *Index) wasDropped(ctx context.Context, from Store, st *state, entries []store.Entry) (bool, error) {
	logged := map[string]bool{}
	for _, entry := range entries {
		logged[entry.ID] = true
	}
	for id := range st.ids {
		if !logged[id] {
			rows, err := from.Get(ctx, ix.name, []string{id})
			return err == nil && len(rows) == 0, err
		}
	}
	return false, nil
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

	fresh, err := ix.indexChanges(ctx, ids, changes, !st.private)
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
		ix.manager.Cache.Retain(ix.name, next.storedIDs()) // the others may hold deleted words
		ix.offered.Clear()                                 // any that are left were merged away by another replica
	}
	return ix.publish(next), nil
}

// reread indexes these records again whether or not they were logged, so that a search which
// found them stale makes progress even when the rows were changed behind the log's back.
func (ix *Index) reread(ctx context.Context, ids []string) error {
	if err := ix.reading.Acquire(ctx, 1); err != nil {
		return err
	}
	return ix.detached(ctx, ix.reading, func(ctx context.Context) error {
		ids := slices.Compact(slices.Sorted(slices.Values(ids)))
		fresh, err := ix.indexChanges(ctx, ids, store.Changes{Overflow: true}, false)
		if err == nil {
			ix.publish(ix.state.Load().replacing(ids, fresh))
		}
		return err
	})
}

func (ix *Index) publish(st *state) *state {
	ix.mergeTail(st)
	st.mergeBytes = ix.merging.size()
	st.view = rank.NewView(partsOf(st.segments), st.unreadable)
	ix.state.Store(st)
	ix.ranker.Retain(st.view)
	ix.account()
	return st
}
