package index

import (
	"cmp"
	"maps"
	"slices"

	"golang.org/x/sync/semaphore"
)

// One budget, MemoryBytes, covers the indexes in memory and the jobs that make segments: builds,
// merges and flushes. Jobs may use half of it. They run in two queues, so that the first search of a
// small index does not wait for the rebuild of a large one:
//
//	small  two jobs at a time, of a sixteenth of the budget each
//	large  one job at a time, which cuts a segment whenever its builder reaches three eighths
//
// A build cannot know its size, so it starts as a small job. When it outgrows that it takes the large
// queue if that is free. Otherwise it throws away the little that it has done and waits, holding
// nothing: a hundred waiting builds cost no more memory than one.
//
// A large job makes room as it grows, by evicting the indexes that were searched longest ago.
type budget struct {
	small, large *semaphore.Weighted

	// These are guarded by Manager.mu.
	indexes, jobs int64
	// oversized is the index searched last among those that pass the budget alone. Evicting it would
	// only have it loaded again, so it stays, and the others share the budget without it.
	oversized *Index
}

const (
	smallJobs = 2
	// minJobBytes keeps segments to a useful size under the smallest of budgets.
	minJobBytes = 16 << 20
	// maxSegmentBytes keeps a segment well inside a Postgres bytea under the largest.
	maxSegmentBytes = 256 << 20
	// commitCopies is how many copies of a segment exist while it is stored: the envelope, and those
	// of the store's driver and of the cache.
	commitCopies = 3
)

func (m *Manager) jobBytes() int64      { return max(m.MemoryBytes/2, minJobBytes) }
func (m *Manager) smallJobBytes() int64 { return m.jobBytes() / 8 }
func (m *Manager) largeJobBytes() int64 { return m.jobBytes() - smallJobs*m.smallJobBytes() }

// segmentBytes is the size, vectors included, up to which a large job can merge and store a segment.
func (m *Manager) segmentBytes() int64 { return min(m.largeJobBytes()/commitCopies, maxSegmentBytes) }

// What an index holds besides its segments, in bytes: for itself, for each log entry, and for
// each row that did not open.
const indexOverhead, entryOverhead, unreadableOverhead = 2048, 32, 256

// account counts an index's present size, and evicts others while the budget is passed.
func (ix *Index) account() {
	size := indexOverhead + ix.ranker.Size()
	if st := ix.state.Load(); st != nil {
		size += int64(entryOverhead*len(st.consumed)+unreadableOverhead*len(st.unreadable)) + st.mergeBytes + residentBytes(st.segments)
	}
	m, b := ix.manager, &ix.manager.budget
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.indexes[ix.name] != ix {
		return
	}
	b.indexes += size - ix.size.Swap(size)
	if b.oversized == ix {
		b.oversized = nil
	}
	if size > m.MemoryBytes && (b.oversized == nil || ix.searched.Load() >= b.oversized.searched.Load()) {
		b.oversized = ix
	}
	m.makeRoomLocked(ix)
}

// makeRoomLocked evicts the least recently searched indexes that are not in use, except one.
func (m *Manager) makeRoomLocked(except *Index) {
	b := &m.budget
	used := func() int64 {
		if b.oversized != nil {
			return b.jobs + b.indexes - b.oversized.size.Load()
		}
		return b.jobs + b.indexes
	}
	if used() <= m.MemoryBytes {
		return
	}
	// Those that nobody has searched go first, so a sweep over many namespaces spares the rest.
	byUse := slices.SortedFunc(maps.Values(m.indexes), func(a, b *Index) int {
		return cmp.Compare(a.searched.Load(), b.searched.Load())
	})
	// Making more room than is needed spares the next loads this sort.
	for _, ix := range byUse {
		if ix != except && ix != b.oversized && ix.users.Load() == 0 && used() > m.MemoryBytes-m.MemoryBytes/16 {
			m.evictLocked(ix)
		}
	}
}

// evictLocked forgets an index. Calls that are using it finish undisturbed.
func (m *Manager) evictLocked(ix *Index) {
	delete(m.indexes, ix.name)
	m.budget.indexes -= ix.size.Load()
	if m.budget.oversized == ix {
		m.budget.oversized = nil
	}
}

func (m *Manager) evictIf(unwanted func(*Index) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, ix := range m.indexes {
		if unwanted(ix) {
			m.evictLocked(ix)
		}
	}
}
