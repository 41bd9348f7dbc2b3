package rank

import (
	"context"
	"slices"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/thread"
	"github.com/sealdex/sealdex/internal/search/vector"
	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

// A role is why a record is opened.
type role bool

const (
	asHit       role = true
	asNeighbour role = false
)

// judgeEdited decides about records that are no longer the versions which were indexed, and that
// the filter still admits. A reply that is being streamed is never that version, however often a
// search starts again, so the one that was fetched takes its place if it deserves to. The others
// are set to nil. edited has their places in docs and records.
func (t *target) judgeEdited(docs []ref, records []*search.Record, edited []int, as role) error {
	if len(edited) == 0 {
		return nil
	}
	ids := make([]string, len(edited))
	for n, i := range edited {
		ids[n] = records[i].ID
	}
	// Check's verdicts came before these versions, and the edit may be what made a record private.
	verdicts, err := t.ask(ids)
	if err != nil {
		return err
	}
	var matched []*postings.Set
	if as == asHit {
		matched, err = t.matches()
		if err != nil {
			return err
		}
	}
	for n, i := range edited {
		d, keep := docs[i], verdicts[n]
		switch {
		case !keep:
		case as == asHit && thread.Eligible(matched).Has(d):
			keep, err = t.stillMatches(records[i])
			if err != nil {
				return err
			}
		default: // it is here for its place in a thread
			keep = t.inSameThread(d, records[i])
		}
		if !keep {
			records[i] = nil
		}
	}
	return nil
}

// stillMatches asks the query of an index that holds only the record.
func (t *target) stillMatches(rec *search.Record) (bool, error) {
	builder := t.source.Ranker.NewBuilder()
	builder.Add(*rec)
	seg, err := builder.Build()
	if err != nil {
		return false, err
	}
	alone := Source{Ranker: t.source.Ranker, View: NewView([]segment.Part{{Segment: seg}}, nil), Vectors: t.source.Vectors}
	alone.Embeddings = func(context.Context, *segment.Segment, string, int) ([]vector.Rows, error) {
		matrix := vector.NewMatrix(len(rec.Vector), 1)
		return []vector.Rows{{Matrix: matrix, Docs: []uint32{0}}}, matrix.Append(rec.Vector)
	}
	q := t.q
	q.Check, q.Facets, q.Period = nil, nil, 0
	counts, err := CountMatches(t.ctx, q, &alone)
	return counts.Total > 0, err
}

func (t *target) inSameThread(d ref, rec *search.Record) bool {
	tag := t.source.Ranker.corpus.Thread
	was, threaded := t.source.Ranker.column(t.view.parts[d.Part].Segment, tag).least(d.Doc)
	return !threaded || len(rec.Tags[tag]) > 0 && slices.Min(rec.Tags[tag]) == was
}
