package rank

import "github.com/sealdex/sealdex/postings"

const (
	// threadSeeds is how many of the best matches gain from their neighbours, under a Check.
	threadSeeds = 50
	// reach is how many neighbours on each side count in a message's score.
	reach = 2
)

// threaded returns the plan in which a message gains from its nearest neighbours among some.
func (t *target) threaded(among eligibility) postings.Query {
	plan := t.plan
	plan.Threads, plan.Strict = t.source.Ranker.threads.Overlay(t.view.parts).Threads(among.sets()), t.query.Strict
	if plan.Strict && plan.Where == nil { // the scorer holds a hit only to a condition that is spelt out
		plan.Where = &postings.Condition{Op: postings.Any}
		for i, term := range plan.Terms {
			if term.Weight > 0 {
				plan.Where.Of = append(plan.Where.Of, has(i))
			}
		}
	}
	return plan
}

// checkedThreadRanking is the threaded ranking under a Check. A rejected message must neither lend
// its words nor stand between two others, so a score is known only once the neighbours have been
// checked, and that is too dear to do for every match.
//
// So the best matches that pass, by their own words, are the seeds. Each seed, and the allowed
// message on either side of it, gets the score that it would have if no rejected message existed.
// Every other match keeps the score of its own words. Nothing here depends on a rejected message.
func (t *target) checkedThreadRanking() (ranking, error) {
	alone := &textRanking{scorer: postings.NewScorer(t.eligible.scopes(), t.plan)}
	const perSeed = 1 + 2*(1+reach)
	seeds, err := t.firstAllowed(alone, max(1, min(threadSeeds, t.maxCandidates(0)/perSeed)))
	if err != nil || len(seeds) == 0 {
		return alone, err
	}
	near, known := refsOf(seeds), refsOf(seeds)
	sides, err := t.neighbours(near, 1+reach)
	if err != nil {
		return nil, err
	}
	for _, side := range sides {
		near, known = append(near, side[:min(1, len(side))]...), append(known, side...)
	}

	among, rescored := t.view.eligibility(t.view.sets(known)), t.view.sets(near)
	best := postings.NewScorer(among.scopes(), t.threaded(among)).Top(len(near), rescored)
	for _, set := range rescored {
		set.Not()
	}
	alone.within = rescored
	return &merged{view: t.view, of: []mergedRanking{{ranking: &listed{t.view, best}}, {ranking: alone}}}, nil
}
