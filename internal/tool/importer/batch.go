package importer

import (
	"context"
	"errors"
	"hash/maphash"
	"strings"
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

	pending     map[Target][]search.Record
	count, size int
	line        int // of the last pending record

	accepted map[shape]bool
	seed     maphash.Seed
	ids      map[uint64]struct{}
	began    time.Time
}

// shape is what the store may refuse in a record that is within every limit: a corpus that
// takes no writes, or a vector of the wrong length.
type shape struct {
	corpus, model string
	dimensions    int
}

func newBatch(to Store, opts Options) *batch {
	return &batch{
		to:       to,
		opts:     opts,
		summary:  Summary{Indexes: map[Target]int{}},
		pending:  map[Target][]search.Record{},
		accepted: map[shape]bool{},
		seed:     maphash.MakeSeed(),
		ids:      map[uint64]struct{}{},
		began:    time.Now().UTC(),
	}
}

func (b *batch) add(ctx context.Context, it item) error {
	if it.bad != nil {
		return b.reject(it.bad)
	}
	s := shape{it.target.Corpus, it.record.Model, len(it.record.Vector)}
	if !b.accepted[s] {
		return b.addFirst(ctx, it, s)
	}
	b.queue(it)
	if b.count < batchRecords && b.size < batchBytes {
		return nil
	}
	return b.flush(ctx)
}

// addFirst stores the first record of its shape alone, so that a refusal has one line to blame.
func (b *batch) addFirst(ctx context.Context, it item, s shape) error {
	if err := b.flush(ctx); err != nil {
		return err
	}
	before := b.summary
	b.queue(it)
	err := b.flush(ctx)
	if errors.Is(err, base.ErrInvalid) {
		b.summary = before
		return b.reject(badRow(it.line, "%s", problem(err)))
	}
	b.accepted[s] = err == nil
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

func (b *batch) queue(it item) {
	if it.record.Time.IsZero() {
		// A nanosecond apart, so that the order of the file is the order of the thread.
		it.record.Time = b.began.Add(time.Duration(b.summary.Untimed))
		b.summary.Untimed++
	}
	if it.record.Text == "" && it.record.Vector == nil {
		b.summary.Empty++
	}
	id := maphash.Comparable(b.seed, [...]string{it.target.Namespace, it.target.Corpus, it.record.ID})
	if _, ok := b.ids[id]; ok {
		b.summary.Repeated++
	}
	b.ids[id] = struct{}{}

	b.pending[it.target] = append(b.pending[it.target], it.record)
	b.count++
	b.size += it.size
	b.line = it.line
}

func (b *batch) flush(ctx context.Context) error {
	if b.count == 0 {
		return nil
	}
	defer func() {
		clear(b.pending)
		b.count, b.size = 0, 0
	}()
	puts, ctx := errgroup.WithContext(ctx)
	puts.SetLimit(Concurrency)
	for target, records := range b.pending {
		puts.Go(func() error { return b.to.Put(ctx, target, records) })
	}
	if err := puts.Wait(); err != nil {
		b.summary.Unsure = b.line
		return err
	}
	for target, records := range b.pending {
		b.summary.Indexes[target] += len(records)
	}
	b.summary.Records += b.count
	b.summary.Line = b.line
	return nil
}

// problem is the message of an "invalid" error, without the kind that a LineError adds back.
func problem(err error) string { return strings.TrimPrefix(err.Error(), base.ErrInvalid.Error()+": ") }
