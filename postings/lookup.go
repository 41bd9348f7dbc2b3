package postings

import "sort"

// A lookup is what a term of a query comes to in one index.
type lookup struct {
	list    List     // that of a group is made for the occasion, and may lack ineligible documents
	members []member // the words that it stands for, in order

	// The documents that earn the bonus for its form are all of them, or else a range of the holders.
	alwaysWritten          bool
	firstHolder, endHolder uint32
}

func (l *lookup) has(word uint32) bool {
	if len(l.members) == 1 {
		return l.members[0].has(word)
	}
	after := sort.Search(len(l.members), func(i int) bool { return l.members[i].firstWord > word })
	return after > 0 && l.members[after-1].has(word)
}

// resolve looks a term up. It appends the members to an empty slice.
func (s *Scope) resolve(t *Term, members []member) (l lookup) {
	x := s.index
	if s.count == 0 {
		return l
	}
	var e entry
	if !t.isGroup() {
		if term, ok := x.find(t.Text); ok {
			e.read(x.record(term))
			var word uint32
			word, l.firstHolder, l.endHolder = e.find(t.Written)
			l.list, l.alwaysWritten = x.list(term), word != 0 && !e.mixed()
		}
		if e.words > 0 {
			l.members = append(members, e.member)
		}
		return l
	}
	return s.resolveGroup(t, members)
}

func (l *lookup) isWritten(x *Index, doc uint32) bool {
	if l.alwaysWritten {
		return true
	}
	i := x.holders.search(l.firstHolder, l.endHolder, doc)
	return i < l.endHolder && x.holders.at(i) == doc
}
