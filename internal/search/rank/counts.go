package rank

import (
	"cmp"
	"maps"
	"slices"
	"strings"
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
	var counts []search.TagCount
	segments := 0
	for part, docs := range matches {
		if docs.Count() == 0 {
			continue
		}
		t, _ := r.owner(ref{Part: uint32(part)})
		column := t.source.Ranker.column(r.view.parts[part].Segment, tag)
		byOrdinal := make([]uint32, len(column.values))
		for doc := range docs.All() {
			for _, ordinal := range column.of(doc) {
				byOrdinal[ordinal]++
			}
		}
		for ordinal, count := range byOrdinal {
			if count > 0 {
				counts = append(counts, search.TagCount{Value: column.values[ordinal], Count: int(count)})
			}
		}
		segments++
	}
	if segments > 1 {
		counts = sumByValue(counts)
	}
	return commonestFirst(counts)
}

// commonestFirst sorts counts that are in order of value, which settles ties. Sorting them as
// numbers is quicker than a stable sort.
func commonestFirst(counts []search.TagCount) []search.TagCount {
	keys := make([]uint64, len(counts))
	for i, c := range counts {
		keys[i] = uint64(^uint32(c.Count))<<32 | uint64(i)
	}
	slices.Sort(keys)
	sorted := slices.Clone(counts)
	for i, key := range keys {
		sorted[i] = counts[uint32(key)]
	}
	return sorted
}

func sumByValue(counts []search.TagCount) []search.TagCount {
	slices.SortFunc(counts, func(a, b search.TagCount) int { return strings.Compare(a.Value, b.Value) })
	sums := counts[:0]
	for _, c := range counts {
		if last := len(sums) - 1; last >= 0 && sums[last].Value == c.Value {
			sums[last].Count += c.Count
		} else {
			sums = append(sums, c)
		}
	}
	return sums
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
