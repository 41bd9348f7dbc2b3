package rank

import (
	"cmp"
	"math"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
)

const (
	// defaultPool is the size of a pool, unless the page is larger.
	defaultPool         = 200
	defaultVectorWeight = 0.5
)

// pool ranks anew the best few of one ranking, or of the text and vector rankings of a hybrid
// search. Only records that passed Check enter it, so one that did not moves no other's score,
// and never reaches Rescore.
func (r *run) pool(first, vectors ranking) (ranking, error) {
	size := cmp.Or(r.q.Pool, max(defaultPool, r.limit))
	hits, err := r.best(first, size)
	if err != nil {
		return nil, err
	}
	if vectors != nil {
		similar, err := r.best(vectors, size)
		if err != nil {
			return nil, err
		}
		hits = r.fuse(hits, similar)
	}
	if r.q.Rescore != nil {
		hits = hits[:min(size, len(hits))]
		for i, ranked := range r.view.ranked(hits) {
			hits[i].Score = r.q.Rescore(ranked)
			if math.IsNaN(hits[i].Score) {
				return nil, base.Errorf(base.ErrInvalid, "Rescore returned NaN; return a number for every record")
			}
		}
		slices.SortFunc(hits, r.view.compare)
	}
	return &listed{r.view, hits}, nil
}

func (r *run) best(of ranking, n int) ([]hit, error) {
	from := r.candidates(r.view, of, n)
	hits, err := r.checked(from).next(n)
	r.capped = r.capped || from.capped && len(hits) < n
	return slices.Clone(hits), err
}

// fuse scales both lists to run from 0 to 1, and takes a weighted sum. Fusing ranks would need no
// scale, but it cannot tell the best of some poor matches from a good one.
//
// A text score is a share of the best, or of a full match if the best is less than that. Models
// keep their cosines in bands of their own, so a cosine is placed between the list's two ends.
func (r *run) fuse(text, similar []hit) []hit {
	weight, scores := cmp.Or(r.q.VectorWeight, defaultVectorWeight), map[ref]float64{}
	full := math.SmallestNonzeroFloat64
	for _, t := range r.targets {
		full = max(full, t.fullScore())
	}
	for _, h := range text {
		scores[refOf(h)] = (1 - weight) * h.Score / max(full, text[0].Score)
	}
	for _, h := range similar {
		share, lowest := 1.0, similar[len(similar)-1].Score
		if band := similar[0].Score - lowest; band > 0 {
			share = (h.Score - lowest) / band
		}
		scores[refOf(h)] += float64(weight * share)
	}
	fused := make([]hit, 0, len(scores))
	for d, score := range scores {
		fused = append(fused, scored(d, score))
	}
	slices.SortFunc(fused, r.view.compare)
	return fused
}
