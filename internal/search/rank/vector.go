package rank

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/search/indexer"
	"github.com/sealdex/sealdex/internal/search/vector"
	"github.com/sealdex/sealdex/postings"
)

// vectorRanking is the ranking by cosine.
type vectorRanking struct {
	ctx      context.Context
	view     *View
	eligible eligibility
	query    []float32
	// holder has the embeddings. If it is a second index, it only lends them to the records of the
	// first that have the same IDs: the filter, times and records are all the first's.
	holder *Source
	// needed are the documents, in each of the holder's parts, that belong to eligible records.
	needed []*postings.Set // nil for all

	parts []vector.Part
	rows  []rowsOf // for each of parts
}

// A space is the vectors that can be compared with each other.
type space struct {
	model      string
	dimensions int
}

// rowsOf says which of the holder's documents the rows of a matrix are.
type rowsOf struct {
	part int
	docs []uint32
}

func (r *run) newVectorRanking(eligible eligibility) (*vectorRanking, error) {
	n := &vectorRanking{ctx: r.ctx, view: r.view, eligible: eligible, query: r.q.Vector, holder: r.source}
	if r.vectors == nil {
		n.needed = eligible.sets()
	} else {
		n.holder, n.needed = r.vectors, r.vectors.embeddingsOf(r.source, eligible)
		for _, u := range r.vectors.View.unreadable {
			if _, ok := n.find(u.ID); ok {
				r.unchecked = append(r.unchecked, u.ID)
			}
		}
	}
	sp := space{r.q.Model, len(r.q.Vector)}
	strays, err := n.strays(sp)
	if err != nil {
		return nil, err
	}
	r.unchecked = append(r.unchecked, strays...)

	for part, p := range n.holder.View.parts {
		if n.neededOf(part, p.Segment.Tag(indexer.VectorTag(sp.model), strconv.Itoa(sp.dimensions))).Count() == 0 {
			continue
		}
		blocks, err := n.holder.Embeddings(r.ctx, p.Segment, sp.model, sp.dimensions)
		if err != nil {
			return nil, err
		}
		for _, block := range blocks {
			n.add(part, block)
		}
	}
	return n, nil
}

func (n *vectorRanking) add(part int, block vector.Rows) {
	scanned := vector.Part{Matrix: block.Matrix}
	if n.needed[part] != nil {
		scanned.Eligible = func(row int) bool { return n.needs(part, block.Docs[row]) }
	}
	n.parts, n.rows = append(n.parts, scanned), append(n.rows, rowsOf{part, block.Docs})
}

// owner returns the record that a needed document is the embedding of.
func (n *vectorRanking) owner(part int, doc uint32) ref {
	d := ref{Part: uint32(part), Doc: doc}
	if n.holder.View != n.view {
		d, _ = n.find(n.holder.View.id(d))
	}
	return d
}

func (n *vectorRanking) find(id string) (ref, bool) {
	for part, p := range n.view.parts {
		if doc, ok := p.Segment.Find(id); ok && n.eligible[part].has(doc) {
			return ref{Part: uint32(part), Doc: doc}, true
		}
	}
	return ref{}, false
}

func (n *vectorRanking) needs(part int, doc uint32) bool {
	return n.needed[part] == nil || n.needed[part].Contains(doc)
}

func (n *vectorRanking) neededOf(part int, docs postings.List) *postings.Set {
	both := postings.NewSet(n.holder.View.parts[part].Segment.Len())
	docs.AddTo(both)
	both.And(cmp.Or(n.needed[part], both))
	return both
}

// strays returns the eligible records that the model embedded at another length than the query's.
// Only a tracked table can hold both. Where no length is declared, the commoner is the model's.
func (n *vectorRanking) strays(sp space) ([]string, error) {
	wrong := func(want string) error {
		return base.Errorf(base.ErrInvalid,
			"the query's vector has %d dimensions and model %q has %s; embed the query with that model",
			sp.dimensions, sp.model, want)
	}
	declared, isDeclared := n.holder.Ranker.corpus.Dimensions[sp.model]
	if isDeclared && declared != sp.dimensions {
		return nil, wrong(strconv.Itoa(declared))
	}

	length, counts := strconv.Itoa(sp.dimensions), map[string]int{}
	var ids []string
	for part, p := range n.holder.View.parts {
		for value, docs := range p.Segment.TagValues(indexer.VectorTag(sp.model)) {
			needed := n.neededOf(part, docs)
			counts[value] += needed.Count()
			if value != length {
				for doc := range needed.All() {
					ids = append(ids, p.Segment.ID(doc))
				}
			}
		}
	}
	commonest := length
	for value, records := range counts {
		if records > counts[commonest] {
			commonest = value
		}
	}
	if commonest != length && !isDeclared {
		return nil, wrong(commonest)
	}
	return ids, nil
}

func (n *vectorRanking) top(k int, after *position) ([]hit, error) {
	// The scan cannot start at a position, so a later page goes deeper until it has passed it.
	depth := k
	if after != nil {
		depth = 4 * k
	}
	for ; ; depth *= 4 {
		depth = min(depth, n.eligible.count()+1)
		found, err := vector.TopK(n.ctx, n.query, depth, n.parts)
		if err != nil {
			return nil, err
		}
		hits := make([]hit, len(found))
		for i, f := range found {
			rows := n.rows[f.Part]
			hits[i] = scored(n.owner(rows.part, rows.docs[f.Row]), f.Score)
		}
		slices.SortFunc(hits, n.view.compare)
		hits = n.view.following(hits, after)
		if len(hits) >= k || len(found) < depth {
			return hits[:min(k, len(hits))], nil
		}
	}
}
