package rank

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/sealdex/sealdex/postings"
)

// A cursor holds a score, and every score moves with any write, since that changes how rare each word
// is. The next page would then skip hits, or repeat them. So the cursor also holds the statistics of the
// first page, and each later one is scored by those. They tell of no record but the ones that the first
// page's scores told of.
//
// The indexes of one corpus share theirs. For each corpus, in the order of its first index, they are
// uvarints: the documents, the bits of the average length, the number of terms, and each term's frequency.

// appendStatistics appends nothing if the scores depend on none.
func (r *run) appendStatistics(b []byte) []byte {
	for i, t := range r.targets {
		s := t.plan.Statistics
		if s == nil && t.scorer != nil && !r.q.NoStatistics {
			s = new(t.scorer.ScoredBy())
		}
		if s == nil || r.firstOfCorpus(t) < i {
			continue
		}
		b = binary.AppendUvarint(b, uint64(s.Documents))
		b = binary.AppendUvarint(b, math.Float64bits(s.AverageLength))
		b = binary.AppendUvarint(b, uint64(len(s.Frequencies)))
		for _, frequency := range s.Frequencies {
			b = binary.AppendUvarint(b, uint64(frequency))
		}
	}
	return b
}

// restoreStatistics fails for the cursor of a replica that read the query otherwise, as in another language.
func (r *run) restoreStatistics(b []byte) error {
	whole := true
	next := func() uint64 {
		value, n := binary.Uvarint(b)
		b, whole = b[max(n, 0):], whole && n > 0
		return value
	}
	for i, t := range r.targets {
		if first := r.firstOfCorpus(t); first < i {
			t.plan.Statistics = r.targets[first].plan.Statistics
			continue
		}
		s := &postings.Statistics{Documents: int(next()), AverageLength: math.Float64frombits(next())}
		if next() != uint64(len(t.plan.Terms)) {
			return errBadCursor
		}
		for range t.plan.Terms {
			s.Frequencies = append(s.Frequencies, int(next()))
		}
		t.plan.Statistics = s
	}
	if !whole || len(b) > 0 {
		return errBadCursor
	}
	return nil
}

func (r *run) firstOfCorpus(t *target) int {
	return slices.IndexFunc(r.targets, func(other *target) bool { return other.source.Corpus == t.source.Corpus })
}
