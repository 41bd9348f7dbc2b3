package index

import (
	"context"
	"errors"
	"iter"

	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/internal/base/nanos"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/search/indexer"
	"github.com/sealdex/sealdex/internal/search/rank"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/segment"
)

// maxBuildBytes bounds the text behind one new segment, and so the memory that building takes.
const maxBuildBytes = 128 << 20

// A batch is rows that have been opened and indexed.
type batch struct {
	segments   []liveSegment
	unreadable []rank.Unreadable

	ranker  *rank.Ranker
	builder *indexer.Builder
	bytes   int
}

func (b *batch) add(rows []records.Opened) error {
	for _, row := range rows {
		if row.Err != nil {
			b.unreadable = append(b.unreadable, rank.Unreadable{ID: row.ID, Known: row.Visible, Time: nanos.Clamp(row.Time), Tags: row.Tags})
			continue
		}
		if b.builder == nil {
			b.builder = b.ranker.NewBuilder()
		}
		b.builder.Add(row.Record)
		b.bytes += len(row.ID) + len(row.Text)
		if b.bytes >= maxBuildBytes {
			if err := b.cut(); err != nil {
				return err
			}
		}
	}
	return nil
}

// cut ends the segment that is being built.
func (b *batch) cut() error {
	if b.builder == nil {
		return nil
	}
	seg, err := b.builder.Build()
	if err != nil {
		return err
	}
	b.segments = append(b.segments, liveSegment{Part: segment.Part{Segment: seg}})
	b.builder, b.bytes = nil, 0
	return nil
}

// indexRows indexes a few rows.
func (ix *Index) indexRows(ctx context.Context, rows []store.Row) (*batch, error) {
	opened, err := ix.codec.OpenAll(ctx, rows)
	if err != nil {
		return nil, err
	}
	b := &batch{ranker: ix.ranker}
	return b, errors.Join(b.add(opened), b.cut())
}

// indexPages indexes many. Reading, opening and analysing cost about the same, and run side by side.
func (ix *Index) indexPages(ctx context.Context, pages iter.Seq2[[]store.Row, error]) (*batch, error) {
	b := &batch{ranker: ix.ranker}
	read, ready := make(chan []store.Row, 1), make(chan []records.Opened, 1)
	group, ctx := errgroup.WithContext(ctx)
	start := func(work func() error) { group.Go(func() error { return guarded(work) }) }
	start(func() error {
		defer close(read)
		for rows, err := range pages {
			if err := send(ctx, read, rows, err); err != nil {
				return err
			}
		}
		return nil
	})
	start(func() error {
		defer close(ready)
		for rows := range read {
			opened, err := ix.codec.OpenAll(ctx, rows)
			if err := send(ctx, ready, opened, err); err != nil {
				return err
			}
		}
		return nil
	})
	start(func() error {
		for opened := range ready {
			if err := b.add(opened); err != nil {
				return err
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return b, b.cut()
}

// send passes a page on to the next stage, unless making it failed.
func send[Row store.Row | records.Opened](ctx context.Context, to chan<- []Row, page []Row, failure error) error {
	if failure != nil {
		return failure
	}
	select {
	case to <- page:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
