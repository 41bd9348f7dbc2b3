package thread

import (
	"cmp"
	"slices"

	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

// segmentThreads are one segment's documents by thread, each thread in order of time, then ID.
type segmentThreads struct {
	names []string // in byte order
	ends  []uint32 // where each thread ends in docs
	docs  []uint32
	size  int64 // about the bytes that these take
}

// sortThreads puts a document with several values of the tag in the thread of the smallest, and
// one with none in no thread. With no tag, the segment is all one thread.
func sortThreads(seg *segment.Segment, tag string) *segmentThreads {
	t := &segmentThreads{docs: make([]uint32, 0, seg.Len()), size: 4 * int64(seg.Len())}
	end := func(name string, start int) {
		slices.SortFunc(t.docs[start:], func(a, b uint32) int {
			if c := cmp.Compare(seg.Time(a), seg.Time(b)); c != 0 {
				return c
			}
			return seg.CompareIDs(a, seg, b)
		})
		t.names, t.ends = append(t.names, name), append(t.ends, uint32(len(t.docs)))
		t.size += 24 + int64(len(name))
	}
	if tag == "" {
		for doc := range uint32(seg.Len()) {
			t.docs = append(t.docs, doc)
		}
		end("", 0)
		return t
	}
	placed := postings.NewSet(seg.Len())
	for name, docs := range seg.TagValues(tag) {
		start := len(t.docs)
		for doc := range docs.All() {
			if !placed.Contains(doc) {
				placed.Add(doc)
				t.docs = append(t.docs, doc)
			}
		}
		end(name, start)
	}
	return t
}

// member returns a document of a thread, if the segment has one.
func (t *segmentThreads) member(name string) (doc uint32, ok bool) {
	i, found := slices.BinarySearch(t.names, name)
	if !found || len(t.thread(i)) == 0 {
		return 0, false
	}
	return t.thread(i)[0], true
}

func (t *segmentThreads) thread(i int) []uint32 {
	if i == 0 {
		return t.docs[:t.ends[0]]
	}
	return t.docs[t.ends[i-1]:t.ends[i]]
}

// appendThread appends the documents of thread i, numbered from first.
func (t *segmentThreads) appendThread(numbers []uint32, i int, first uint32) []uint32 {
	for _, doc := range t.thread(i) {
		numbers = append(numbers, first+doc)
	}
	return numbers
}
