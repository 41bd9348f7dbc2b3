package index

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
)

// errRebuilding says, as any conflict does, that the head must be read again: this process has
// committed the mark.
var errRebuilding = fmt.Errorf("rebuilding: %w", store.ErrConflict)

// startRebuild replaces the head by the mark of a rebuild, and drops its segments.
func (ix *Index) startRebuild(ctx context.Context, head store.Head, need need) (*state, error) {
	err := ix.commitManifest(ctx, &Manifest{Rebuilding: true}, store.Commit{Base: head})
	switch {
	case err == nil:
		return nil, errRebuilding
	case errors.Is(err, store.ErrConflict):
		return nil, err
	default:
		return ix.privateCopy(ctx, need, err)
	}
}

// rebuild finishes the rebuild that the head marks, whoever began it.
func (ix *Index) rebuild(ctx context.Context, changes store.Changes, need need) (*state, error) {
	var st *state
	var committing error
	// One job covers the commit too, so that finished indexes do not queue for a second turn.
	err := ix.manager.runJob(ctx, 0, func(j *job) (err error) {
		if st, err = ix.scanned(ctx, j, changes.Cursor.Head); err != nil {
			return err
		}
		next := state{cursor: changes.Cursor, segments: st.segments, unreadable: st.unreadable}
		for _, entry := range changes.Entries {
			next.consumed = append(next.consumed, entry.Seq)
		}
		committing = ix.commit(ctx, &next)
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case committing == nil || errors.Is(committing, store.ErrConflict):
		return nil, store.ErrConflict
	case need == toWrite:
		ix.unstage(changes.Cursor.Head, st.storedIDs())
		return nil, committing
	default:
		ix.warn("the rebuilt index cannot be stored; searching a copy in memory", committing)
		return st, nil
	}
}

// privateCopy lets searches go on while the stored index can be neither used nor replaced.
func (ix *Index) privateCopy(ctx context.Context, need need, why error) (st *state, err error) {
	if need == toWrite {
		return nil, why
	}
	ix.warn("the stored index can be neither used nor replaced; searching a copy in memory", why)
	err = ix.manager.runJob(ctx, 0, func(j *job) (err error) {
		st, err = ix.scanned(ctx, j, store.Head{})
		return err
	})
	return st, err
}

// scanned indexes every record from its envelopes.
func (ix *Index) scanned(ctx context.Context, j *job, spillUnder store.Head) (*state, error) {
	all := &batch{index: ix, job: j, spillUnder: spillUnder}
	if err := all.addPages(ctx, records.Scan(ctx, ix.manager.hedged, ix.name)); err != nil {
		return nil, err
	}
	return &state{segments: all.segments, unreadable: sortedByID(all.unreadable), private: true}, nil
}

// reload reads the head afresh. With rebuild it first discards the stored index, whoever keeps it.
func (ix *Index) reload(ctx context.Context, rebuild bool) (*state, error) {
	if err := ix.reading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer ix.reading.Release(1)
	for range maxAttempts {
		asOf := time.Now()
		changes, err := ix.changesSince(ctx, ix.manager.hedged, nil)
		if err != nil {
			return nil, err
		}
		if !rebuild || changes.Manifest == nil {
			return ix.load(ctx, changes, asOf, toWrite)
		}
		_, err = ix.startRebuild(ctx, changes.Cursor.Head, toWrite)
		if !errors.Is(err, store.ErrConflict) {
			return nil, err
		}
		rebuild = !errors.Is(err, errRebuilding)
	}
	return nil, errContended
}

// Reindex discards an index's segments and builds them again from its records.
func (m *Manager) Reindex(ctx context.Context, name store.Index) error {
	m.Touch()
	return m.write(ctx, name, func(ctx context.Context, ix *Index) error {
		_, err := ix.reload(ctx, true)
		return err
	})
}

func (ix *Index) warn(message string, err error) {
	ix.manager.Log.Warn(message, "namespace", ix.name.Namespace, "corpus", ix.name.Corpus, "error", base.ErrorClass(err))
}
