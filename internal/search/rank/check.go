package rank

import (
	"fmt"
	"slices"

	"github.com/sealdex/sealdex/internal/search/analysis"
	"github.com/sealdex/sealdex/internal/search/filter"
)

// The most IDs in one call to Check, and in one Fetch or Load.
const (
	checkBatch = 1024
	fetchBatch = 256
)

// ask returns Check's verdict on each of some distinct IDs. Check gets a copy, which it may
// overwrite, and an ID that it adds to its answer is ignored.
func (r *run) ask(ids []string) ([]bool, error) {
	if r.q.Check == nil {
		return slices.Repeat([]bool{true}, len(ids)), nil
	}
	verdicts := make([]bool, 0, len(ids))
	for batch := range slices.Chunk(ids, checkBatch) {
		if err := r.ctx.Err(); err != nil {
			return nil, err
		}
		answer, err := r.q.Check(r.ctx, slices.Clone(batch))
		if err != nil {
			return nil, fmt.Errorf("the query's Check failed: %w", err)
		}
		allowed := make(map[string]bool, min(len(answer), len(batch)))
		for _, id := range answer {
			allowed[id] = true
		}
		for _, id := range batch {
			verdicts = append(verdicts, allowed[id])
		}
	}
	return verdicts, nil
}

// check gets a verdict on each document. Check hears of none twice in one search.
func (r *run) check(docs []ref) error {
	if r.q.Check == nil {
		return nil
	}
	if r.verdicts == nil {
		r.verdicts = make(map[ref]bool, len(docs))
	}
	fresh := make([]ref, 0, len(docs))
	for _, d := range docs {
		if _, known := r.verdicts[d]; !known {
			r.verdicts[d], fresh = false, append(fresh, d)
		}
	}
	verdicts, err := r.ask(r.view.ids(fresh))
	for i, allowed := range verdicts {
		r.verdicts[fresh[i]] = allowed
	}
	return err
}

// allows gives the verdict on a document that has been checked.
func (r *run) allows(d ref) bool { return r.q.Check == nil || r.verdicts[d] }

func (r *run) keepAllowed(hits []hit) ([]hit, error) {
	err := r.check(refsOf(hits))
	return slices.DeleteFunc(hits, func(h hit) bool { return !r.allows(refOf(h)) }), err
}

// keepVerified opens hits to hold them to the query's phrases, since segments keep no positions.
// It spares those whose pairs of words show that they would fail.
func (r *run) keepVerified(hits []hit) ([]hit, error) {
	hits = slices.DeleteFunc(hits, func(h hit) bool {
		return !r.query.MayHold(analysis.Pairs(r.view.parts[h.Scope].Segment.Sketch(h.Doc)))
	})
	records, err := r.fetch(refsOf(hits))
	if err != nil {
		return nil, err
	}
	kept := hits[:0]
	for i, h := range hits {
		if rec := records[i]; rec != nil && r.matcher().Verify(rec.Text) {
			kept = append(kept, h)
			if r.records != nil {
				r.records[refOf(h)] = rec
			}
		}
	}
	return kept, nil
}

// corruptIDs returns the eligible records that Check allows and that are known not to open.
func (r *run) corruptIDs() ([]string, error) {
	for i := range r.view.unreadable {
		if u := &r.view.unreadable[i]; filter.Filter(r.q.Filter).SurelyAdmits(u) {
			r.unchecked = append(r.unchecked, u.ID)
		}
	}
	slices.Sort(r.unchecked)
	suspects, ids := slices.Compact(r.unchecked), r.corrupt
	verdicts, err := r.ask(suspects)
	if err != nil {
		return nil, err
	}
	for i, allowed := range verdicts {
		if allowed {
			ids = append(ids, suspects[i])
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}
