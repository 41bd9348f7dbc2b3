package index

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base/nanos"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/search/indexer"
	"github.com/sealdex/sealdex/internal/search/rank"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/segment"
)

// A batch is rows that have been opened and indexed.
type batch struct {
	segments   []liveSegment
	unreadable []rank.Unreadable

	index *Index
	job   *job // nil for a few rows
	// spillUnder is the head under which finished blocks of vectors are staged, so that they need
	// not stay in memory. With no manifest, they stay.
	spillUnder store.Head

	builder  *indexer.Builder
	readable []search.Record // of the page in hand
	vectors  blockWriter
}

func (b *batch) add(ctx context.Context, rows []records.Opened) error {
	readable := b.readable[:0]
	for i := range rows {
		if row := &rows[i]; row.Err != nil {
			b.unreadable = append(b.unreadable, rank.Unreadable{ID: row.ID, Known: row.Visible, Time: nanos.Clamp(row.Time), Tags: row.Tags})
		} else {
			readable = append(readable, row.Record)
		}
	}
	b.readable = readable
	limit := min(b.index.manager.largeJobBytes(), commitCopies*maxSegmentBytes)
	for len(readable) > 0 {
		if b.builder == nil {
			b.builder = b.index.ranker.NewBuilder()
		}
		added := b.builder.AddAll(readable, limit-commitCopies*b.vectors.bytes)
		for i := range added {
			if rec := &readable[i]; len(rec.Vector) > 0 {
				b.vectors.add(space{rec.Model, len(rec.Vector)}, rec.ID, rec.Vector)
			}
		}
		readable = readable[added:]
		err := b.count()
		if err == nil && b.building() >= limit {
			err = b.cut(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// building is the most memory that it takes to finish the open segment and to store its vectors.
func (b *batch) building() int64 {
	if b.builder == nil {
		return 0
	}
	return b.builder.Size() + commitCopies*b.vectors.bytes
}

func (b *batch) count() error {
	if b.job == nil {
		return nil
	}
	return b.job.grow(b.building() + residentBytes(b.segments))
}

// cut ends the segment that is being built.
func (b *batch) cut(ctx context.Context) error {
	if b.builder == nil {
		return nil
	}
	if err := b.count(); err != nil {
		return err
	}
	built, err := b.builder.Build()
	if err != nil {
		return err
	}
	blocks, err := b.vectors.finish()
	if err != nil {
		return err
	}
	b.builder = nil
	b.spill(ctx, blocks)
	b.segments = append(b.segments, liveSegment{Part: segment.Part{Segment: built}, vectors: newSegmentVectors(blocks)})
	return b.count()
}

// spill replaces the blocks of a large build by staged ones. If the store will not take them, they
// stay in memory, and whatever commits the batch meets the failure again.
func (b *batch) spill(ctx context.Context, blocks []*block) {
	if b.spillUnder.Manifest == uuid.Nil || b.job == nil || !b.job.isLarge() {
		return
	}
	for i, held := range blocks {
		staged, err := b.index.stageBlock(ctx, b.spillUnder, held)
		if err != nil {
			b.spillUnder = store.Head{}
			return
		}
		blocks[i] = staged
	}
}

// indexChanges indexes the live rows among ids, which are sorted: those that came with the changes,
// or else from the store.
func (ix *Index) indexChanges(ctx context.Context, ids []string, changes store.Changes, maySpill bool) (fresh *batch, err error) {
	m, rows := ix.manager, slices.DeleteFunc(changes.Rows, func(row store.Row) bool {
		_, wanted := slices.BinarySearch(ids, row.ID)
		return !wanted
	})
	changes.Rows = rows
	if isSmall(changes) {
		fresh = &batch{index: ix}
		opened, err := ix.codec.OpenAll(ctx, rows)
		if err != nil {
			return nil, err
		}
		return fresh, errors.Join(fresh.add(ctx, opened), fresh.cut(ctx))
	}
	pages := records.Fetch(ctx, m.hedged, ix.name, ids)
	err = m.runJob(ctx, 0, func(j *job) error {
		fresh = &batch{index: ix, job: j}
		if maySpill {
			fresh.spillUnder = changes.Cursor.Head
		}
		if changes.Overflow {
			return fresh.addPages(ctx, pages)
		}
		// Opening a row overwrites it, so a job that starts again fetches them.
		changes.Overflow = true
		return fresh.addPages(ctx, func(yield func([]store.Row, error) bool) {
			for page := range slices.Chunk(rows, maxInlineRows) {
				if !yield(page, nil) {
					return
				}
			}
		})
	})
	return fresh, err
}

// addPages indexes many rows. Reading, opening and analysing cost about the same, and run side by side.
func (b *batch) addPages(ctx context.Context, pages iter.Seq2[[]store.Row, error]) error {
	read, ready := make(chan []store.Row, 1), make(chan []records.Opened, 1)
	whole := ctx // the group's ends with its Wait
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
			opened, err := b.index.codec.OpenAll(ctx, rows)
			if err := send(ctx, ready, opened, err); err != nil {
				return err
			}
		}
		return nil
	})
	start(func() error {
		for opened := range ready {
			if err := b.add(ctx, opened); err != nil {
				return err
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		b.index.unstage(b.spillUnder, (&state{segments: b.segments}).storedIDs())
		return err
	}
	return b.cut(whole)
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
