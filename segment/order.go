package segment

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/base/parallel"
)

// A place is what sorting needs of an entry.
type place struct {
	time   int64
	length int
	entry  int
}

// leastPlaces is the fewest that are worth a processor to sort.
const leastPlaces = 1 << 12

// numbered returns the place of the last entry of each ID, in the order of a segment.
func numbered(entries []entry) []place {
	places := latest(entries)
	compare := func(a, b place) int {
		if a.length != b.length {
			return cmp.Compare(a.length, b.length)
		}
		if a.time != b.time {
			return cmp.Compare(b.time, a.time)
		}
		return strings.Compare(entries[a.entry].id, entries[b.entry].id)
	}
	if len(places) < leastPlaces {
		slices.SortFunc(places, compare)
		return places
	}
	sorted, buckets := byLength(places)
	parts := parallel.Parts(len(places), leastPlaces)
	bounds := parallel.Bounds(len(buckets), parts, func(i int) int { return len(buckets[i]) })
	parallel.Run(parts, func(part int) {
		for _, bucket := range buckets[bounds[part]:bounds[part+1]] {
			slices.SortFunc(bucket, compare)
		}
	})
	return sorted
}

// latest returns the place of the last entry of each ID.
func latest(entries []entry) []place {
	// A scan of a store gives IDs in ascending order, which proves that none is repeated.
	var seen map[string]struct{}
	for i := 1; i < len(entries) && seen == nil; i++ {
		if entries[i-1].id >= entries[i].id {
			seen = make(map[string]struct{}, len(entries))
		}
	}
	places := make([]place, 0, len(entries))
	for i := len(entries) - 1; i >= 0; i-- {
		e := &entries[i]
		if seen != nil {
			seen[e.id] = struct{}{}
			if len(seen) == len(places) {
				continue
			}
		}
		places = append(places, place{e.row.time(), e.length, i})
	}
	return places
}

// byLength sorts by counting, into a bucket for each usual length and one for all the greater.
func byLength(places []place) (sorted []place, buckets [][]place) {
	const longest = 1023
	var counts [longest + 1]int
	bucketOf := func(p place) int { return min(max(p.length, 0), longest) }
	for _, p := range places {
		counts[bucketOf(p)]++
	}
	sorted, buckets = make([]place, len(places)), make([][]place, len(counts))
	start := 0
	for i, count := range counts {
		buckets[i], start = sorted[start:start], start+count
	}
	for _, p := range places {
		buckets[bucketOf(p)] = append(buckets[bucketOf(p)], p)
	}
	return sorted, buckets
}
