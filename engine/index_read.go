package engine

import (
	"context"
	"iter"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/records"
)

// Get opens one record, or fails with [ErrNotFound].
func (ix *Index) Get(ctx context.Context, id string) (search.Record, error) {
	var rec search.Record
	err := ix.read(ctx, "sealdex.get", func(ctx context.Context, s scope) (err error) {
		if !s.granted() {
			return records.NotFound()
		}
		if rec, err = ix.instance.Records.Get(ctx, ix.name, id, s.filter); err != nil {
			return err
		}
		return ix.record(ctx, ix.event("get", []string{id}))
	})
	if err != nil {
		return search.Record{}, err
	}
	return rec, nil
}

// All opens every record, in no useful order. One that is written meanwhile may be missed. A
// record that does not open is yielded as its ID with [ErrCorrupt], and the rest follow; any other
// error is the last thing yielded, with no ID.
func (ix *Index) All(ctx context.Context) iter.Seq2[search.Record, error] {
	return ix.pages(ctx, "sealdex.export", "export", func(ctx context.Context, within search.Filter) iter.Seq2[[]records.Opened, error] {
		return ix.instance.Records.Pages(ctx, ix.name, within)
	})
}

// pages yields the records that open gives within the caller's scope, each page once it is audited.
func (ix *Index) pages(
	ctx context.Context, operation, action string, open func(context.Context, search.Filter) iter.Seq2[[]records.Opened, error],
) iter.Seq2[search.Record, error] {
	return func(yield func(search.Record, error) bool) {
		err := ix.read(ctx, operation, func(ctx context.Context, s scope) error {
			if !s.granted() {
				return nil
			}
			for page, err := range open(ctx, s.filter) {
				if err == nil {
					err = ix.recordPage(ctx, action, s, page)
				}
				if err != nil {
					return err
				}
				for _, read := range page {
					if !yield(read.Record, read.Err) {
						return nil
					}
				}
			}
			return nil
		})
		if err != nil {
			yield(search.Record{}, err)
		}
	}
}

// recordPage audits a page of a long read, which must not outlast the grants that it began under.
func (ix *Index) recordPage(ctx context.Context, action string, began scope, page []records.Opened) error {
	if ix.reader == nil || len(page) == 0 {
		return nil
	}
	if ix.scope(ix.name.Namespace).grants < began.grants {
		return errNoGrant
	}
	ids := make([]string, len(page))
	for i, read := range page {
		ids[i] = read.ID
	}
	return ix.record(ctx, ix.event(action, ids))
}

// Count returns how many records the filter admits. A management reader may not give a filter,
// since a count by tag would confirm a guess.
func (ix *Index) Count(ctx context.Context, f search.Filter) (n int, err error) {
	err = ix.call(ctx, "sealdex.count", func(ctx context.Context) (err error) {
		if ix.management() && !admitsAll(f) {
			return errNoContent
		}
		if s := ix.scope(ix.name.Namespace); s.granted() {
			n, err = ix.instance.Indexes.Count(ctx, ix.name, s.narrow(f))
		}
		return err
	})
	return n, err
}
