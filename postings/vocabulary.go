package postings

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"slices"

	"github.com/sealdex/sealdex/internal/base/hashtable"
)

// A vocabulary numbers the words of a builder in order of arrival. Machine text has millions, so
// they lie end to end in one slice and cost the garbage collector nothing.
type vocabulary struct {
	text  []byte
	words []wordRef
	seed  maphash.Seed
	table hashtable.Table // has room for cap(words)
}

// A wordRef is a term at text[at:], and then its form.
type wordRef struct {
	at                 int
	termSize, formSize uint32
}

// sameAsTerm is the size of a form that is not stored, since it is its term.
const sameAsTerm = math.MaxUint32

func (v *vocabulary) word(number uint32) (term, form []byte) {
	w := v.words[number]
	rest := v.text[w.at:]
	if w.formSize == sameAsTerm {
		return rest[:w.termSize], rest[:w.termSize]
	}
	return rest[:w.termSize], rest[w.termSize:][:w.formSize]
}

func (v *vocabulary) number(term, form string) uint32 {
	if len(v.words) == cap(v.words) {
		v.grow()
	}
	hash := maphash.String(v.seed, term) + bits.RotateLeft64(maphash.String(v.seed, form), 1)
	number, known := v.table.Find(hash, func(number uint32) bool {
		t, f := v.word(number)
		return string(t) == term && string(f) == form
	})
	if known {
		return number
	}
	if size := len(term) + len(form); size > cap(v.text)-len(v.text) {
		v.text = slices.Grow(v.text, size+len(v.text)/2+256) // append would copy it far more often
	}
	w := wordRef{at: len(v.text), termSize: uint32(len(term)), formSize: sameAsTerm}
	v.text = append(v.text, term...)
	if form != term {
		w.formSize, v.text = uint32(len(form)), append(v.text, form...)
	}
	v.table.Add(hash, uint32(len(v.words)))
	v.words = append(v.words, w)
	return uint32(len(v.words) - 1)
}

func (v *vocabulary) grow() {
	if v.words == nil {
		v.seed = maphash.MakeSeed()
	}
	v.words = append(make([]wordRef, 0, max(32, 2*len(v.words))), v.words...)
	v.table = hashtable.New(cap(v.words))
	for number := range uint32(len(v.words)) {
		term, form := v.word(number)
		v.table.Add(maphash.Bytes(v.seed, term)+bits.RotateLeft64(maphash.Bytes(v.seed, form), 1), number)
	}
}

func (v *vocabulary) size() int { return cap(v.text) + 16*cap(v.words) + hashtable.Size(cap(v.words)) }

// sorted returns the words in order of term and then of form, and where each term's start there.
func (v *vocabulary) sorted() (words, termStarts []uint32) {
	// The first bytes of a term settle most comparisons without a visit to the text.
	type keyed struct {
		start  uint64
		number uint32
	}
	keys := make([]keyed, len(v.words))
	for i := range keys {
		var start [8]byte
		term, _ := v.word(uint32(i))
		copy(start[:], term)
		keys[i] = keyed{binary.BigEndian.Uint64(start[:]), uint32(i)}
	}
	slices.SortFunc(keys, func(a, b keyed) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		termA, formA := v.word(a.number)
		termB, formB := v.word(b.number)
		return cmp.Or(bytes.Compare(termA, termB), bytes.Compare(formA, formB))
	})
	words, termStarts = make([]uint32, len(keys)), make([]uint32, 0, len(keys)+1)
	var previous []byte
	for i, key := range keys {
		term, _ := v.word(key.number)
		if i == 0 || !bytes.Equal(term, previous) {
			termStarts = append(termStarts, uint32(i))
		}
		words[i], previous = key.number, term
	}
	return words, append(termStarts, uint32(len(keys)))
}
