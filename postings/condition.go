package postings

import "slices"

// Matching returns a new set of the eligible documents of one scope that satisfy the query's
// Where or, if it has none, that hold a term which has a weight.
func (s *Scorer) Matching(scope int) *Set { return s.Satisfying(scope, *s.where()) }

func (s *Scorer) where() *Condition {
	if s.query.Where != nil {
		return s.query.Where
	}
	some := &Condition{Op: Any}
	for i := range s.query.Terms {
		if s.query.Terms[i].Weight > 0 {
			some.Of = append(some.Of, Condition{Term: i})
		}
	}
	return some
}

// Having returns a new set of the eligible documents of one scope that hold the query's term at
// the given place.
func (s *Scorer) Having(scope, term int) *Set { return s.Satisfying(scope, Condition{Term: term}) }

// Satisfying returns a new set of the eligible documents of one scope that satisfy a condition.
func (s *Scorer) Satisfying(scope int, c Condition) *Set {
	if scope < 0 || scope >= len(s.scopes) {
		return NewSet(0)
	}
	return s.satisfying(scope, &c, s.scopes[scope].eligible)
}

func (s *Scorer) isTerm(c *Condition) bool {
	return c.Op == Has && c.Term >= 0 && c.Term < len(s.query.Terms)
}

// satisfying returns a new set of the documents that satisfy c, among some or, given nil, all.
func (s *Scorer) satisfying(scope int, c *Condition, among *Set) *Set {
	if c.Op == All && len(c.Of) > 0 {
		// Phrases go last, when the fewest documents are left to read.
		for _, phrases := range [...]bool{false, true} {
			for i := range c.Of {
				if (c.Of[i].Op == Phrase) == phrases {
					among = s.satisfying(scope, &c.Of[i], among)
				}
			}
		}
		return among
	}
	set := NewSet(s.scopes[scope].index.n)
	if among != nil && among.count == 0 {
		return set
	}
	s.addSatisfying(set, scope, c, among)
	if among != nil {
		set.And(among)
	}
	return set
}

// addSatisfying adds the documents that satisfy c. It may be wrong about those not among some.
func (s *Scorer) addSatisfying(set *Set, scope int, c *Condition, among *Set) {
	switch {
	case s.isTerm(c):
		s.lookup(scope, c.Term).list.AddTo(set)
	case c.Op == In && scope < len(c.Sets):
		set.Or(c.Sets[scope])
	case c.Op == All && len(c.Of) == 0:
		set.AddRange(0, uint32(set.n))
	case c.Op == All:
		set.Or(s.satisfying(scope, c, among))
	case c.Op == Any:
		for i := range c.Of {
			s.addSatisfying(set, scope, &c.Of[i], among)
		}
	case c.Op == Not:
		none := s.satisfying(scope, &Condition{Op: Any, Of: c.Of}, among)
		none.Not()
		set.Or(none)
	case c.Op == Phrase:
		p, possible := s.phraseOf(scope, c)
		if !possible {
			return
		}
		p.addLong(set)
		if p.index.firstLong == 0 {
			return
		}
		var scratch scratch
		for doc := range s.satisfying(scope, &Condition{Op: All, Of: c.Of}, among).All() {
			if doc >= p.index.firstLong {
				break
			}
			if p.in(doc, &scratch) {
				set.Add(doc)
			}
		}
	}
}

// admits reports whether a document satisfies the query's Where, if it has one.
func (s *Scorer) admits(scope int, doc uint32) bool {
	return s.query.Where == nil || s.holds(scope, doc, s.query.Where)
}

func (s *Scorer) holds(scope int, doc uint32, c *Condition) bool {
	holds := func(c Condition) bool { return s.holds(scope, doc, &c) }
	switch c.Op {
	case Has:
		return s.isTerm(c) && s.lookup(scope, c.Term).list.frequency(doc) > 0
	case All:
		return !slices.ContainsFunc(c.Of, func(c Condition) bool { return !holds(c) })
	case Any:
		return slices.ContainsFunc(c.Of, holds)
	case Not:
		return !slices.ContainsFunc(c.Of, holds)
	case Phrase:
		p, possible := s.phraseOf(scope, c)
		return possible && holds(Condition{Op: All, Of: c.Of}) && p.in(doc, new(scratch))
	}
	return c.Op == In && scope < len(c.Sets) && c.Sets[scope].Contains(doc)
}
