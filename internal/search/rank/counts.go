package rank

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base/nanos"
	"github.com/sealdex/sealdex/postings"
)

// counts counts the matches that pass Check, if the query asks for that.
func (r *run) counts() (counts search.Counts, err error) {
	if !r.q.Total && len(r.q.Facets) == 0 && r.q.Period == 0 {
		return counts, nil
	}
	var all []*postings.Set // for each part of the run's view
	for _, t := range r.targets {
		sets, err := t.matches()
		if err == nil {
			sets, err = t.allAllowed(sets)
		}
		if err != nil {
			return counts, err
		}
		for part, set := range sets {
			if set == nil {
				set = fullSet(t.view.parts[part].Segment.Len())
			}
			all, counts.Total = append(all, set), counts.Total+set.Count()
		}
	}
	for _, tag := range r.q.Facets {
		if counts.Facets == nil {
			counts.Facets = map[string][]search.TagCount{}
		}
		counts.Facets[tag] = r.countByTag(all, tag)
	}
	if r.q.Period != 0 {
		counts.Periods = r.countByPeriod(all)
	}
	return counts, nil
}

func (r *run) countByTag(matches []*postings.Set, tag string) []search.TagCount {
	var values []string // in byte order
	var counts []uint32
	for part, docs := range matches {
		if docs.Count() == 0 {
			continue
		}
		t, _ := r.owner(ref{Part: uint32(part)})
		column := t.source.Ranker.column(r.view.parts[part].Segment, tag)
		values, counts = sumByValue(values, counts, column.values, column.count(docs))
	}
	return commonestFirst(values, counts)
}

// sumByValue merges two lists of values in byte order, and sums the counts of those that both have.
func sumByValue(a []string, aCounts []uint32, b []string, bCounts []uint32) (values []string, counts []uint32) {
	if len(a) == 0 {
		return b, bCounts
	}
	add := func(value string, count uint32) {
		if last := len(values) - 1; last >= 0 && values[last] == value {
			counts[last] += count
		} else if count > 0 {
			values, counts = append(values, value), append(counts, count)
		}
	}
	for i, j := 0, 0; i < len(a) || j < len(b); {
		if j == len(b) || i < len(a) && (aCounts[i] == 0 || a[i] <= b[j]) {
			add(a[i], aCounts[i])
			i++
		} else {
			add(b[j], bCounts[j])
			j++
		}
	}
	return values, counts
}

// commonestFirst sorts the values that have a count. They come in byte order, which settles ties.
// It is a radix sort, since most counts are small and one pass is enough for them.
func commonestFirst(values []string, counts []uint32) []search.TagCount {
	places, found, greatest := make([]uint32, len(counts)), 0, uint32(0)
	for place, count := range counts {
		places[found] = uint32(place)
		found, greatest = found+int(min(count, 1)), max(greatest, count)
	}
	if found == 0 {
		return nil
	}
	places = places[:found]
	spare := make([]uint32, found)
	for shift := 0; shift < bits.Len32(greatest); shift += 8 {
		var next [256]uint32
		for _, place := range places {
			next[^byte(counts[place]>>shift)]++
		}
		var start uint32
		for digit, size := range next {
			next[digit], start = start, start+size
		}
		for _, place := range places {
			digit := ^byte(counts[place] >> shift)
			spare[next[digit]] = place
			next[digit]++
		}
		places, spare = spare, places
	}
	sorted := make([]search.TagCount, found)
	for i, place := range places {
		sorted[i] = search.TagCount{Value: values[place], Count: int(counts[place])}
	}
	return sorted
}

func (r *run) countByPeriod(matches []*postings.Set) (counts []search.PeriodCount) {
	location, byStart := cmp.Or(r.q.Location, time.UTC), map[int64]int{}
	for d := range r.view.each(matches) {
		byStart[startOf(r.q.Period, nanos.Time(r.view.parts[d.Part].Segment.Time(d.Doc)).In(location)).Unix()]++
	}
	for _, start := range slices.Sorted(maps.Keys(byStart)) {
		counts = append(counts, search.PeriodCount{Start: time.Unix(start, 0).In(location), Count: byStart[start]})
	}
	return counts
}

// startOf returns when the period that holds t began, in t's location.
func startOf(period search.Period, t time.Time) time.Time {
	year, month, day := t.Date()
	switch period {
	case search.Hour:
		// An hour that the clocks repeat is two periods.
		_, minute, second := t.Clock()
		return time.Unix(t.Unix()-int64(60*minute+second), 0)
	case search.Week:
		day -= (int(t.Weekday()) + 6) % 7
	case search.Month:
		day = 1
	case search.Year:
		month, day = time.January, 1
	}
	start := time.Date(year, month, day, 0, 0, 0, 0, t.Location())
	if start.Hour() == 23 { // the clocks skipped midnight, and the day began when they did
		_, start = start.ZoneBounds()
	}
	return start
}
