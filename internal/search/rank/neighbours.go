package rank

import (
	"slices"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/thread"
)

// addContext fills in Before and After.
func (r *run) addContext(page []hit, hits []search.Hit) error {
	around := make(map[ref][2][]ref, len(page))
	var all []ref
	for _, t := range r.targets {
		own := t.own(refsOf(page))
		sides, err := t.neighbours(own, r.q.Context)
		if err != nil {
			return err
		}
		for _, side := range sides {
			for i, d := range side {
				side[i] = t.shared(d)
			}
			all = append(all, side...)
		}
		for i, d := range own {
			around[t.shared(d)] = [2][]ref(sides[2*i:])
		}
	}
	if err := r.open(all, asNeighbour); err != nil {
		return err
	}
	for i, h := range page {
		sides := around[refOf(h)]
		hits[i].Before, hits[i].After = r.opened(sides[0]), r.opened(sides[1])
		slices.Reverse(hits[i].Before)
	}
	return nil
}

func (r *run) opened(docs []ref) []search.Record {
	var records []search.Record
	for _, d := range docs {
		if rec := r.records[d]; rec != nil {
			records = append(records, *rec)
		}
	}
	return records
}

// neighbours returns two lists for each document: the nearest allowed ones before it and after it,
// each with the nearest first. A record that Check rejects must leave no trace, not even a hole,
// so the walk goes on past it, as far as the cap.
func (t *target) neighbours(docs []ref, want int) ([][]ref, error) {
	if len(docs) == 0 {
		return nil, nil
	}
	overlay, eligible := t.source.Ranker.threads.Overlay(t.view.parts), t.eligible.sets()
	found, places := make([][]ref, 2*len(docs)), make([]int, 2*len(docs))
	for side := range places {
		places[side] = overlay.Place(docs[side/2])
	}
	directions, beyond := [2]int{thread.Earlier, thread.Later}, map[ref]bool{}
	for stride := want; ; stride *= 2 {
		var met []ref
		ends := make([]int, len(places))
		for side := range places {
			for steps := 0; len(found[side]) < want && steps < stride; steps++ {
				places[side] = overlay.Step(places[side], directions[side%2], eligible)
				if places[side] == 0 {
					break
				}
				met = append(met, overlay.At(places[side]))
			}
			ends[side] = len(met)
		}
		if len(met) == 0 {
			return found, nil
		}
		// Verdicts that an earlier stage got count too. A later page skips some of those stages, and
		// must still stop where the first did, or the two would rank differently.
		if stride > want {
			for _, d := range met {
				beyond[d] = true
			}
		}
		if len(beyond) > t.maxCandidates(0) {
			t.capped = true
			return found, nil
		}
		if err := t.check(met); err != nil {
			return nil, err
		}
		start := 0
		for side, end := range ends {
			for _, d := range met[start:end] {
				if t.allows(d) && len(found[side]) < want {
					found[side] = append(found[side], d)
				}
			}
			start = end
		}
	}
}
