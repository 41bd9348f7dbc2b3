package postings_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/postings"
)

// oneTerm returns the encoded index of n documents, of which some hold the term "t".
func oneTerm(t *testing.T, n int, holders []uint32) []byte {
	var b postings.Builder
	order := make([]uint32, n)
	for doc := range order {
		order[doc] = uint32(doc)
		if _, holds := slices.BinarySearch(holders, uint32(doc)); holds {
			b.Add(postings.Field{Derived: []uint32{b.Number("t", "")}})
		} else {
			b.Add()
		}
	}
	encoded, err := b.AppendIndex(nil, order)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

// containerEnd returns where the list ends in what oneTerm encoded: before six empty arrays and the padding.
func containerEnd(encoded []byte, n int) int {
	return len(encoded) - 4 - 2*6 - 2*(len(binary.AppendUvarint(nil, uint64(n)))-1)
}

func multiplesOfThree(count int) (docs []uint32) {
	for i := range uint32(count) {
		docs = append(docs, 3*i)
	}
	return docs
}

func TestContainersAreThoseOfRoaring(t *testing.T) {
	const roaringHeader = 16 // of a bitmap with one container
	for _, count := range []int{1, 4096, 4097} {
		docs := multiplesOfThree(count)
		encoded := oneTerm(t, 3*count, docs)
		theirs, err := roaring.BitmapOf(docs...).ToBytes()
		if err != nil || !bytes.Contains(encoded, theirs[roaringHeader:]) {
			t.Errorf("the container of %d documents is not Roaring's: %v", count, err)
		}
		x, err := postings.Open(encoded, 3*count)
		if err != nil {
			t.Fatal(err)
		}
		set := postings.NewSet(3 * count)
		x.Term("t").AddTo(set)
		if !slices.Equal(slices.Collect(x.Term("t").All()), docs) || !slices.Equal(slices.Collect(set.All()), docs) || set.Count() != count {
			t.Errorf("%d documents do not come back", count)
		}
	}
}

func TestOpenRefusesBadContainers(t *testing.T) {
	refuses := func(why string, encoded []byte, n int) {
		if _, err := postings.Open(encoded, n); !errors.Is(err, base.ErrCorrupt) {
			t.Errorf("%s: %v", why, err)
		}
	}
	const count = 23
	array := oneTerm(t, 100, multiplesOfThree(count))
	withEntry := func(i int, low uint16) []byte {
		changed := bytes.Clone(array)
		binary.LittleEndian.PutUint16(changed[containerEnd(array, 100)-2*(count-i):], low)
		return changed
	}
	for i := 1; i < count; i++ {
		refuses("a repeated document", withEntry(i, uint16(3*(i-1))), 100)
		refuses("a document out of order", withEntry(i-1, 0xffff), 100)
	}
	refuses("a document past the last", withEntry(count-1, 100), 100)
	refuses("another number of documents", array, 101)

	bitmap := oneTerm(t, 15_000, multiplesOfThree(5000))
	end := containerEnd(bitmap, 15_000)
	bitmap[end-8192] ^= 1
	refuses("a bitmap of another count", bitmap, 15_000)
	bitmap[end-1] ^= 1
	refuses("a bit past the last document", bitmap, 15_000)

	array[0]++
	if _, err := postings.Open(array, 100); !errors.Is(err, base.ErrNewerFormat) {
		t.Errorf("a newer version: %v", err)
	}
}

func TestABadOrderIsRefused(t *testing.T) {
	var b postings.Builder
	b.Add(postings.Field{Words: numbers(&b, "short")})
	b.Add(postings.Field{Words: numbers(&b, "quite", "long")})
	for _, order := range [][]uint32{{1, 0}, {0, 0}, {2}} {
		if _, err := b.AppendIndex(nil, order); !errors.Is(err, base.ErrInvalid) {
			t.Errorf("order %v: %v", order, err)
		}
	}
}

func TestANumberThatIsNoTermsIsRefused(t *testing.T) {
	var b postings.Builder
	b.Add(postings.Field{Words: []uint32{b.Number("known", "") + 1}})
	if _, err := b.AppendIndex(nil, []uint32{0}); !errors.Is(err, base.ErrInvalid) {
		t.Error(err)
	}
}

func TestMergingLargeIndexesEqualsBuildingOne(t *testing.T) {
	t.Parallel()
	l := largeLayout()
	all := slices.Concat(l[0].docs, l[1].docs)
	var live []document
	var order []uint32
	for position, d := range all {
		if position%10 != 0 {
			live, order = append(live, d), append(order, uint32(position))
		}
	}
	merged, err := postings.AppendMerged(nil, []*postings.Index{l[0].index, l[1].index}, indexOrder(all, order))
	if err != nil || !bytes.Equal(merged, newShard(t, live).encoded) {
		t.Errorf("the merged index differs: %v", err)
	}
}

func TestADocumentInThousandsOfPlanesOverflowsNothing(t *testing.T) {
	const planes = 5000
	var directory []byte
	for tf := range uint64(planes) {
		directory = append(binary.AppendUvarint(append(directory, 0), 1000+tf), 1)
	}
	list := binary.AppendUvarint(binary.AppendUvarint(nil, planes), uint64(len(directory)))
	list = append(append(list, directory...), make([]byte, 2*planes)...)
	forged := binary.LittleEndian.AppendUint16([]byte("\x02\x01\x01\x01\x01\x00\x01\x02\x01\x00\x03\x02\x02\x00\x00"), uint16(len(list)))
	forged = append(binary.AppendUvarint(append(forged, "\x03\x01\x01t\x01"...), uint64(len(list))), 1)
	forged = append(append(forged, list...), 0, 0, 0, 0, 2, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0)
	x, err := postings.Open(forged, 1)
	if err != nil {
		t.Fatal(err)
	}
	q := postings.Query{NoStatistics: true, Terms: []postings.Term{{Text: "t", Weight: 1}}}
	if hits := postings.NewScorer([]*postings.Scope{x.Scope(nil, nil)}, q).Top(5, nil); len(hits) != 1 || hits[0].Score <= 0 {
		t.Errorf("got %v", hits)
	}
}

func TestEveryListOfALargeIndexIsChecked(t *testing.T) {
	// A list for each of a thousand documents makes it large enough to be checked in parts.
	const terms, docs = 1100, 1000
	var b postings.Builder
	var f postings.Field
	for i := range terms {
		f.Derived = append(f.Derived, b.Number(word(i), ""))
	}
	order := make([]uint32, docs)
	for doc := range order {
		b.Add(f)
		order[doc] = uint32(doc)
	}
	encoded, err := b.AppendIndex(nil, order)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := postings.Open(encoded, docs); err != nil {
		t.Fatal(err)
	}
	const listSize = 7 + 2*docs
	for _, i := range []int{0, terms/2 - 1, terms / 2, terms/2 + 1, terms - 1} {
		count := containerEnd(encoded, docs) - (terms-i)*listSize
		encoded[count]++
		if _, err := postings.Open(encoded, docs); !errors.Is(err, base.ErrCorrupt) || !strings.Contains(err.Error(), "list") {
			t.Errorf("list %d has the wrong count: %v", i, err)
		}
		encoded[count]--
	}
}
