package thread

import (
	"slices"

	"github.com/sealdex/sealdex/postings"
)

// threads is an overlay as one reader sees it.
type threads struct {
	*Overlay
	eligible  Eligible
	irregular *postings.Set // the places of the order that are ineligible or spliced
	passable  *postings.Set // those that are only ineligible, which a step passes without a look
}

// Threads returns the threads of the eligible documents, for [postings.Query]. The sets must not change afterwards.
func (o *Overlay) Threads(eligible Eligible) postings.Threads {
	hidden := o.early.hidden(eligible[:len(o.early.segments)])
	t := &threads{Overlay: o, eligible: eligible, irregular: hidden, passable: hidden}
	if hidden == nil {
		t.irregular = o.spliced
	} else if o.spliced.Count() > 0 {
		t.irregular, t.passable = hidden.Clone(), hidden.Clone()
		t.irregular.Or(o.spliced)
		t.passable.AndNot(o.spliced)
	}
	return t
}

func (t *threads) Len() int                 { return t.places() }
func (t *threads) Irregular() *postings.Set { return t.irregular }
func (t *threads) Lengths() []uint16        { return t.early.lentLengths }

func (t *threads) Places(part int) []uint32 {
	places, first := t.early.places, t.firsts[part]
	if part >= len(t.early.segments) {
		places, first = t.latePlaces, first-uint32(t.early.total)
	}
	return places[first:][:t.segments[part].Len()]
}

func (t *threads) Touch(places []uint32) (sum uint32) {
	for _, place := range places {
		if int(place) < len(t.early.numbers) {
			sum += t.early.numbers[place] + t.early.lengths[place]
		}
	}
	return sum
}

func (t *threads) Neighbourhood(place uint32, n *postings.Neighbourhood) bool {
	numbers, at := t.early.numbers, int(place)
	if at >= t.places() || at < len(numbers) && numbers[at] == gap {
		return false
	}
	d := t.At(at)
	if !t.eligible.Has(d) {
		return false
	}
	n.Scope, n.Doc = d.Part, d.Doc
	if at < len(numbers) && (t.irregular == nil || !t.irregular.AnyOf(max(place, postings.Reach)-postings.Reach, 2*postings.Reach+1)) {
		t.early.neighbourhood(at, n)
		return true
	}
	own := t.length(at)
	n.Places[postings.Reach], n.Lengths[postings.Reach] = place, own
	for _, direction := range [...]int{Earlier, Later} {
		next := at
		for i := postings.Reach + direction; i >= 0 && i < len(n.Places); i += direction {
			next = t.step(next, direction)
			n.Places[i], n.Lengths[i] = uint32(next), own
			if next != 0 {
				n.Lengths[i] = t.length(next)
			}
		}
	}
	return true
}

func (t *threads) length(place int) uint32 {
	if place < len(t.early.lengths) {
		return t.early.lengths[place]
	}
	d := t.At(place)
	return uint32(t.segments[d.Part].Length(d.Doc))
}

// step is [Overlay.Step], but passes ineligible documents 64 at a time.
func (t *threads) step(place, direction int) int {
	for place != 0 {
		place = t.beside(place, direction)
		if t.passable.Contains(uint32(place)) {
			place = t.passable.Skip(place, direction) - direction
		} else if place != 0 && t.eligible.Has(t.At(place)) {
			break
		}
	}
	return place
}

// neighbourhood fills in the places and lengths of a document whose neighbours are beside it.
func (o *order) neighbourhood(place int, n *postings.Neighbourhood) {
	own := o.lengths[place]
	n.Places, n.Lengths = [...]uint32{0, 0, uint32(place), 0, 0}, [...]uint32{own, own, own, own, own}
	for i := 1; i <= postings.Reach && o.numbers[place-i] != gap; i++ {
		n.Places[postings.Reach-i], n.Lengths[postings.Reach-i] = uint32(place-i), o.lengths[place-i]
	}
	for i := 1; i <= postings.Reach && o.numbers[place+i] != gap; i++ {
		n.Places[postings.Reach+i], n.Lengths[postings.Reach+i] = uint32(place+i), o.lengths[place+i]
	}
}

// A hiding is the places of an order that are outside some eligible sets.
type hiding struct {
	eligible Eligible
	places   *postings.Set
}

// keptHidings is how many an order keeps. Each takes time in proportion to the smaller of what a
// filter admits and what it does not, and a prepared filter gives the same sets again.
const keptHidings = 8

// hidden returns the places of the ineligible documents, or nil if no part has a set.
func (o *order) hidden(eligible Eligible) *postings.Set {
	if !slices.ContainsFunc(eligible, func(set *postings.Set) bool { return set != nil }) {
		return nil
	}
	var kept []hiding
	if p := o.hidings.Load(); p != nil {
		kept = *p
	}
	if i := slices.IndexFunc(kept, func(h hiding) bool { return slices.Equal(h.eligible, eligible) }); i >= 0 {
		return kept[i].places
	}
	places := o.hide(eligible)
	o.hidings.Store(new(append([]hiding{{slices.Clone(eligible), places}}, kept[:min(len(kept), keptHidings-1)]...)))
	return places
}

func (o *order) hide(eligible Eligible) *postings.Set {
	admitted := 0
	for part, set := range eligible {
		if set == nil {
			admitted += o.segments[part].Len()
		}
		admitted += set.Count()
	}
	few, places := admitted+len(o.gaps) < o.total-admitted, postings.NewSet(len(o.numbers))
	for part, set := range eligible {
		docs := postings.NewSet(o.segments[part].Len())
		docs.Or(set)
		if (set == nil) == few {
			docs.Not()
		}
		for doc := range docs.All() {
			places.Add(o.places[o.firsts[part]+doc])
		}
	}
	if few {
		for _, place := range o.gaps {
			places.Add(place)
		}
		places.Not()
	}
	return places
}
