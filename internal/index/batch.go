package index

import (
	"context"
	"errors"
	"iter"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/nanos"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/search/rank"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/segment"
)

const (
	// pageRows is how many rows one call to the store asks for.
	pageRows = 2048
	// maxBuildBytes bounds the text behind one new segment, and so the memory that building takes.
	maxBuildBytes = 128 << 20
)

// A batch is rows that have been opened and indexed.
type batch struct {
	segments   []liveSegment
	unreadable []rank.Unreadable

	ranker  *rank.Ranker
	builder *rank.Builder
	bytes   int
}

// An opened row is a record, or what is known of one that is corrupt.
type opened struct {
	search.Record
	err     error // of the kind corrupt, or nil
	visible bool  // the time and tags are known even if it is corrupt
}

// openRows fails only for what is not a row's own fault, such as a custodian's outage.
func openRows(ctx context.Context, codec *records.Codec, rows []store.Row) ([]opened, error) {
	out := make([]opened, len(rows))
	for i, row := range rows {
		rec, err := codec.Open(ctx, row)
		if err != nil && !errors.Is(err, base.ErrCorrupt) {
			return nil, err
		}
		out[i] = opened{Record: rec, err: err, visible: row.Host != nil}
	}
	return out, nil
}

func (b *batch) add(rows []opened) error {
	for _, row := range rows {
		if row.err != nil {
			b.unreadable = append(b.unreadable, rank.Unreadable{ID: row.ID, Known: row.visible, Time: nanos.Clamp(row.Time), Tags: row.Tags})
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
	records, err := openRows(ctx, ix.codec, rows)
	if err != nil {
		return nil, err
	}
	b := &batch{ranker: ix.ranker}
	if err := b.add(records); err != nil {
		return nil, err
	}
	return b, b.cut()
}

// indexPages indexes many. Reading, opening and analysing cost about the same, and run side by side.
func (ix *Index) indexPages(ctx context.Context, pages iter.Seq2[[]store.Row, error]) (*batch, error) {
	b := &batch{ranker: ix.ranker}
	read, ready := make(chan []store.Row, 1), make(chan []opened, 1)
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
			records, err := openRows(ctx, ix.codec, rows)
			if err := send(ctx, ready, records, err); err != nil {
				return err
			}
		}
		return nil
	})
	start(func() error {
		for records := range ready {
			if err := b.add(records); err != nil {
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
func send[Row store.Row | opened](ctx context.Context, to chan<- []Row, page []Row, failure error) error {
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

// scan yields every live row of an index.
func (m *Manager) scan(ctx context.Context, name store.Index) iter.Seq2[[]store.Row, error] {
	return func(yield func([]store.Row, error) bool) {
		for after := ""; ; {
			rows, err := m.Store.Scan(ctx, name, after, pageRows)
			if err != nil {
				yield(nil, err)
				return
			}
			if len(rows) == 0 || !yield(rows, nil) {
				return
			}
			after = rows[len(rows)-1].ID
		}
	}
}

// get yields the live rows among ids. Pages start small and follow the size of the rows, since
// a record may be a line or many megabytes.
func (m *Manager) get(ctx context.Context, name store.Index, ids []string) iter.Seq2[[]store.Row, error] {
	const firstPage, pageBytes = 16, 8 << 20
	return func(yield func([]store.Row, error) bool) {
		for size := firstPage; len(ids) > 0; {
			page := ids[:min(size, len(ids))]
			ids = ids[len(page):]
			rows, err := m.Store.Get(ctx, name, page)
			size = max(1, min(pageRows, 4*size, len(page)*pageBytes/(1+rowBytes(rows))))
			if !yield(rows, err) || err != nil {
				return
			}
		}
	}
}

func rowBytes(rows []store.Row) (size int) {
	for _, row := range rows {
		size += len(row.Envelope)
		if row.Host != nil {
			for _, cell := range append(slices.Clip(row.Host.Text), row.Host.Vector) {
				size += len(cell.Envelope) + len(cell.Plain)
			}
		}
	}
	return size
}
