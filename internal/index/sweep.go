package index

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sealdex/sealdex/internal/store"
)

// A deleted record outlasts its delete in three places, and EraseAfter bounds each:
//
//   - Its words and vector are in a segment. A flush gives it a tombstone, and stores the time by
//     which that segment must be rewritten.
//   - Its envelope, and the segments from before the rewrite, are in the free space of an embedded
//     store. When the oldest of those is EraseAfter old, one sweep rewrites every segment that has a
//     tombstone, due or not, and then has the store erase. So the store erases once in that time,
//     however many indexes it has, and always after the rewrites.
//   - The old segments are in each replica's cache, which is pruned and scrubbed several times meanwhile.
const cacheRounds = 24

// Expunge erases what is left of an index's deleted records now.
func (m *Manager) Expunge(ctx context.Context, name store.Index) error {
	m.Touch()
	err := m.maintain(ctx, name, 0)
	m.Cache.Scrub(time.Now())
	return errors.Join(err, m.Store.Erase(ctx, time.Time{}))
}

// ExpungeAll is Expunge for every index whose key can be used.
func (m *Manager) ExpungeAll(ctx context.Context) error {
	_, err := m.sweep(ctx, time.Now(), everything)
	m.Cache.Scrub(time.Now())
	return err
}

// EraseOverdue does the part of a sweep that EraseAfter demands, for a process too brief to have one.
func (m *Manager) EraseOverdue(ctx context.Context) error {
	_, err := m.sweep(ctx, time.Now(), overdueErasures)
	return err
}

// An extent is how much a sweep does.
type extent int

const (
	overdueErasures extent = iota
	allThatIsDue
	everything
)

// sweep maintains every index that is due, searched here or not, and returns when to sweep again if
// the engine stays unused.
func (m *Manager) sweep(ctx context.Context, now time.Time, does extent) (next time.Time, err error) {
	m.maintenance.mu.Lock()
	clear(m.maintenance.written) // the backlogs count them
	m.maintenance.mu.Unlock()
	deletedSince, err := m.Store.DeletedSince(ctx)
	if err != nil {
		return now, err
	}
	backlogs, err := m.backlogs(ctx)
	if err != nil {
		return now, err
	}
	passed := func(t time.Time) bool { return !t.IsZero() && !t.After(now) }
	storeDue := after(deletedSince, m.EraseAfter)
	if does == everything {
		storeDue = now
	}
	next = storeDue
	if m.IdleSweepEvery > 0 {
		next = earlier(next, now.Add(m.IdleSweepEvery))
	}

	var failure error
	round := m.newRound()
	for _, b := range backlogs {
		// The stored time holds, though it was set under another EraseAfter. A log entry may be a delete.
		eraseDue := earlier(b.Due, after(b.Oldest, m.EraseAfter))
		flushDue := after(b.Oldest, m.FlushAfter)
		eraseAfter := m.EraseAfter
		switch {
		case passed(storeDue) || passed(eraseDue):
			eraseAfter = 0
		case does == overdueErasures || b.Entries < m.FlushRecords && !b.Outdated && !passed(flushDue):
			next = earlier(next, earlier(eraseDue, flushDue))
			continue
		}
		err := round.maintain(ctx, b.Index, eraseAfter)
		switch {
		case err == nil:
			next = now // to learn when the tombstones that this stored fall due
		case errors.Is(err, errForeign):
			next = earlier(next, now.Add(m.Takeover))
		case errors.Is(err, errKeyless):
			next = earlier(next, now.Add(m.EraseAfter/cacheRounds))
		default:
			next, failure = now, cmp.Or(failure, err)
		}
	}
	if passed(storeDue) {
		failure = cmp.Or(failure, m.Store.Erase(ctx, now))
	}
	return next, failure
}

// after adds a duration to a time, where the zero time is never.
func after(t time.Time, d time.Duration) time.Time {
	if t.IsZero() {
		return t
	}
	return t.Add(d)
}

// pruneCache drops the cached segments that other replicas have merged away or dropped. An index
// that is searched here does that for itself.
func (m *Manager) pruneCache(ctx context.Context) error {
	for _, name := range m.Cache.Owners() {
		ids, err := m.hedged.Segments(ctx, name)
		if err != nil {
			return err
		}
		m.Cache.Retain(name, ids)
	}
	return nil
}
