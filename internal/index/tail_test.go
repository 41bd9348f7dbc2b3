package index

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/google/uuid"
)

func TestFoldingKeepsTheTailShortAndWhole(t *testing.T) {
	ix := &loaded{set: &Set{ctx: t.Context()}}
	defer ix.set.workers.Wait()
	random := rand.New(rand.NewPCG(1, 1))
	st, live := &state{pieces: []piece{storedPiece(t, "0", "kept")}}, map[string]bool{"0": true, "kept": true}
	for step := range 600 {
		// Recent IDs recur, so writes replace and delete records of the pieces that are being folded.
		id, fresh := strconv.Itoa(step/2+random.IntN(8)), &batch{}
		delete(live, id)
		if random.IntN(5) > 0 {
			p := storedPiece(t, id)
			p.id = uuid.Nil
			fresh.pieces, live[id] = []piece{p}, true
		}
		st = st.replacing([]string{id}, fresh)
		if step%2 == 0 {
			ix.set.workers.Wait()
		}
		ix.foldTail(st)

		if got, want := liveIDs(st.pieces), slices.Sorted(maps.Keys(live)); !slices.Equal(got, want) {
			t.Fatalf("after step %d, %v are live; want %v", step, got, want)
		}
		if stored, tail := st.split(); len(stored) != 1 || len(tail) > 5*tailFanIn {
			t.Fatalf("after step %d there are %d stored pieces, and %d in the tail", step, len(stored), len(tail))
		}
	}
}
