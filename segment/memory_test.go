package segment_test

import (
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"

	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

// memory returns the bytes that are reachable, and those that have ever been allocated.
func memory() (live, allocated int64) {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc), int64(stats.TotalAlloc)
}

// A step cannot have held more than what was live before it and all that it allocated.
func TestBuildsMergesAndSegmentsKnowTheirMemory(t *testing.T) {
	for name, shape := range map[string]struct{ docs, words, vocabulary int }{
		"chat": {5000, 10, 2000}, "transcripts": {80, 1000, 2000}, "digests": {100, 200, 1 << 60}, "tiny records": {8000, 1, 50},
	} {
		near := func(what string, estimate, measured int64) {
			if estimate < measured-measured/10 || estimate > 2*measured {
				t.Errorf("%s: %s is put at %d bytes, and takes %d", name, what, estimate, measured)
			}
		}
		random := rand.New(rand.NewPCG(1, 1))
		empty, _ := memory()
		b, words := segment.NewBuilder("test/1"), make([]uint32, shape.words)
		for doc := range shape.docs {
			for i := range words {
				word := strconv.FormatInt(int64(random.IntN(1+random.IntN(shape.vocabulary))), 16)
				words[i] = b.Number(word, word)
			}
			b.Add(segment.Document{ID: strconv.Itoa(doc), Fields: []postings.Field{{Words: words}}, Tags: map[string][]string{"room": {strconv.Itoa(doc / 100)}}})
		}
		estimate := b.Size()
		filled, before := memory()
		s, err := b.Build()
		if err != nil {
			t.Fatal(err)
		}
		_, built := memory()
		near("the build", estimate, filled-empty+built-before)

		parts := []segment.Part{{Segment: s}}
		if _, err := segment.Merge(parts); err != nil {
			t.Fatal(err)
		}
		_, merged := memory()
		near("a merge", segment.MergeSize(parts), merged-built)

		s.Find("")
		for range s.Scope(nil).Near("abc", 1) {
			break
		}
		resident, _ := memory()
		near("the segment", int64(s.Size()), resident-empty)
	}
}
