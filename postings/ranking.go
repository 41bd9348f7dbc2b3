package postings

// A ranking takes documents whose terms have been added up, and finds the best k.
//
// The bonus for proximity needs a look at a document's positions, which costs far
// more than scoring it. So a document that may earn it waits, counted at the score that it is
// sure of. At the end, only those whose bounds still reach the threshold are looked at.
type ranking struct {
	*Scorer
	best    collector
	after   *Position
	waiting []unconfirmed
	scratch scratch
	sieve   sieve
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
	ends      []int    // of each scoring term's
	hints     []uint32 // likewise
}

// sure returns the points that a document has without proximity or boost.
func (s *Scorer) sure(a accumulator) points {
	sure := max(a.bound()-a.slack()*s.slackUnit, 1)
	if a.words() == s.allWords {
		sure += s.allBonus
	}
	return sure
}

func (s *Scorer) unconfirmed(scope, doc uint32, a accumulator) unconfirmed {
	d := unconfirmed{sure: s.sure(a), slack: a.slack() * s.slackUnit, scope: scope, doc: doc}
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
	if text.fitsWord() && len(s.scoring) <= wordBits {
		return s.boostOf(d, min(sum+s.pairPointsIn(d, text), maxPoints))
	}
	if len(scratch.hints) < len(s.scoring) {
		scratch.hints, scratch.ends = make([]uint32, len(s.scoring)), make([]int, len(s.scoring)+1)
	}
	positions, ends := scratch.positions[:0], scratch.ends
	for i := range s.scoring {
		if t := &s.scoring[i]; t.paired {
			positions = x.appendOccurrences(positions, s.lookup(int(d.scope), t.place), text, &scratch.hints[i])
		}
		ends[i+1] = len(positions)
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
	scratch.positions = positions
	return s.boostOf(d, min(sum, maxPoints))
}

// pairPointsIn returns what the pairs earn in a text that fits a word.
func (s *Scorer) pairPointsIn(d *unconfirmed, t text) (sum points) {
	x := s.scopes[d.scope].index
	var places [wordBits]uint64
	for i := 0; i < len(s.scoring); i += 2 {
		j := min(i+1, len(s.scoring)-1)
		places[i], places[j] = x.placesOf(s.lookup(int(d.scope), s.scoring[i].place), s.lookup(int(d.scope), s.scoring[j].place), t)
	}
	for _, p := range s.pairs {
		if tf := closenessOfPlaces(places[p.lighter], places[p.heavier]); tf > 0 {
			sum += s.contribution(p.weight, float64(tf)/closenessUnit, float64(x.runOf(d.doc).length))
		}
	}
	return sum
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

// offerSum is offer, with a short way for a document whose score is known and that is on this page.
func (r *ranking) offerSum(scope, doc uint32, sum accumulator) {
	if sum.slack() > 0 || r.after != nil || r.boost != 1 {
		r.offer(r.unconfirmed(scope, doc, sum))
		return
	}
	sure := r.sure(sum)
	r.best.count(sure)
	r.best.kept = append(r.best.kept, candidate{sure, scope, doc})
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
		r.scopes[d.scope].index.prefetchExtent(d.doc)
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
	waiting := r.waiting[:0]
	for _, d := range r.waiting {
		if r.reaches(&d) {
			waiting = append(waiting, d)
		}
	}
	for i := range waiting {
		r.scopes[waiting[i].scope].index.prefetchText(waiting[i].doc)
	}
	for _, least := range [...]points{r.best.threshold, 0} {
		for i := range waiting {
			if d := &waiting[i]; d.slack > 0 && r.boostOf(d, d.sure) >= least && r.reaches(d) {
				exact := r.confirm(d, &r.scratch)
				r.best.recount(r.boostOf(d, d.sure), exact)
				r.best.kept, d.slack = append(r.best.kept, candidate{exact, d.scope, d.doc}), 0
				r.best.raise()
			}
		}
	}
	r.waiting = r.waiting[:0]
}

// touchedAtOnce is about how many cache misses a processor can have under way.
const touchedAtOnce = 32

// finish returns the hits, and lets go of the query.
func (r *ranking) finish() []Hit {
	r.best.raise()
	r.confirmWaiting()
	best := r.best.sorted()
	hits := make([]Hit, len(best))
	for i, c := range best {
		hits[i] = Hit{Score: r.scoreOf(c.points), Scope: c.scope, Doc: c.doc}
	}
	r.Scorer, r.after, r.best.scopes, r.sieve.of = nil, nil, nil, nil
	return hits
}
