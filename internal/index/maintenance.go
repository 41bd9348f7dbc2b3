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

// maintenance is the state of the background loop.
type maintenance struct {
	wake    chan struct{}
	touched atomic.Bool // the engine has been used since the last sweep

	mu      sync.Mutex
	written map[store.Index]int // writes by this process since the last flush or sweep
	failure error               // of the last round
	backlog int                 // log entries that the last sweep left
}

// Touch says that the engine is in use, so the store may have work to sweep up.
func (m *Manager) Touch() {
	if !m.maintenance.touched.Load() { // so that busy callers share the cache line
		m.maintenance.touched.Store(true)
	}
}

// Wrote counts writes towards an early flush.
func (m *Manager) Wrote(name store.Index, n int) {
	m.Touch()
	m.maintenance.mu.Lock()
	defer m.maintenance.mu.Unlock()
	m.maintenance.written[name] += n
	if m.maintenance.written[name] >= m.FlushRecords {
		select {
		case m.maintenance.wake <- struct{}{}:
		default:
		}
	}
}

// maintenanceLoop flushes the indexes that fill, and at intervals evicts idle ones and sweeps the store.
// With nothing used and nothing due it leaves the store alone, so that a database can suspend.
func (m *Manager) maintenanceLoop(ctx context.Context) {
	ticker := time.NewTicker(m.SweepEvery)
	defer ticker.Stop()
	var nextSweep time.Time
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-m.maintenance.wake:
			if err = guarded(func() error { return m.flushFilled(ctx) }); err == nil {
				continue // only a sweep can tell that every failure is over
			}
		case now := <-ticker.C:
			m.evictIf(func(ix *Index) bool { return m.clock(now)-max(ix.made, ix.searched.Load()) >= int64(m.EvictAfter) })
			used := m.maintenance.touched.Swap(false)
			if !used && (nextSweep.IsZero() || now.Before(nextSweep)) {
				continue
			}
			nextSweep = now
			err = guarded(func() (err error) {
				nextSweep, err = m.sweep(ctx, now)
				return err
			})
		}
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			m.Log.Warn("index maintenance failed and will be tried again", "error", base.ErrorClass(err))
		}
		m.maintenance.mu.Lock()
		m.maintenance.failure = err
		m.maintenance.mu.Unlock()
	}
}

func (m *Manager) flushFilled(ctx context.Context) error {
	var filled []store.Index
	m.maintenance.mu.Lock()
	for name, n := range m.maintenance.written {
		if n >= m.FlushRecords {
			filled = append(filled, name)
			delete(m.maintenance.written, name)
		}
	}
	m.maintenance.mu.Unlock()

	var failure error
	for _, name := range filled {
		err := m.Flush(ctx, name)
		if !errors.Is(err, errForeign) {
			failure = cmp.Or(failure, err)
		}
	}
	return failure
}

// sweep maintains every index that is due, searched here or not, and returns when to sweep again if
// the engine stays unused.
func (m *Manager) sweep(ctx context.Context, now time.Time) (next time.Time, err error) {
	m.maintenance.mu.Lock()
	clear(m.maintenance.written) // the backlogs count them
	m.maintenance.mu.Unlock()
	backlogs, err := m.Store.Backlogs(ctx)
	if err != nil {
		return now, err
	}
	if m.IdleSweepEvery > 0 {
		next = now.Add(m.IdleSweepEvery)
	}
	var failure error
	left := 0
	for _, b := range backlogs {
		due := b.Due
		if b.Entries > 0 {
			due = earlier(due, b.Oldest.Add(m.FlushAfter))
		}
		if b.Entries < m.FlushRecords && !b.Outdated && due.After(now) {
			next, left = earlier(next, due), left+b.Entries
			continue
		}
		eraseAfter := m.EraseAfter
		if !b.Due.IsZero() && !b.Due.After(now) {
			eraseAfter = 0 // the stored time holds, though it was set under another EraseAfter
		}
		err := m.maintain(ctx, b.Index, eraseAfter)
		switch {
		case err == nil:
			next = now // to learn when the tombstones that this stored fall due
		case errors.Is(err, errForeign):
			next, left = earlier(next, now.Add(m.Takeover)), left+b.Entries
		default:
			next, left, failure = now, left+b.Entries, cmp.Or(failure, err)
		}
	}
	m.maintenance.mu.Lock()
	m.maintenance.backlog = left
	m.maintenance.mu.Unlock()
	return next, failure
}
