package index

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/rank"
	"github.com/sealdex/sealdex/internal/search/vector"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/segment"
)

// staleAttempts is how often a query runs again because the index changed beneath it.
const staleAttempts = 4

// A source is one state of one index, ready to be searched.
type source struct {
	rank.Source
	index *Index
	state *state
	// opened, when set, learns the ID of every record that is fetched.
	opened func(id string)
	// lostBlock says that this is the source whose vectors could not be read.
	lostBlock bool
}

// withSources calls query with a source for each index, no more than staleness behind. If the query
// finds that a record or a block of vectors has changed meanwhile, it catches up and calls again.
func (m *Manager) withSources(ctx context.Context, names []store.Index, staleness time.Duration, query func(sources []*source, lastAttempt bool) error) error {
	indexes := make([]*Index, len(names))
	for i, name := range names {
		ix, err := m.acquire(name)
		if err != nil {
			return err
		}
		defer ix.release()
		indexes[i] = ix
	}
	for attempt := 1; ; attempt++ {
		sources, err := m.sources(ctx, indexes, staleness)
		if err != nil {
			return err
		}
		err = query(sources, attempt == staleAttempts)
		if err == nil || attempt == staleAttempts {
			return err
		}
		if err := mend(ctx, sources, err); err != nil {
			return err
		}
		staleness = 0
	}
}

// mend returns nil once it has dealt with what made a query fail, or else the failure.
func mend(ctx context.Context, sources []*source, failure error) error {
	stale, isStale := errors.AsType[*rank.StaleError](failure)
	for _, src := range sources {
		switch {
		case isStale && stale.Source == &src.Source:
			return src.index.reread(ctx, stale.IDs)
		case src.lostBlock:
			return src.index.repair(ctx, toRead)
		}
	}
	return failure
}

// sources asks the store once whether any of several indexes has changed, which is usually all.
func (m *Manager) sources(ctx context.Context, indexes []*Index, staleness time.Duration) ([]*source, error) {
	now := time.Now()
	states := make([]*state, len(indexes))
	for i, ix := range indexes {
		ix.searched.Store(m.clock(now))
		states[i] = ix.noStalerThan(now, staleness)
	}
	if len(indexes) > 1 {
		if err := m.fillUnchanged(ctx, indexes, states); err != nil {
			return nil, err
		}
	}
	sources := make([]*source, len(indexes))
	for i, ix := range indexes {
		st, err := states[i], error(nil)
		if st == nil {
			st, err = ix.forSearch(ctx)
		} else {
			err = cmp.Or(ix.sealer.Usable(ctx), ix.confirmIfEmpty(ctx, st))
		}
		if err != nil {
			return nil, err
		}
		src := &source{index: ix, state: st}
		src.Source = rank.Source{Ranker: ix.ranker, View: st.view, Fetch: src.fetch, Embeddings: src.embeddings, Blind: ix.sealer.BlindToRead}
		sources[i] = src
	}
	return sources, nil
}

// noStalerThan returns the state in memory if it is known to be that fresh, or else nil.
func (ix *Index) noStalerThan(now time.Time, staleness time.Duration) *state {
	checked := ix.checked.Load() // before the state, which is then at least this fresh
	st, m := ix.state.Load(), ix.manager
	if st == nil || staleness <= 0 || m.clock(now)-max(checked, m.clock(st.asOf)) >= int64(staleness) {
		return nil
	}
	return st
}

// fillUnchanged sets those of the states that are nil and whose index in memory is current.
func (m *Manager) fillUnchanged(ctx context.Context, indexes []*Index, states []*state) error {
	began, held, cursors := time.Now(), map[store.Index]*state{}, map[store.Index]store.Cursor{}
	for i, ix := range indexes {
		st := ix.state.Load()
		if states[i] == nil && st != nil && !st.blindToDrops() && len(st.unreadable) == 0 {
			held[ix.name], cursors[ix.name] = st, st.cursor
		}
	}
	if len(cursors) == 0 {
		return nil
	}
	m.Touch()
	unchanged, err := m.Store.Unchanged(ctx, cursors)
	for i, ix := range indexes {
		if unchanged[ix.name] {
			states[i] = held[ix.name]
			ix.checked.Store(m.clock(began))
		}
	}
	return err
}

func (ix *Index) forSearch(ctx context.Context) (*state, error) {
	m, before := ix.manager, ix.state.Load()
	m.Touch()
	st, err := ix.readable(ctx, false)
	if err == nil && st != before && len(st.consumed) >= m.FlushRecords && !st.private {
		m.countTowardsFlush(ix.name, len(st.consumed)) // the host wrote them, or another replica
	}
	return st, err
}

func (s *source) fetch(ctx context.Context, ids []string) (rank.Fetched, error) {
	rows, err := s.index.manager.Store.Get(ctx, s.index.name, ids)
	if err == nil && len(rows) < len(ids) {
		err = s.index.sealer.Confirm(ctx)
	}
	if err != nil {
		return rank.Fetched{}, err
	}
	opened, err := s.index.codec.OpenAll(ctx, rows)
	fetched := rank.Fetched{Records: make([]search.Record, 0, len(opened))}
	for _, rec := range opened {
		if rec.Err != nil {
			fetched.Corrupt = append(fetched.Corrupt, rec.ID)
			continue
		}
		fetched.Records = append(fetched.Records, rec.Record)
		if s.opened != nil {
			s.opened(rec.ID)
		}
	}
	return fetched, err
}

func (s *source) embeddings(ctx context.Context, seg *segment.Segment, model string, dimensions int) ([]vector.Rows, error) {
	rows, err := s.index.embeddings(ctx, s.state, seg, space{model, dimensions})
	s.lostBlock = s.lostBlock || errors.Is(err, errBlockLost)
	return rows, err
}
