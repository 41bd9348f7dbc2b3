package postings

import "slices"

// A ranking takes documents whose terms have been added up, and finds the best k.
//
// The bonuses for forms and for proximity need a look at a document's positions, which costs far
// more than scoring it. So a document that may earn them waits, counted at the score that it is
// sure of. At the end, only those whose bounds still reach the threshold are looked at.
type ranking struct {
	*Scorer
	best    collector
	after   *Position
	waiting []unconfirmed
	scratch scratch
}

// An unconfirmed document has from sure to sure+slack points, before any boost.
type unconfirmed struct {
	sure, slack points
	scope, doc  uint32
	boosted     bool
}

// scratch is the memory for reading the positions of one document.
type scratch struct {
	positions []uint32
	ends      []int // of each scoring term's
	touched   uint32
}

func (s *Scorer) unconfirmed(scope, doc uint32, a accumulator) unconfirmed {
	d := unconfirmed{slack: a.slack() * s.slackUnit, scope: scope, doc: doc}
	d.sure = max(a.bound()-d.slack, 1)
	if a.words() == s.allWords {
		d.sure += s.allBonus
	}
	d.boosted = int(scope) < len(s.query.Boosted) && s.query.Boosted[scope].Contains(doc)
	return d
}

func (s *Scorer) boostOf(d *unconfirmed, p points) points {
	if d.boosted {
		return points(float64(p) * s.boost)
	}
	return p
}

// confirm returns a document's exact points.
func (s *Scorer) confirm(d *unconfirmed, scratch *scratch) points {
	if d.slack == 0 {
		return s.boostOf(d, d.sure)
	}
	x, sum := s.scopes[d.scope].index, d.sure
	text := x.textOf(d.doc)
	positions, ends := scratch.positions[:0], append(scratch.ends[:0], 0)
	for i := range s.scoring {
		t := &s.scoring[i]
		l, first := s.lookup(int(d.scope), t.place), len(positions)
		if t.paired {
			positions = x.appendOccurrences(positions, l, text)
		}
		ends = append(ends, len(positions))
		if l.written == 0 || l.alwaysWritten {
			continue
		}
		written := slices.ContainsFunc(positions[first:], func(at uint32) bool { return x.cells.at(at) == l.written })
		if written || (!t.paired || !text.long || l.writtenIn.derived > 0) && x.hasWritten(l, text) {
			sum += t.formBonus
		}
	}
	for _, p := range s.pairs {
		lighter, heavier := positions[ends[p.lighter]:ends[p.lighter+1]], positions[ends[p.heavier]:ends[p.heavier+1]]
		if len(lighter) == 0 || len(heavier) == 0 {
			continue
		}
		if tf := closeness(lighter, heavier); tf > 0 {
			sum += s.contribution(p.weight, float64(tf)/closenessUnit, float64(x.runOf(d.doc).length))
		}
	}
	scratch.positions, scratch.ends = positions, ends
	return s.boostOf(d, min(sum, maxPoints))
}

func (r *ranking) begin(s *Scorer, k int, after *Position) {
	r.Scorer, r.after, r.waiting = s, after, r.waiting[:0]
	r.best.reset(s.scopes, k)
}

// least returns points, before any boost, that a document must have to enter the best k.
func (r *ranking) least() points {
	if r.boost == 1 {
		return r.best.threshold
	}
	return max(points(float64(r.best.threshold)/r.boost)-1, 0)
}

func (r *ranking) reaches(d *unconfirmed) bool {
	return r.boostOf(d, d.sure+d.slack) >= r.best.threshold
}

// offer takes a document that reaches the threshold. Call raise after some.
func (r *ranking) offer(d unconfirmed) {
	sure := r.boostOf(&d, d.sure)
	if r.after != nil && r.scoreOf(r.boostOf(&d, d.sure+d.slack)) >= r.after.Score {
		if r.scoreOf(sure) > r.after.Score {
			return
		}
		sure, d.slack = r.confirm(&d, &r.scratch), 0
		if !r.follows(&d, r.scoreOf(sure)) {
			return
		}
	}
	r.best.count(sure)
	if d.slack == 0 {
		r.best.kept = append(r.best.kept, candidate{sure, d.scope, d.doc})
	} else {
		r.waiting = append(r.waiting, d)
	}
}

func (r *ranking) follows(d *unconfirmed, score float64) bool {
	documents := r.scopes[d.scope].documents
	if score != r.after.Score || documents == nil {
		return score < r.after.Score
	}
	if time := documents.Time(d.doc); time != r.after.Time {
		return time < r.after.Time
	}
	r.best.idA = documents.AppendID(r.best.idA[:0], d.doc)
	return string(r.best.idA) > r.after.ID
}

// raise moves the threshold up, and keeps the documents in hand from growing without limit.
func (r *ranking) raise() {
	const spare = 4096 // documents that may gather beyond k before ties are settled
	r.best.raise()
	if k := r.best.k; len(r.best.kept)+len(r.waiting)-k > max(k, spare) {
		r.confirmWaiting()
		r.best.trim()
	}
}

// confirmWaiting looks first at those that are among the best k already. Their bonuses raise the
// threshold, which spares many of the others.
func (r *ranking) confirmWaiting() {
	waiting, leaders := r.waiting[:0], 0
	for _, d := range r.waiting {
		if !r.reaches(&d) {
			continue
		}
		waiting = append(waiting, d)
		if r.boostOf(&d, d.sure) >= r.best.threshold {
			waiting[leaders], waiting[len(waiting)-1] = d, waiting[leaders]
			leaders++
		}
	}
	// Reading the start of each short text first lets the cache misses overlap.
	for i := range waiting {
		x := r.scopes[waiting[i].scope].index
		if doc := waiting[i].doc; doc < x.firstLong {
			start, _ := x.extent(doc)
			r.scratch.touched += x.cells.at(start)
		}
	}
	for i := range waiting {
		if d := &waiting[i]; r.reaches(d) {
			exact := r.confirm(d, &r.scratch)
			r.best.recount(r.boostOf(d, d.sure), exact)
			r.best.kept = append(r.best.kept, candidate{exact, d.scope, d.doc})
			r.best.raise()
		}
	}
	r.waiting = r.waiting[:0]
}

// finish returns the hits, and lets go of the query.
func (r *ranking) finish() []Hit {
	r.best.raise()
	r.confirmWaiting()
	best := r.best.sorted()
	hits := make([]Hit, len(best))
	for i, c := range best {
		hits[i] = Hit{Score: r.scoreOf(c.points), Scope: c.scope, Doc: c.doc}
	}
	r.Scorer, r.after, r.best.scopes = nil, nil, nil
	return hits
}
