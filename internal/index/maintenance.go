package index

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
)

// maintenance is the state of the background loop.
type maintenance struct {
	wake            chan struct{}
	touched         atomic.Bool // the engine has been used since the last sweep
	recentlyTouched atomic.Bool // or in the interval before it

	mu      sync.Mutex
	written map[store.Index]int // writes by this process since the last flush or sweep
	failure error               // of the last round
}

// Touch says that the engine is in use, so the store may have work to sweep up.
func (m *Manager) Touch() {
	if !m.maintenance.touched.Load() { // so that busy callers share the cache line
		m.maintenance.touched.Store(true)
	}
}

// Wrote implements [records.Indexes].
func (m *Manager) Wrote(name store.Index, changes int) {
	m.Touch()
	m.lag.entries.Add(int64(changes))
	m.countTowardsFlush(name, changes)
}

func (m *Manager) countTowardsFlush(name store.Index, n int) {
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
	var nextSweep, nextPrune time.Time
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
			m.evictIf(func(ix *Index) bool {
				return ix.users.Load() == 0 && m.clock(now)-max(ix.made, ix.searched.Load()) >= int64(m.EvictAfter)
			})
			m.Cache.Scrub(now.Add(-m.EraseAfter / cacheRounds))
			used := m.maintenance.touched.Swap(false)
			m.maintenance.recentlyTouched.Store(used)
			if !used && (nextSweep.IsZero() || now.Before(nextSweep)) {
				continue
			}
			nextSweep = now
			err = guarded(func() (err error) {
				nextSweep, err = m.sweep(ctx, now, allThatIsDue)
				if err == nil && !now.Before(nextPrune) {
					nextPrune, err = now.Add(m.EraseAfter/cacheRounds), m.pruneCache(ctx)
				}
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
	round := m.newRound()
	for _, name := range filled {
		err := round.maintain(ctx, name, m.EraseAfter)
		if !errors.Is(err, errForeign) && !errors.Is(err, errKeyless) {
			failure = cmp.Or(failure, err)
		}
	}
	return failure
}

// errKeyless says that an index was left alone because its namespace's key may not be used now. That
// is no failure of maintenance: it concerns one tenant, or else Health reports the locked ring itself.
var errKeyless = errors.New("the namespace's key cannot be used")

// keyWait bounds how long one tenant's slow custodian delays a round of maintenance.
const keyWait = 2 * time.Second

// A round maintains some indexes, and asks only once for the key of a tenant that has none.
type round struct {
	manager *Manager
	keyless map[string]error
}

func (m *Manager) newRound() round { return round{m, map[string]error{}} }

func (r round) maintain(ctx context.Context, name store.Index, eraseAfter time.Duration) error {
	m := r.manager
	tenant := cmp.Or(m.Schema.TenantOf(name.Namespace), name.Namespace)
	lacksKey := func() bool {
		if r.keyless[tenant] == nil {
			r.keyless[tenant] = within(ctx, keyWait, m.Sealer(name.Namespace).Usable)
		}
		return r.keyless[tenant] != nil
	}
	if lacksKey() {
		// The host goes on to delete an erased tenant's rows, and no flush will ever take those off the log.
		if errors.Is(r.keyless[tenant], base.ErrErased) && records.NewCodec(nil, m.Schema, name).Tracked() {
			return m.Store.DropSegments(ctx, name)
		}
		return cmp.Or(ctx.Err(), errKeyless)
	}
	err := m.maintain(ctx, name, eraseAfter)
	if base.OfOneTenant(err) || err != nil && lacksKey() {
		return cmp.Or(ctx.Err(), errKeyless)
	}
	return err
}
