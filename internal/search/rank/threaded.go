package rank

import "github.com/sealdex/sealdex/internal/search/thread"

// threadRanking is the ranking in which a message gains from the eligible messages next to it. It
// takes no account of Check: see neighbourCheck.
type threadRanking struct {
	*textRanking
	scores *thread.Scores
}

// ownScore is the score of a candidate without its neighbours.
func (t *threadRanking) ownScore(d ref) float64 { return t.scorer.Score(int(d.Part), d.Doc) }

func (t *threadRanking) top(k int, after *position) ([]hit, error) {
	best := t.view.selection(k, after)
	// Neighbours only add, so the k-th best score without them is a floor to start from.
	if after == nil && t.scores.Matches() > 2*k {
		best.floor = t.scorer.Top(k, t.where)[k-1].Score
	}
	t.scores.Each(&best.floor, best.offer)
	return best.sorted(), nil
}
