package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

func init() {
	register(21, "deltas", "ranking with 10 delta segments, 5% deleted and a writer running", deltasRows)
}

const (
	deltaSegments = 10
	deleteEvery   = 20
	// writerRecords is more than a writer can put while a mix is timed.
	writerRecords = 200_000
)

func deltasRows(b *bench) error {
	w := b.synthetic()
	in, live, err := b.fragmentedInstance(w.records)
	if err != nil {
		return err
	}
	defer in.Close()
	fresh := syntheticChat(writerRecords, corpusSeed+1)
	var written atomic.Int64
	var writing time.Duration
	for _, m := range w.mixes() {
		compacted, _, err := w.timeRank(m)
		if err != nil {
			return err
		}
		start, stop := time.Now(), keepWriting(b.ctx, in.messages(), fresh, &written)
		busy, _, err := in.rankTrial("deltas", m, search.Filter{}).alone()
		if err := errors.Join(err, stop()); err != nil {
			return err
		}
		writing += time.Since(start)
		b.add(percentiles("Rank with deltas and a writer, "+m.name, "itself, compacted", busy, compacted, within(3), within(3), false)...)
	}
	b.note("The writer made durable single Puts without a pause: %.0f a second.", float64(written.Load())/writing.Seconds())

	// An answer depends on how far the writer had got, so they are checked now that it has stopped.
	oracle := newOracle(append(live, fresh[:written.Load()]...))
	for _, m := range w.mixes() {
		_, answers, err := in.rankTrial("deltas at rest", m, search.Filter{}).alone()
		if err != nil {
			return err
		}
		if err := oracle.check(m, answers); err != nil {
			return err
		}
	}
	return nil
}

// fragmentedInstance returns an instance with one large segment, ten small ones and tombstones
// in all of them, and the records that are live in it.
func (b *bench) fragmentedInstance(records []search.Record) (in *instance, live []search.Record, err error) {
	delta := min(len(records)/100, 950) // just under what the engine would flush by itself
	base := len(records) - deltaSegments*delta
	if in, err = b.filledInstance(records[:base]); err != nil {
		return nil, nil, err
	}
	ix := in.messages()
	for batch := range slices.Chunk(records[base:], delta) {
		if err := errors.Join(ix.Put(b.ctx, batch...), ix.Flush(b.ctx)); err != nil {
			return nil, nil, err
		}
	}
	var deleted []string
	for i, r := range records {
		if i%deleteEvery == 0 {
			deleted = append(deleted, r.ID)
		} else {
			live = append(live, r)
		}
	}
	if err := errors.Join(ix.Delete(b.ctx, deleted...), ix.Flush(b.ctx)); err != nil {
		return nil, nil, err
	}
	status, err := ix.Status(b.ctx)
	if err == nil && (status.Segments <= deltaSegments || status.Tombstones != len(deleted)) {
		err = fmt.Errorf("the index has %d segments and %d tombstones, which is not the case to measure", status.Segments, status.Tombstones)
	}
	return in, live, err
}

// keepWriting puts the records after those already written, one at a time, until it is stopped.
func keepWriting(ctx context.Context, ix *engine.Index, records []search.Record, written *atomic.Int64) (stop func() error) {
	var stopping atomic.Bool
	done := make(chan error)
	go func() {
		for _, r := range records[written.Load():] {
			if stopping.Load() {
				done <- nil
				return
			}
			if err := ix.Put(ctx, r); err != nil {
				done <- err
				return
			}
			written.Add(1)
		}
		done <- errors.New("the writer ran out of records before the mix ended")
	}()
	return func() error {
		stopping.Store(true)
		return <-done
	}
}
