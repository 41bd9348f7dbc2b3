package index

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"
)

func TestMergingKeepsTheTailShortAndWhole(t *testing.T) {
	ix := &Index{manager: &Manager{ctx: t.Context(), budget: budget{small: semaphore.NewWeighted(smallJobs)}}}
	defer ix.manager.workers.Wait()
	random := rand.New(rand.NewPCG(1, 1))
	st, live := &state{segments: []liveSegment{storedSegment(t, "0", "kept")}}, map[string]bool{"0": true, "kept": true}
	for step := range 600 {
		// Recent IDs recur, so writes replace and delete records of the segments that are being merged.
		id, fresh := strconv.Itoa(step/2+random.IntN(8)), &batch{}
		delete(live, id)
		if random.IntN(5) > 0 {
			seg := storedSegment(t, id)
			seg.id = uuid.Nil
			fresh.segments, live[id] = []liveSegment{seg}, true
		}
		st = st.replacing([]string{id}, fresh)
		if step%2 == 0 {
			ix.manager.workers.Wait()
		}
		ix.mergeTail(st)

		if got, want := liveIDs(st.segments), slices.Sorted(maps.Keys(live)); !slices.Equal(got, want) {
			t.Fatalf("after step %d, %v are live; want %v", step, got, want)
		}
		if stored, tail := st.split(); len(stored) != 1 || len(tail) > 5*tailFanIn {
			t.Fatalf("after step %d there are %d stored segments, and %d in the tail", step, len(stored), len(tail))
		}
	}
}
