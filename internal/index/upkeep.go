package index

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// upkeep is the state of the background loop.
type upkeep struct {
	wake    chan struct{}
	touched atomic.Bool // the engine has been used since the last sweep

	mu      sync.Mutex
	written map[store.Index]int // writes by this process since the last flush or sweep
	failure error               // of the last round
	backlog int                 // log entries that the last sweep left
}

// Touch says that the engine is in use, so the store may have work to sweep up.
func (s *Set) Touch() {
	if !s.upkeep.touched.Load() {
		s.upkeep.touched.Store(true)
	}
}

// wrote counts writes towards an early flush.
func (s *Set) wrote(name store.Index, n int) {
	s.Touch()
	s.upkeep.mu.Lock()
	defer s.upkeep.mu.Unlock()
	if s.upkeep.written[name] += n; s.upkeep.written[name] >= s.FlushRecords {
		select {
		case s.upkeep.wake <- struct{}{}:
		default:
		}
	}
}

// keepUp flushes the indexes that fill, and at intervals evicts idle ones and sweeps the store.
// With nothing used and nothing due it leaves the store alone, so that a database can suspend.
func (s *Set) keepUp(ctx context.Context) {
	ticker := time.NewTicker(s.SweepEvery)
	defer ticker.Stop()
	var nextSweep time.Time
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-s.upkeep.wake:
			if err = guarded(func() error { return s.flushFilled(ctx) }); err == nil {
				continue // only a sweep can tell that every failure is over
			}
		case now := <-ticker.C:
			s.evictIf(func(ix *loaded) bool { return s.clock(now)-max(ix.made, ix.searched.Load()) >= int64(s.EvictAfter) })
			if !s.upkeep.touched.Swap(false) && (nextSweep.IsZero() || now.Before(nextSweep)) {
				continue
			}
			nextSweep = now
			err = guarded(func() (err error) {
				nextSweep, err = s.sweep(ctx, now)
				return err
			})
		}
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			s.Log.Warn("index upkeep failed and will be tried again", "error", base.ErrorClass(err))
		}
		s.upkeep.mu.Lock()
		s.upkeep.failure = err
		s.upkeep.mu.Unlock()
	}
}

func (s *Set) flushFilled(ctx context.Context) error {
	var filled []store.Index
	s.upkeep.mu.Lock()
	for name, n := range s.upkeep.written {
		if n >= s.FlushRecords {
			filled = append(filled, name)
			delete(s.upkeep.written, name)
		}
	}
	s.upkeep.mu.Unlock()

	var failure error
	for _, name := range filled {
		if err := s.Flush(ctx, name); !errors.Is(err, errForeign) {
			failure = cmp.Or(failure, err)
		}
	}
	return failure
}

// sweep tends every index that is due, searched here or not, and returns when to sweep again if
// the engine stays unused.
func (s *Set) sweep(ctx context.Context, now time.Time) (next time.Time, err error) {
	s.upkeep.mu.Lock()
	clear(s.upkeep.written) // the backlogs count them
	s.upkeep.mu.Unlock()
	backlogs, err := s.Store.Backlogs(ctx)
	if err != nil {
		return now, err
	}
	if s.IdleSweepEvery > 0 {
		next = now.Add(s.IdleSweepEvery)
	}
	var failure error
	left := 0
	for _, b := range backlogs {
		due := b.Due
		if b.Entries > 0 {
			due = earlier(due, b.Oldest.Add(s.FlushAfter))
		}
		if b.Entries < s.FlushRecords && !b.Outdated && due.After(now) {
			next, left = earlier(next, due), left+b.Entries
			continue
		}
		eraseAfter := s.EraseAfter
		if !b.Due.IsZero() && !b.Due.After(now) {
			eraseAfter = 0 // the stored time holds, though it was set under another EraseAfter
		}
		switch err := s.tend(ctx, b.Index, eraseAfter); {
		case err == nil:
			next = now // to learn when the tombstones that this stored fall due
		case errors.Is(err, errForeign):
			next, left = earlier(next, now.Add(s.Takeover)), left+b.Entries
		default:
			next, left, failure = now, left+b.Entries, cmp.Or(failure, err)
		}
	}
	s.upkeep.mu.Lock()
	s.upkeep.backlog = left
	s.upkeep.mu.Unlock()
	return next, failure
}
