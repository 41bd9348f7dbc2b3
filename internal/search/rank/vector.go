package rank

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/search/filter"
	"github.com/sealdex/sealdex/internal/search/indexer"
	"github.com/sealdex/sealdex/internal/search/vector"
	"github.com/sealdex/sealdex/postings"
)

// vectorRanking is the ranking by cosine.
type vectorRanking struct {
	target   *target
	eligible eligibility
	// holder has the embeddings. If it is a second index, it only gives them to the records of the
	// first that have the same IDs: the times and records are all the first's.
	holder *Source
	// needed are the documents, in each of the holder's parts, that belong to eligible records.
	needed []*postings.Set // nil for all

	parts []vector.Part
	rows  []rowsOf // for each of parts
}

// rowsOf says which of the holder's documents the rows of a matrix are.
type rowsOf struct {
	part int
	docs []uint32
}

func (t *target) newVectorRanking(eligible eligibility) (*vectorRanking, error) {
	v := &vectorRanking{target: t, eligible: eligible, holder: t.source, needed: eligible.sets()}
	if second := t.source.Vectors; second != nil {
		v.holder, v.needed = second, second.embeddingsOf(t.source, eligible)
		for i := range second.View.unreadable {
			u := &second.View.unreadable[i]
			if _, ok := v.find(u.ID); ok && filter.Filter(second.Filter).SurelyAdmits(u) {
				t.unchecked = append(t.unchecked, u.ID)
			}
		}
	}
	if err := v.checkLengths(); err != nil {
		return nil, err
	}
	model, dimensions := t.q.Model, len(t.q.Vector)
	for part, p := range v.holder.View.parts {
		if v.neededOf(part, p.Segment.Tag(indexer.VectorTag(model), strconv.Itoa(dimensions))).Count() == 0 {
			continue
		}
		blocks, err := v.holder.Embeddings(t.ctx, p.Segment, model, dimensions)
		if err != nil {
			return nil, err
		}
		for _, block := range blocks {
			scanned := vector.Part{Matrix: block.Matrix}
			if needed := v.needed[part]; needed != nil {
				scanned.Eligible = func(row int) bool { return needed.Contains(block.Docs[row]) }
			}
			v.parts, v.rows = append(v.parts, scanned), append(v.rows, rowsOf{part, block.Docs})
		}
	}
	return v, nil
}

// recordOf returns the record that a needed document is the embedding of.
func (v *vectorRanking) recordOf(part int, doc uint32) ref {
	d := ref{Part: uint32(part), Doc: doc}
	if v.holder != v.target.source {
		d, _ = v.find(v.holder.View.id(d))
	}
	return d
}

func (v *vectorRanking) find(id string) (ref, bool) {
	for part, p := range v.target.view.parts {
		if doc, ok := p.Segment.Find(id); ok && v.eligible[part].has(doc) {
			return ref{Part: uint32(part), Doc: doc}, true
		}
	}
	return ref{}, false
}

func (v *vectorRanking) neededOf(part int, docs postings.List) *postings.Set {
	set := postings.NewSet(v.holder.View.parts[part].Segment.Len())
	docs.AddTo(set)
	set.And(cmp.Or(v.needed[part], set))
	return set
}

// checkLengths refuses a query whose vector is not of the model's length, and reports as corrupt
// the records whose vectors are not. Only a tracked table can hold two lengths. Where none is
// declared, the commoner among the records that the reader may see is the model's.
func (v *vectorRanking) checkLengths() error {
	t, length := v.target, strconv.Itoa(len(v.target.q.Vector))
	wrong := func(want string) error {
		return base.Errorf(base.ErrInvalid,
			"the query's vector has %s dimensions and model %q has %s; embed the query with that model", length, t.q.Model, want)
	}
	declared, isDeclared := v.holder.Ranker.corpus.Dimensions[t.q.Model]
	if isDeclared && declared != len(t.q.Vector) {
		return wrong(strconv.Itoa(declared))
	}
	strays := v.recordsByLength(func(value string) bool { return value != length })
	if len(strays) == 0 {
		return nil
	}
	for _, docs := range strays {
		t.unchecked = append(t.unchecked, t.view.ids(docs)...)
	}
	if isDeclared {
		return nil
	}
	all, commonest, most := v.recordsByLength(func(string) bool { return true }), length, 0
	for _, value := range append([]string{length}, slices.Sorted(maps.Keys(strays))...) {
		if err := t.check(all[value]); err != nil {
			return err
		}
		if n := len(slices.DeleteFunc(all[value], func(d ref) bool { return !t.allows(d) })); n > most {
			commonest, most = value, n
		}
	}
	if commonest != length {
		return wrong(commonest)
	}
	return nil
}

// recordsByLength returns the eligible records that the model embedded at the wanted lengths.
func (v *vectorRanking) recordsByLength(wanted func(string) bool) map[string][]ref {
	records := map[string][]ref{}
	for part, p := range v.holder.View.parts {
		for length, docs := range p.Segment.TagValues(indexer.VectorTag(v.target.q.Model)) {
			if !wanted(length) {
				continue
			}
			for doc := range v.neededOf(part, docs).All() {
				records[length] = append(records[length], v.recordOf(part, doc))
			}
		}
	}
	return records
}

func (v *vectorRanking) top(k int, after *position) ([]hit, error) {
	// The scan cannot start at a position, so a later page goes deeper until it has passed it.
	t, depth := v.target, k
	if after != nil {
		depth = 4 * k
	}
	for ; ; depth *= 4 {
		depth = min(depth, v.eligible.count()+1)
		found, err := vector.TopK(t.ctx, t.q.Vector, depth, v.parts)
		if err != nil {
			return nil, err
		}
		hits := make([]hit, 0, len(found))
		for _, f := range found {
			if rows := v.rows[f.Part]; t.q.MinSimilarity == 0 || f.Score >= t.q.MinSimilarity {
				hits = append(hits, scored(v.recordOf(rows.part, rows.docs[f.Row]), f.Score))
			}
		}
		exhausted := len(hits) < depth
		slices.SortFunc(hits, t.view.compare)
		hits = t.view.following(hits, after)
		if len(hits) >= k || exhausted {
			return hits[:min(k, len(hits))], nil
		}
	}
}
