package segment_test

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/postings"
)

// An oracle answers a query as the comments of package postings define it, by reading the words of
// every document. It has no index, and shares no code with one.
type oracle struct {
	docs     []document // the eligible ones
	q        postings.Query
	threaded bool
	listed   func(*document) bool // stands for every In
	boosted  func(*document) bool
}

func standsFor(term *postings.Term, f *field, t token) bool {
	switch {
	case term.Field != "" && term.Field != f.Name:
		return false
	case term.Forms != nil:
		return t.Written != "" && slices.Contains(term.Forms, t)
	case term.FormPrefix:
		return t.Written != "" && strings.HasPrefix(t.Written, term.Text)
	}
	return t.Term == term.Text
}

func (o *oracle) frequency(d *document, term int) (tf float64) {
	for _, f := range d.Fields {
		for _, t := range slices.Concat(f.Words, f.Derived) {
			if standsFor(&o.q.Terms[term], &f, t) {
				tf += float64(max(f.Weight, 1))
			}
		}
	}
	return tf
}

func (o *oracle) hasPhrase(d *document, words []postings.Condition) bool {
	for _, f := range d.Fields {
		for start := 0; start+len(words) <= len(f.Words); start++ {
			matched := 0
			for i, word := range words {
				if standsFor(&o.q.Terms[word.Term], &f, f.Words[start+i]) {
					matched++
				}
			}
			if matched == len(words) {
				return true
			}
		}
	}
	return false
}

func (o *oracle) satisfies(d *document, c *postings.Condition) bool {
	if c == nil {
		return true
	}
	holding := 0
	for _, operand := range c.Of {
		if o.satisfies(d, &operand) {
			holding++
		}
	}
	switch c.Op {
	case postings.Has:
		return o.frequency(d, c.Term) > 0
	case postings.All:
		return holding == len(c.Of)
	case postings.Any:
		return holding > 0
	case postings.Not:
		return holding == 0
	case postings.Phrase:
		return o.hasPhrase(d, c.Of)
	}
	return o.listed(d)
}

func (o *oracle) matches(d *document) bool {
	if o.q.Where != nil {
		return o.satisfies(d, o.q.Where)
	}
	for i, term := range o.q.Terms {
		if term.Weight > 0 && o.frequency(d, i) > 0 {
			return true
		}
	}
	return false
}

func (o *oracle) hasWritten(d *document, term *postings.Term) bool {
	if term.Written == "" || term.Field != "" || term.FormPrefix || term.Forms != nil {
		return false
	}
	return slices.ContainsFunc(d.Fields, func(f field) bool {
		return slices.Contains(slices.Concat(f.Words, f.Derived), token{Term: term.Text, Written: term.Written})
	})
}

func (o *oracle) closeness(d *document, lighter, heavier *postings.Term) (sum float64) {
	for _, f := range d.Fields {
		for i, word := range f.Words {
			if !standsFor(lighter, &f, word) {
				continue
			}
			best := 0.0
			for j := max(i-5, 0); j <= i+5 && j < len(f.Words); j++ {
				if j != i && standsFor(heavier, &f, f.Words[j]) {
					best = max(best, 1/float64((i-j)*(i-j)))
				}
			}
			sum += best
		}
	}
	return sum
}

// neighbour returns the message so many steps away in d's thread, or nil.
func (o *oracle) neighbour(d *document, steps int) *document {
	if !o.threaded || len(d.Tags["room"]) == 0 {
		return nil
	}
	var thread []*document
	for i := range o.docs {
		if slices.Equal(o.docs[i].Tags["room"], d.Tags["room"]) {
			thread = append(thread, &o.docs[i])
		}
	}
	slices.SortFunc(thread, func(a, b *document) int { return cmp.Or(cmp.Compare(a.Time, b.Time), strings.Compare(a.ID, b.ID)) })
	if at := slices.Index(thread, d) + steps; at >= 0 && at < len(thread) {
		return thread[at]
	}
	return nil
}

// scores returns the score of each document that has one, by ID.
func (o *oracle) scores() map[string]float64 {
	q, n := o.q, float64(len(o.docs))
	k1, b, total := cmp.Or(q.K1, 1.2), cmp.Or(q.B, 0.75), 0.0
	for _, d := range o.docs {
		total += float64(d.length())
	}
	average := total / n
	if q.NoStatistics || total == 0 {
		average = 32
	}
	saturated := func(tf, length float64) float64 { return tf * (k1 + 1) / (tf + k1*(1-b+b*length/average)) }

	weights, most := make([]float64, len(q.Terms)), 0.0 // times IDF
	var allWords uint8
	for i, term := range q.Terms {
		df := 0.0
		for _, d := range o.docs {
			df += min(o.frequency(&d, i), 1)
		}
		if q.NoStatistics {
			weights[i] = term.Weight
		} else if df > 0 {
			weights[i] = term.Weight * math.Log(1+(n-df+0.5)/(df+0.5))
		}
		if weights[i] > 0 {
			allWords |= term.Words
		}
		most += weights[i] * (k1 + 1)
		if term.Written != "" {
			most += weights[i] * q.FormBonus
		}
	}
	var pairs []postings.Pair // the heavier first
	for _, p := range q.Pairs {
		if weights[p.A] < weights[p.B] || weights[p.A] == weights[p.B] && p.A > p.B {
			p.A, p.B = p.B, p.A
		}
		if p.A != p.B && weights[p.B] > 0 && q.Terms[p.A].Field == "" && q.Terms[p.B].Field == "" {
			pairs = append(pairs, p)
			most += q.Proximity * weights[p.B] * (k1 + 1)
		}
	}

	scores := map[string]float64{}
	for i := range o.docs {
		d := &o.docs[i]
		own := o.satisfies(d, q.Where)
		if !o.matches(d) && (q.Strict || !o.threaded) {
			continue
		}
		length, tfs := 0.0, make([]float64, len(q.Terms))
		for step, share := range []float64{0.15, 0.3, 1, 0.3, 0.15} {
			lender := d
			if step != 2 {
				lender = o.neighbour(d, step-2)
			}
			length += share / 1.9 * float64(cmp.Or(lender, d).length())
			if lender != nil && o.satisfies(lender, q.Where) {
				for term := range tfs {
					tfs[term] += share * o.frequency(lender, term)
				}
			}
		}
		var score float64
		var words uint8
		for term, weight := range weights {
			if weight > 0 && tfs[term] > 0 {
				score += weight * saturated(tfs[term], length)
			}
			if weight > 0 && own && o.frequency(d, term) > 0 {
				words |= q.Terms[term].Words
				if o.hasWritten(d, &q.Terms[term]) {
					score += weight * q.FormBonus
				}
			}
		}
		for _, p := range pairs {
			if tf := o.closeness(d, &q.Terms[p.B], &q.Terms[p.A]); own && tf > 0 {
				score += q.Proximity * weights[p.B] * saturated(tf, float64(d.length()))
			}
		}
		if words == allWords && allWords&(allWords-1) != 0 {
			score += q.AllBonus * most
		}
		if o.boosted(d) {
			score *= cmp.Or(q.Boost, 1)
		}
		if score > 0 {
			scores[d.ID] = score
		}
	}
	return scores
}
