package fuzz_test

import (
	"bytes"
	"errors"
	"iter"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

func segmentSeeds(t testing.TB) (seeds [][]byte) {
	b := segment.NewBuilder("english/1")
	for i, id := range []string{"", "m1", "6ba7b810-9dad-11d1-80b4-00c04fd430c8", "an ID that does not fit in a row"} {
		terms := []string{"pay", "invoic", "pay", "a-term-of-some-length"}[:i+1]
		fields := []postings.Field{{}, {Name: "title", Weight: 40, Derived: []uint32{b.Number("rest", ""), b.Number("tri", "try")}}}
		for j, term := range terms {
			fields[i/2].Words = append(fields[i/2].Words, b.Number(term, term+"s"[:j%2]))
		}
		fields[0].Words = append(fields[0].Words, b.Number("pay", "paid"))
		digest, numeral := "0123456789abcde"+strconv.Itoa(i), strconv.Itoa(i)
		fields[0].Words = append(fields[0].Words, b.Number(digest, digest))
		fields[0].Derived = []uint32{b.Number(numeral, numeral), b.Number("x"+numeral, "")}
		b.Add(segment.Document{ID: id, Time: int64(i / 2), Fields: fields[:i/2+1], Tags: map[string][]string{"room": terms}})
		s, err := b.Build()
		if err != nil {
			t.Fatal(err)
		}
		seeds = append(seeds, s.Bytes())
	}
	return seeds
}

func FuzzSegment(f *testing.F) {
	for _, seed := range segmentSeeds(f) {
		f.Add(seed)
	}
	f.Fuzz(checkSegment)
}

func TestASegmentWithAnyBitFlippedIsRefusedOrUsable(t *testing.T) {
	seeds := segmentSeeds(t)
	encoded := seeds[len(seeds)-1]
	for bit := range 8 * len(encoded) {
		flipped := bytes.Clone(encoded)
		flipped[bit/8] ^= 1 << (bit % 8)
		checkSegment(t, flipped)
	}
}

// checkSegment demands that whatever opens can be read, ranked and merged.
func checkSegment(t *testing.T, encoded []byte) {
	s, err := segment.Open(encoded)
	if err != nil {
		mustBeRefusal(t, err)
		return
	}
	if s.Between(math.MinInt64, math.MaxInt64).Count() != s.Len() {
		t.Fatal("a document has no time")
	}
	for doc := range uint32(s.Len()) {
		if !s.Between(s.Time(doc), s.Time(doc)).Contains(doc) {
			t.Fatalf("document %d is not found by its time", doc)
		}
	}
	for _, list := range s.TagValues("room") {
		list.AddTo(postings.NewSet(s.Len()))
	}
	checkPruning(t, s.Scope(nil), s.Terms(""))
	readPositions(t, s.Scope(nil))

	merged, err := segment.Merge([]segment.Part{{Segment: s}, {Segment: s, Deleted: s.Between(0, 0)}})
	if err != nil {
		t.Fatal(err)
	}
	for doc := range uint32(s.Len()) {
		s.Find(s.ID(doc))
		if found, ok := merged.Find(s.ID(doc)); !ok || merged.ID(found) != s.ID(doc) {
			t.Fatalf("merging lost document %d", doc)
		}
	}
	// The first merge blanks the words that no list agrees with, and the second closes the blanks up.
	if merged, err = segment.Merge([]segment.Part{{Segment: merged}}); err != nil {
		t.Fatal(err)
	}
	again, err := segment.Merge([]segment.Part{{Segment: merged}})
	if err != nil || !bytes.Equal(again.Bytes(), merged.Bytes()) {
		t.Fatalf("merging again changed the segment: %v", err)
	}
}

// FuzzPostings reaches bitmap containers and second chunks, which need many documents but, with
// no table of IDs, few bytes.
func FuzzPostings(f *testing.F) {
	for _, n := range []int{3, 4200, 66_000} {
		var b postings.Builder
		order := make([]uint32, n)
		for doc := range order {
			var terms []uint32
			if doc < 4100 || doc >= n-2 {
				terms = append(terms, b.Number("dense", ""))
			}
			if doc%(n/3) < 3 {
				terms = append(terms, b.Number("rare", "rare"), b.Number("rare", ""), b.Number(strconv.Itoa(doc%2), ""))
			}
			field := postings.Field{Derived: terms}
			if doc >= n-2 {
				field.Weight, field.Words = 50, terms
			}
			b.Add(field)
			order[doc] = uint32(doc)
		}
		encoded, err := b.AppendIndex(nil, order)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(encoded, uint32(n))
	}
	f.Fuzz(func(t *testing.T, encoded []byte, n uint32) {
		n %= 1 << 18
		x, err := postings.Open(encoded, int(n))
		if err != nil {
			mustBeRefusal(t, err)
			return
		}
		for term, list := range x.Terms("") {
			docs := slices.Collect(list.All())
			if len(docs) != list.Count() || len(docs) != x.Term(term).Count() || docs[len(docs)-1] >= n {
				t.Fatalf("the list of %q disagrees with itself", term)
			}
		}
		checkPruning(t, x.Scope(nil, nil), x.Terms(""))
		some := postings.NewSet(int(n))
		some.AddRange(1, n-n/3)
		checkPruning(t, x.Scope(some, nil), x.Terms(""))
		readPositions(t, x.Scope(some, nil))
	})
}

// FuzzDocumentSet is for tombstones, which are stored in Roaring's own format.
func FuzzDocumentSet(f *testing.F) {
	const n = 70_000
	for _, span := range [][2]uint32{{0, 0}, {5, 9}, {60_000, 66_000}} {
		set := postings.NewSet(n)
		set.AddRange(span[0], span[1])
		encoded, err := set.AppendBinary(nil)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(encoded)
	}
	f.Add([]byte("\x3b\x30\x00\x00\x01\x00\x00\x63\x00\x01\x00\x05\x00\x63\x00")) // a run container
	f.Fuzz(func(t *testing.T, encoded []byte) {
		set, err := postings.DecodeSet(encoded, n)
		if err != nil {
			mustBeRefusal(t, err)
			return
		}
		encoded, err = set.AppendBinary(nil)
		if err != nil {
			t.Fatal(err)
		}
		again, err := postings.DecodeSet(encoded, n)
		if err != nil || !slices.Equal(slices.Collect(again.All()), slices.Collect(set.All())) {
			t.Fatalf("the set did not survive encoding: %v", err)
		}
	})
}

func mustBeRefusal(t *testing.T, err error) {
	if !errors.Is(err, base.ErrCorrupt) && !errors.Is(err, base.ErrNewerFormat) {
		t.Fatalf("an error of the wrong kind: %v", err)
	}
}

// readPositions asks for all that reads forms, cells and positions. Opening does not hold those to
// the lists, so there may be no right answer, but every hit must still be a document with a score.
func readPositions(t *testing.T, scope *postings.Scope) {
	forms := slices.Collect(scope.Containing(""))
	forms = slices.AppendSeq(forms[:min(len(forms), 8)], scope.Beginning("pa"))
	q := postings.Query{FormBonus: 0.05, Proximity: 0.3, Terms: []postings.Term{{Text: "p", FormPrefix: true, Weight: 1}, {Forms: forms, Field: "title", Weight: 1}}}
	for form := range scope.Near("pays", 2) {
		forms = append(forms, form)
	}
	for i, form := range forms {
		q.Terms = append(q.Terms, postings.Term{Text: form.Term, Written: form.Written, Weight: float64(scope.CountForm(form))}, postings.Term{Text: form.Term, Field: "title"})
		q.Pairs = append(q.Pairs, postings.Pair{A: 2 * i, B: 2*i + 2})
	}
	excerpt := scope.Excerpt(slices.Values([]uint32{2, 0, 1, 3}))
	for i := range min(len(q.Terms), 6) {
		sought, _ := scope.Seek(q.Terms[i : i+1])
		if places := slices.Collect(excerpt.Having(nil, sought).All); len(places) > 4 {
			t.Fatalf("of 4 documents, these have a term: %v", places)
		}
		for _, hit := range postings.NewScorer([]*postings.Scope{scope}, q).Top(3, nil) {
			if !(hit.Score > 0) {
				t.Fatalf("a hit is %+v", hit)
			}
		}
		q.Where = &postings.Condition{Op: postings.Phrase, Of: []postings.Condition{{Term: i}, {Term: (i + 2) % len(q.Terms)}}}
	}
}

// checkPruning ranks by every term, and demands that pruning loses no score. An index that gives
// a document two frequencies for one term has no right answer, and need only be survived.
func checkPruning(t *testing.T, scope *postings.Scope, terms iter.Seq2[string, postings.List]) {
	q, consistent := postings.Query{Terms: []postings.Term{{Text: "pa", FormPrefix: true, Weight: 2}}}, true
	for term, list := range terms {
		q.Terms = append(q.Terms, postings.Term{Text: term, Weight: 1})
		consistent = consistent && len(slices.Compact(slices.Collect(list.All()))) == list.Count()
	}
	scorer := postings.NewScorer([]*postings.Scope{scope}, q)
	var scores []float64
	for doc := range scorer.Matching(0).All() {
		scores = append(scores, scorer.Score(0, doc))
	}
	slices.Sort(scores)
	slices.Reverse(scores)
	const k = 3
	top := scorer.Top(k, nil)
	if consistent && !slices.EqualFunc(top, scores[:min(k, len(scores))], func(hit postings.Hit, score float64) bool {
		return hit.Score == score && score == scorer.Score(0, hit.Doc)
	}) {
		t.Fatalf("the best are %v, but the scores begin %v", top, scores[:min(k, len(scores))])
	}
}
