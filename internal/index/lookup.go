package index

import (
	"context"
	"strconv"
	"time"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/indexer"
	"github.com/sealdex/sealdex/internal/search/rank"
	"github.com/sealdex/sealdex/internal/store"
)

// withState calls look with the current state of an index, in which every row that opens is indexed.
func (m *Manager) withState(ctx context.Context, name store.Index, look func(*Index, *state) error) error {
	ix, err := m.acquire(name)
	if err != nil {
		return err
	}
	defer ix.release()
	st, err := ix.readable(ctx, true)
	if err != nil {
		return err
	}
	return look(ix, st)
}

// List implements [records.Indexes].
func (m *Manager) List(ctx context.Context, name store.Index, f search.Filter) (ids []string, unreadable int, err error) {
	err = m.withState(ctx, name, func(ix *Index, st *state) (err error) {
		src := rank.Source{Ranker: ix.ranker, View: st.view}
		ids, err = src.IDs(f)
		unreadable = len(st.unreadable)
		return err
	})
	return ids, unreadable, err
}

// VectorLengths implements [records.Indexes].
func (m *Manager) VectorLengths(ctx context.Context, name store.Index, model string, except []string) (map[int]int, error) {
	counts := map[int]int{}
	return counts, m.withState(ctx, name, func(_ *Index, st *state) error {
		for _, seg := range st.segments {
			seg = seg.without(except, time.Time{})
			for value, docs := range seg.Segment.TagValues(indexer.VectorTag(model)) {
				length, err := strconv.Atoi(value)
				if err != nil {
					return err
				}
				for doc := range docs.All() {
					if !seg.Deleted.Contains(doc) {
						counts[length]++
					}
				}
			}
		}
		return nil
	})
}
