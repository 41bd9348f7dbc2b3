package postings

// Documents tells what settles a tie between equal scores: the greater time wins, and then the
// smaller ID. An index must number its documents of equal length in that same order.
type Documents interface {
	Time(doc uint32) int64
	AppendID(b []byte, doc uint32) []byte
}

// Scope is the documents of one index that a search may consider, with their statistics.
// It is immutable and may be shared.
type Scope struct {
	index       *Index
	documents   Documents
	eligible    *Set // nil when all are
	count       int
	totalLength uint64
}

// Scope returns the scope of the eligible documents, which are all of them when eligible is nil.
// The set must not change afterwards. With nil documents, ties go to the earlier scope and then
// to the smaller number.
func (x *Index) Scope(eligible *Set, documents Documents) *Scope {
	s := &Scope{index: x, documents: documents, count: x.n, totalLength: x.totalLength}
	eligible = eligible.resized(x.n)
	if eligible == nil || eligible.count == x.n {
		return s
	}
	s.eligible, s.count, s.totalLength = eligible, eligible.count, 0
	var first uint32
	for _, run := range x.runs {
		s.totalLength += uint64(run.length) * uint64(eligible.countRange(first, run.end))
		first = run.end
	}
	return s
}

// Count returns the number of eligible documents.
func (s *Scope) Count() int { return s.count }

func (s *Scope) contains(doc uint32) bool {
	return doc < uint32(s.index.n) && (s.eligible == nil || s.eligible.Contains(doc))
}
