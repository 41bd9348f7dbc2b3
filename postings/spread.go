package postings

import "slices"

// gather finds the place of every posting that lends, and numbers the places that they reach.
func (t *threadSearch) gather(lenders []*Set) {
	t.postings, t.groups, t.stepped = t.postings[:0], t.groups[:0], t.stepped[:0]
	for term := range t.scoring {
		for scope := range t.scopes {
			t.gatherTerm(term, scope, lenders[scope])
		}
	}

	t.reached.reset(t.threads.Len() + Reach)
	lengths, irregular := t.threads.Lengths(), t.threads.Irregular()
	anyIrregular := irregular.Count() > 0
	for i := range t.postings {
		p := &t.postings[i]
		if p.place >= 2*Reach && int(p.place)+2*Reach < len(lengths) && (!anyIrregular || !irregular.AnyOf(p.place-2*Reach, 4*Reach+1)) {
			t.reached.addAround(p.place)
			continue
		}
		p.irregular, t.stepped = true, append(t.stepped, Neighbourhood{})
		n := &t.stepped[len(t.stepped)-1]
		t.threads.Neighbourhood(p.place, n)
		t.reached.add(p.place)
		for _, place := range n.Places {
			t.reached.add(place)
		}
	}

	slots := (t.reached.number() + slotGroup - 1) / slotGroup * slotGroup
	t.bounds, t.held = zeroed(t.bounds, slots), zeroed(t.held, slots)
	if len(t.tfs) < slots {
		t.tfs = make([]uint32, cap(t.bounds))
	}
}

func zeroed[T uint16 | uint32 | uint64](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}

func (t *threadSearch) gatherTerm(term, scope int, lenders *Set) {
	l, x := t.lookup(scope, t.scoring[term].place), t.scopes[scope].index
	mixed := t.formGain(&t.scoring[term], l) != 0 && !l.alwaysWritten
	if mixed {
		t.holding = zeroed(t.holding, x.n/64+1)
		for doc := range x.holders.values(l.firstHolder, l.endHolder) {
			if int(doc) < x.n {
				t.holding[doc/64] |= 1 << (doc % 64)
			}
		}
	}
	var always uint8
	if l.alwaysWritten {
		always = 1
	}
	places := t.threads.Places(scope)
	for c := l.list.cursor(); len(c.directory) > 0; {
		p, first := c.next(), len(t.postings)
		t.docs = p.appendDocs(t.docs[:0], lenders)
		t.postings = slices.Grow(t.postings, len(t.docs))[:first+len(t.docs)]
		// This loop is short, so that its cache misses overlap.
		postings := t.postings[first:]
		for i, doc := range t.docs {
			postings[i] = placedPosting{place: places[doc], written: always}
		}
		for i := 0; mixed && i < len(postings); i++ {
			doc := t.docs[i]
			postings[i].written = uint8(t.holding[doc/64] >> (doc % 64) & 1)
		}
		t.groups = append(t.groups, postingGroup{term: term, end: len(t.postings), tf: min(p.tf, maxLentTF)})
	}
}

// A lending is what each posting of a group may add to the five places around it, as fractions
// whose bottoms lack only the length. Single precision is quicker, and errs by less than the 2
// that is added to each bound.
type lending struct {
	tops, bottoms [2*Reach + 1]float32
	perWord       float32
}

func (l *lending) bound(i int, length float32) uint32 {
	return uint32(int32(l.tops[i]/(l.bottoms[i]+l.perWord*length))) + 2
}

// spread adds the bounds of each posting to the places that it reaches.
func (t *threadSearch) spread() {
	first, stepped, lengths := 0, t.stepped, t.threads.Lengths()
	for _, g := range t.groups {
		term, postings := &t.scoring[g.term], t.postings[first:g.end]
		l := lending{perWord: float32(t.perWord)}
		for i, share := range [...]float32{farShare, nearShare, ownShare, nearShare, farShare} {
			tf := share / ownShare * float32(g.tf)
			l.tops[i], l.bottoms[i] = float32(term.weight/(1<<placeShift))*tf, tf+float32(t.flat)
		}
		for batch := range slices.Chunk(postings, batchPositions) {
			t.touched += t.findSlots(batch, lengths)
			for _, p := range batch {
				if p.irregular {
					t.spreadBySteps(&stepped[0], &l)
					stepped = stepped[1:]
					continue
				}
				bounds, lengths := (*[5]uint32)(t.bounds[p.slot-Reach:]), (*[5]uint16)(lengths[p.place-Reach:])
				bounds[0] += l.bound(0, float32(lengths[0]))
				bounds[1] += l.bound(1, float32(lengths[1]))
				bounds[2] += l.bound(2, float32(lengths[2]))
				bounds[3] += l.bound(3, float32(lengths[3]))
				bounds[4] += l.bound(4, float32(lengths[4]))
			}
		}
		if term.formBonus > 0 || term.paired || t.allBonus > 0 {
			t.addBonuses(postings, term, g.tf)
		}
		first = g.end
	}
}

// findSlots also reads what spreading will need, in a loop so short that the cache misses overlap.
func (t *threadSearch) findSlots(postings []placedPosting, lengths []uint16) (touched uint32) {
	for i := range postings {
		postings[i].slot = t.reached.slot(postings[i].place)
	}
	for _, p := range postings {
		touched += uint32(lengths[min(int(p.place), len(lengths)-1)]) + t.bounds[p.slot]
	}
	return touched
}

func (t *threadSearch) spreadBySteps(n *Neighbourhood, l *lending) {
	for i, place := range n.Places {
		if place == 0 {
			continue
		}
		// Each has at least its share of the lengths that are known here.
		known := ownShare * uint64(n.Lengths[i])
		if i == Reach {
			known = lent(n.Lengths[0], n.Lengths[1], n.Lengths[2], n.Lengths[3], n.Lengths[4])
		}
		t.bounds[t.reached.slot(place)] += l.bound(i, float32(known/allShares))
	}
}

// addBonuses adds what a place may earn by its own words alone.
func (t *threadSearch) addBonuses(postings []placedPosting, term *scoringTerm, tf uint32) {
	form, completion := placeBound(term.formBonus), placeBound(t.allBonus)
	pairs := placeBound(t.pairGain(term, t.contribution(term.weight, pairTF(tf), 0)).bound())
	for _, p := range postings {
		before, bonus := t.held[p.slot], form*uint32(p.written)
		if before != 0 {
			bonus += pairs
		}
		if uint8(before) != t.allWords && uint8(before)|term.words == t.allWords {
			bonus += completion
		}
		t.bounds[p.slot] += bonus
		t.held[p.slot] = before | hasTerm | uint16(term.words)
	}
}
