package importer

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
)

const (
	batchRecords = 4096
	batchBytes   = 8 << 20
)

// Concurrency is how many indexes are written at once, so that they share the disk's syncs.
const Concurrency = 16

// batch gathers records for the store, and keeps the count of what is durable.
type batch struct {
	to      Store
	opts    Options
	summary Summary

	pending []*item // in the order of the file
	size    int

	accepted map[shape]bool
	began    time.Time
	untimed  int
}

// shape is what the store may refuse in a record that is within every limit: a corpus that
// takes no writes, or a vector of the wrong length for its index.
type shape struct {
	namespace     string // only with a vector
	corpus, model string
	dimensions    int
}

func newBatch(to Store, opts Options) *batch {
	return &batch{to: to, opts: opts, summary: Summary{Indexes: map[Target]int{}}, accepted: map[shape]bool{}, began: time.Now().UTC()}
}

func (b *batch) add(ctx context.Context, it *item) error {
	if it.bad != nil {
		return b.reject(it.bad)
	}
	s := shape{corpus: it.target.Corpus, model: it.record.Model, dimensions: len(it.record.Vector)}
	if s.dimensions > 0 {
		s.namespace = it.target.Namespace
	}
	if !b.accepted[s] {
		return b.addFirst(ctx, it, s)
	}
	b.queue(it)
	if len(b.pending) < batchRecords && b.size < batchBytes {
		return nil
	}
	return b.flush(ctx)
}

// addFirst stores the first record of its shape alone, so that a refusal has one line to blame.
func (b *batch) addFirst(ctx context.Context, it *item, s shape) error {
	if err := b.flush(ctx); err != nil {
		return err
	}
	b.queue(it)
	err := b.flush(ctx)
	if it.change != conflicts && errors.Is(err, base.ErrInvalid) {
		b.summary.Unsure = 0
		return b.reject(it.fault("%s", base.Problem(err)))
	}
	b.accepted[s] = err == nil && it.change != conflicts
	return err
}

func (b *batch) reject(bad *LineError) error {
	if b.opts.Skip == nil {
		return bad
	}
	b.summary.Skipped++
	b.opts.Skip(bad)
	return nil
}

func (b *batch) queue(it *item) {
	it.untimed = it.record.Time.IsZero()
	if it.untimed {
		// A nanosecond apart, so that the order of the file is the order of the thread.
		it.record.Time = b.began.Add(time.Duration(b.untimed))
		b.untimed++
	}
	b.pending = append(b.pending, it)
	b.size += it.size
}

// flush stores what is pending, as far as the first record that may not replace another.
func (b *batch) flush(ctx context.Context) error {
	items := b.pending
	b.pending, b.size = nil, 0
	if err := eachTarget(ctx, items, b.compare); err != nil {
		return err
	}
	conflict := slices.IndexFunc(items, func(it *item) bool { return it.change == conflicts })
	if conflict >= 0 && b.opts.Skip == nil {
		items = items[:conflict+1]
	}
	if err := eachTarget(ctx, items, b.put); err != nil {
		b.summary.Unsure = items[len(items)-1].line
		return err
	}
	for _, it := range items {
		if it.change != conflicts {
			b.summary.count(it)
		} else if err := b.reject(it.bad); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) put(ctx context.Context, to Target, items []*item) error {
	records := make([]search.Record, 0, len(items))
	for _, it := range items {
		if it.change == adds || it.change == replaces {
			records = append(records, it.record)
		}
	}
	if len(records) == 0 {
		return nil
	}
	return b.to.Put(ctx, to, records)
}

// eachTarget calls work with the items of each index, in their order.
func eachTarget(ctx context.Context, items []*item, work func(context.Context, Target, []*item) error) error {
	byTarget := map[Target][]*item{}
	for _, it := range items {
		byTarget[it.target] = append(byTarget[it.target], it)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Concurrency)
	for target, items := range byTarget {
		group.Go(func() error { return work(ctx, target, items) })
	}
	return group.Wait()
}

func (s *Summary) count(it *item) {
	s.Records++
	s.Indexes[it.target]++
	s.Line = it.line
	s.Parts += it.parts
	switch it.change {
	case repeats:
		s.Unchanged++
	case replaces:
		s.Replaced++
	}
	if it.untimed && it.change != repeats {
		s.Untimed++
	}
	if it.record.Text == "" && it.record.Fields == nil && it.record.Vector == nil {
		s.Empty++
	}
}
