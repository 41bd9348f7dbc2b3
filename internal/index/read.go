package index

import (
	"context"
	"iter"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/search/filter"
	"github.com/sealdex/sealdex/internal/search/rank"
	"github.com/sealdex/sealdex/internal/store"
)

// Read is a record that was read without its index, or the ID of one that is corrupt.
type Read struct {
	Record search.Record
	Err    error
}

// NotFound is the answer for a record that is missing, and for one that is not the caller's.
func NotFound() error {
	return base.Errorf(base.ErrNotFound, "there is no such record; check the ID, the namespace and the corpus")
}

// Get opens one record, if the filter admits it.
func (m *Manager) Get(ctx context.Context, name store.Index, id string, within search.Filter) (search.Record, error) {
	if limit.CheckID(id) != nil {
		return search.Record{}, NotFound()
	}
	rows, err := m.Store.Get(ctx, name, []string{id})
	if err != nil {
		return search.Record{}, err
	}
	reads, err := m.admitted(ctx, name, rows, within)
	if err != nil {
		return search.Record{}, err
	}
	if len(reads) == 0 {
		return search.Record{}, NotFound()
	}
	return reads[0].Record, reads[0].Err
}

// Pages opens every record that the filter admits, a page at a time.
func (m *Manager) Pages(ctx context.Context, name store.Index, within search.Filter) iter.Seq2[[]Read, error] {
	return func(yield func([]Read, error) bool) {
		for rows, err := range m.scan(ctx, name) {
			var reads []Read
			if err == nil {
				reads, err = m.admitted(ctx, name, rows, within)
			}
			if !yield(reads, err) || err != nil {
				return
			}
		}
	}
}

func (m *Manager) admitted(ctx context.Context, name store.Index, rows []store.Row, within search.Filter) ([]Read, error) {
	records, err := openRows(ctx, m.codec(name), rows)
	reads := make([]Read, 0, len(records))
	for _, rec := range records {
		// A corrupt record whose tags are sealed cannot be shown to be within a filter.
		decidable := rec.err == nil || rec.visible || filter.Filter(within).Root() == nil
		switch {
		case !decidable || !rank.Admits(within, &rec.Record):
		case rec.err != nil:
			reads = append(reads, Read{Record: search.Record{ID: rec.ID}, Err: rec.err})
		default:
			reads = append(reads, Read{Record: rec.Record})
		}
	}
	return reads, err
}
