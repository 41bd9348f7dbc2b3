package records

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/search/filter"
	"github.com/sealdex/sealdex/internal/store"
)

// NotFound is the answer for a record that is missing, and for one that is not the caller's.
func NotFound() error {
	return base.Errorf(base.ErrNotFound, "there is no such record; check the ID, the namespace and the corpus")
}

// Get opens one record, if the filter admits it.
func (s *Store) Get(ctx context.Context, name store.Index, id string, within search.Filter) (search.Record, error) {
	if err := s.Sealer(name.Namespace).Usable(ctx); err != nil {
		return search.Record{}, err
	}
	if limit.CheckID(id) != nil {
		return search.Record{}, NotFound()
	}
	rows, err := s.Rows.Get(ctx, name, []string{id})
	if err != nil {
		return search.Record{}, err
	}
	reads, err := s.admitted(ctx, name, rows, within)
	if err != nil {
		return search.Record{}, err
	}
	if len(reads) == 0 {
		return search.Record{}, cmp.Or(s.Sealer(name.Namespace).Confirm(ctx), NotFound())
	}
	return reads[0].Record, reads[0].Err
}

// Pages opens every record that the filter admits, a page at a time.
func (s *Store) Pages(ctx context.Context, name store.Index, within search.Filter) iter.Seq2[[]Opened, error] {
	return s.openPages(ctx, name, Scan(ctx, s.Rows, name), within)
}

func (s *Store) openPages(ctx context.Context, name store.Index, pages iter.Seq2[[]store.Row, error], within search.Filter) iter.Seq2[[]Opened, error] {
	return func(yield func([]Opened, error) bool) {
		if err := s.Sealer(name.Namespace).Usable(ctx); err != nil {
			yield(nil, err)
			return
		}
		for rows, err := range pages {
			var reads []Opened
			if err == nil {
				reads, err = s.admitted(ctx, name, rows, within)
			}
			if !yield(reads, err) || err != nil {
				return
			}
		}
		// An erasure may have cut the pages short.
		if err := s.Sealer(name.Namespace).Confirm(ctx); err != nil {
			yield(nil, err)
		}
	}
}

// admitted opens the rows that are within a filter. Of a corrupt one it gives only the ID.
func (s *Store) admitted(ctx context.Context, name store.Index, rows []store.Row, within search.Filter) ([]Opened, error) {
	opened, err := s.codec(name).OpenAll(ctx, rows)
	f := filter.Filter(within)
	opened = slices.DeleteFunc(opened, func(rec Opened) bool {
		// A corrupt record whose tags are sealed cannot be shown to be within a filter.
		decidable := rec.Err == nil || rec.Visible || f.Root() == nil
		return !decidable || !f.Admits(rec.ID, rec.Time, rec.Tags)
	})
	for i, rec := range opened {
		if rec.Err != nil {
			opened[i].Record = search.Record{ID: rec.ID}
		}
	}
	return opened, err
}
