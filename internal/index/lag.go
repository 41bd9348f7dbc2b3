package index

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/sealdex/sealdex/internal/store"
)

// lag is the length of all the logs, as far as this process knows.
type lag struct {
	entries   atomic.Int64
	counting  singleflight.Group
	restUntil atomic.Int64 // by Manager.clock
}

const (
	// lagWait is how long Lag waits for the store before it answers from memory.
	lagWait = time.Second
	// A count that takes longer than slowCount is followed by ten times as long a rest.
	slowCount = 50 * time.Millisecond
)

func (l *lag) atLeast(entries int) {
	if known := l.entries.Load(); int64(entries) > known {
		l.entries.CompareAndSwap(known, int64(entries)) // whoever wins knows as much
	}
}

// Lag returns how many log entries no stored segment covers. The host's own SQL and other replicas
// log changes unseen, so it asks the store, unless the engine is idle and the database should be
// free to suspend.
func (m *Manager) Lag() int {
	inUse := m.maintenance.touched.Load() || m.maintenance.recentlyTouched.Load()
	if inUse && m.clock(time.Now()) >= m.lag.restUntil.Load() {
		select {
		case <-m.lag.counting.DoChan("", m.countLag):
		case <-time.After(lagWait):
		}
	}
	return int(m.lag.entries.Load())
}

func (m *Manager) countLag() (any, error) {
	began := time.Now()
	err := guarded(func() error {
		_, err := m.backlogs(m.ctx)
		return err
	})
	if took := time.Since(began); took > slowCount {
		m.lag.restUntil.Store(m.clock(time.Now().Add(10 * took)))
	}
	return nil, err
}

// backlogs lists the indexes that wait for maintenance, and notes the lag.
func (m *Manager) backlogs(ctx context.Context) ([]store.Backlog, error) {
	backlogs, err := m.hedged.Backlogs(ctx)
	if err != nil {
		return nil, err
	}
	entries := 0
	for _, b := range backlogs {
		entries += b.Entries
	}
	m.lag.entries.Store(int64(entries))
	return backlogs, nil
}
