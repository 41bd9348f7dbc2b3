package rank

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sealdex/sealdex/internal/search/filter"
	"github.com/sealdex/sealdex/postings"
)

const (
	// checkBatch is the most IDs in one call to Check.
	checkBatch = 1024
	// defaultRejections is how many candidates may fail Check before a stage gives up.
	defaultRejections = 10000
	uncapped          = 1 << 30
)

// maxCandidates returns how many documents a stage that wants so many may put to Check.
func (r *run) maxCandidates(wanted int) int {
	return min(cmp.Or(r.q.MaxCandidates, wanted+defaultRejections), uncapped)
}

// ask returns Check's verdict on each of some distinct IDs. Check gets a copy, which it may
// overwrite, and an ID that it adds to its answer is ignored.
func (t *target) ask(ids []string) ([]bool, error) {
	if t.allow == nil {
		return slices.Repeat([]bool{true}, len(ids)), nil
	}
	verdicts := make([]bool, 0, len(ids))
	for batch := range slices.Chunk(ids, checkBatch) {
		if err := t.ctx.Err(); err != nil {
			return nil, err
		}
		answer, err := t.allow(t.ctx, slices.Clone(batch))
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

// check gets a verdict on each document. Check hears of none twice.
func (t *target) check(docs []ref) error {
	if t.allow == nil {
		return nil
	}
	if t.verdicts == nil {
		t.verdicts = make(map[ref]bool, len(docs))
	}
	fresh := make([]ref, 0, len(docs))
	for _, d := range docs {
		if _, known := t.verdicts[d]; !known {
			t.verdicts[d], fresh = false, append(fresh, d)
		}
	}
	verdicts, err := t.ask(t.view.ids(fresh))
	for i, allowed := range verdicts {
		t.verdicts[fresh[i]] = allowed
	}
	return err
}

// allows gives the verdict on a document that has been checked.
func (t *target) allows(d ref) bool { return t.allow == nil || t.verdicts[d] }

func (r *run) hasCheck() bool {
	return slices.ContainsFunc(r.targets, func(t *target) bool { return t.allow != nil })
}

// keepAllowed removes from the run's hits those that Check rejects.
func (r *run) keepAllowed(hits []hit) ([]hit, error) {
	docs := refsOf(hits)
	for _, t := range r.targets {
		if err := t.check(t.own(docs)); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(hits, func(h hit) bool {
		t, d := r.owner(refOf(h))
		return !t.allows(d)
	}), nil
}

// candidates streams a ranking as far as the cap of a stage that wants so many.
func (r *run) candidates(v *View, of ranking, wanted int) *candidates {
	c := &candidates{ctx: r.ctx, view: v, ranking: of, allowed: uncapped}
	switch of.(type) {
	case *listed, *collapsed: // these have passed Check
	default:
		if r.hasCheck() {
			c.allowed = r.maxCandidates(wanted)
		}
	}
	return c
}

// checked puts the run's candidates through Check.
func (r *run) checked(from *candidates) stream {
	if !r.hasCheck() {
		return from
	}
	return &postFilter{from: from, keep: r.keepAllowed}
}

// firstAllowed returns the first n of one of the target's rankings that pass Check.
func (t *target) firstAllowed(of ranking, n int) ([]hit, error) {
	from := t.candidates(t.view, of, n)
	passed := postFilter{from: from, keep: func(hits []hit) ([]hit, error) {
		err := t.check(refsOf(hits))
		return slices.DeleteFunc(hits, func(h hit) bool { return !t.allows(refOf(h)) }), err
	}}
	hits, err := passed.next(n)
	t.capped = t.capped || from.capped && len(hits) < n
	return hits, err
}

// allAllowed returns the documents of some sets that pass Check. A count must be exact, so only a
// cap that the host has set stops it.
func (t *target) allAllowed(sets []*postings.Set) ([]*postings.Set, error) {
	if t.allow == nil {
		return sets, nil
	}
	docs := slices.Collect(t.view.each(sets))
	if room := t.maxCandidates(uncapped); len(docs) > room {
		first, _ := t.byTime(sets).top(room, nil) // it cannot fail
		docs, t.capped = refsOf(first), true
	}
	err := t.check(docs)
	return t.view.sets(slices.DeleteFunc(docs, func(d ref) bool { return !t.allows(d) })), err
}

// corruptIDs returns the eligible records that Check allows and that are known not to open.
func (r *run) corruptIDs() (ids []string, err error) {
	for _, t := range r.targets {
		for i := range t.view.unreadable {
			if u := &t.view.unreadable[i]; filter.Filter(t.filter).SurelyAdmits(u) {
				t.unchecked = append(t.unchecked, u.ID)
			}
		}
		slices.Sort(t.unchecked)
		suspects := slices.Compact(t.unchecked)
		verdicts, err := t.ask(suspects)
		if err != nil {
			return nil, err
		}
		for i, allowed := range verdicts {
			if allowed {
				ids = append(ids, suspects[i])
			}
		}
		ids = append(ids, t.corrupt...)
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}
