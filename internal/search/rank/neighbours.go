package rank

import (
	"slices"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/thread"
)

// A side is the walk away from one hit in one direction.
type side struct {
	place, direction int
	seen             []ref // not yet judged
	found            []ref // the nearest first
}

// addNeighbours fills in Before and After.
func (r *run) addNeighbours(page []hit, hits []search.Hit) error {
	w := r.source.Ranker.threads.Overlay(r.view.parts)
	sides := make([]side, 0, 2*len(page))
	for _, h := range page {
		place := w.Place(refOf(h))
		sides = append(sides, side{place: place, direction: thread.Earlier}, side{place: place, direction: thread.Later})
	}
	if err := r.walk(w, sides); err != nil {
		return err
	}
	var docs []ref
	for _, s := range sides {
		docs = append(docs, s.found...)
	}
	if err := r.open(docs); err != nil {
		return err
	}
	for i := range hits {
		hits[i].Before, hits[i].After = r.opened(sides[2*i].found), r.opened(sides[2*i+1].found)
		slices.Reverse(hits[i].Before)
	}
	return nil
}

// walk finds the nearest eligible records on each side, and keeps those that Check allows.
// Without statistics a record that Check rejects must leave no trace, not even a hole, so the
// walk then goes on past it, as far as the cap.
func (r *run) walk(w *thread.Overlay, sides []side) error {
	want, allowed, eligible := r.q.Context, r.maxCandidates(0), r.eligible.sets()
	for stride := want; ; stride *= 2 {
		var docs []ref
		for i := range sides {
			s := &sides[i]
			for s.seen = s.seen[:0]; len(s.found) < want && len(s.seen) < stride; {
				s.place = w.Step(s.place, s.direction, eligible)
				if s.place == 0 {
					break
				}
				s.seen = append(s.seen, w.At(s.place))
			}
			docs = append(docs, s.seen...)
		}
		if stride > want {
			allowed -= len(docs)
			if allowed < 0 {
				r.capped = true
				return nil
			}
		}
		if err := r.check(docs); err != nil {
			return err
		}
		for i := range sides {
			for _, d := range sides[i].seen {
				if r.allows(d) && len(sides[i].found) < want {
					sides[i].found = append(sides[i].found, d)
				}
			}
		}
		if !r.q.NoStatistics || len(docs) == 0 {
			return nil
		}
	}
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
