package index

import (
	"context"
	"errors"
	"runtime"
	"runtime/metrics"

	"golang.org/x/sync/semaphore"
)

// A job is a place in one of the budget's queues. Whoever holds one waits for no lock of an index.
type job struct {
	manager *Manager
	queue   *semaphore.Weighted
	size    int64 // as counted in budget.jobs
}

// errOutgrown says that a small job must start again as a large one.
var errOutgrown = errors.New("the job has outgrown its queue")

// runJob waits for the turn of work that needs about size bytes, and runs it. Work that learns its
// size as it goes reports it to [job.grow], and may be run a second time.
func (m *Manager) runJob(ctx context.Context, size int64, work func(*job) error) error {
	if size <= m.smallJobBytes() {
		err := m.runQueued(ctx, m.budget.small, size, work)
		if !errors.Is(err, errOutgrown) {
			return err
		}
	}
	return m.runQueued(ctx, m.budget.large, size, work)
}

func (m *Manager) runQueued(ctx context.Context, queue *semaphore.Weighted, size int64, work func(*job) error) error {
	if err := queue.Acquire(ctx, 1); err != nil {
		return err
	}
	j := &job{manager: m, queue: queue}
	defer func() {
		j.count(0)
		j.queue.Release(1)
	}()
	j.count(size)
	return work(j)
}

func (j *job) isLarge() bool { return j.queue == j.manager.budget.large }

// grow says how much memory the job holds now.
func (j *job) grow(size int64) error {
	m := j.manager
	if !j.isLarge() && size > m.smallJobBytes() {
		free := m.budget.large.TryAcquire(1)
		if !free {
			return errOutgrown
		}
		j.queue.Release(1)
		j.queue = m.budget.large
	}
	j.count(size)
	return nil
}

func (j *job) count(size int64) {
	m := j.manager
	// Beyond its share a build holds only finished segments. If those come to pass the budget, the
	// index will be an oversized one, for which no other is evicted.
	size = min(size, m.largeJobBytes())
	m.mu.Lock()
	m.budget.jobs += size - j.size
	j.size = size
	if j.isLarge() {
		m.makeRoomLocked(nil)
	}
	m.mu.Unlock()
	if j.isLarge() {
		collectGarbage()
	}
}

// minGarbageBytes is the least growth of the heap that is worth a collection.
const minGarbageBytes = 32 << 20

// collectGarbage is called between the steps of bulk work. Go lets garbage grow to the size of the
// live heap before it collects, so a process that is mostly one large index would peak at twice that.
// Segments and vectors hold no pointers, which makes a collection cheap. It is not cheap when the
// heap is mostly the host's objects, and the runtime is then left to pace itself.
func collectGarbage() {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	live, held, withPointers := samples[0].Value.Uint64(), samples[1].Value.Uint64(), samples[2].Value.Uint64()
	if held > live+max(minGarbageBytes, min(live/8, 2*withPointers)) && withPointers < live/2 {
		runtime.GC()
	}
}
