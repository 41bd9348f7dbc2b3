package rank

import (
	"math"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
)

const (
	// defaultPool is the size of a pool, unless the page is larger.
	defaultPool = 200
	// fusionOffset is the constant of reciprocal rank fusion, as Cormack, Clarke and Büttcher set it.
	fusionOffset = 60
)

// pool ranks the best few of each ranking anew. Only records that passed Check enter it, so one
// that did not moves no other's rank, and never reaches Rescore.
func (r *run) pool(rankings []ranking) (listed, error) {
	size := r.q.Pool
	if size == 0 {
		size = max(defaultPool, r.limit)
	}
	lists := make([][]hit, len(rankings))
	for i, ranking := range rankings {
		from := r.candidates(ranking, cursor{}, size)
		list, err := r.screened(from).next(size)
		if err != nil {
			return listed{}, err
		}
		lists[i], r.capped = list, r.capped || from.capped && len(list) < size
	}
	hits := slices.Clone(lists[0])
	if len(lists) > 1 {
		hits = r.view.fuse(lists)
	}
	if r.q.Rescore != nil {
		hits = hits[:min(size, len(hits))]
		for i, ranked := range r.view.ranked(hits) {
			hits[i].Score = r.q.Rescore(ranked)
			if math.IsNaN(hits[i].Score) {
				return listed{}, base.Errorf(base.ErrInvalid, "Rescore returned NaN; return a number for every record")
			}
		}
		slices.SortFunc(hits, r.view.compare)
	}
	return listed{r.view, hits}, nil
}

// fuse needs no common scale for BM25 and cosine, since it adds only reciprocals of ranks.
func (v *View) fuse(lists [][]hit) []hit {
	var fused []hit
	index := map[ref]int{}
	for _, list := range lists {
		for rank, h := range list {
			i, ok := index[refOf(h)]
			if !ok {
				i, fused = len(fused), append(fused, scored(refOf(h), 0))
				index[refOf(h)] = i
			}
			fused[i].Score += 1 / float64(fusionOffset+rank+1)
		}
	}
	slices.SortFunc(fused, v.compare)
	return fused
}
