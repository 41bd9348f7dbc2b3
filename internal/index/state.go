package index

import (
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/search/rank"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

// A state is an index as of one reading of its log. It never changes once published, so a search
// needs no lock.
type state struct {
	cursor store.Cursor
	asOf   time.Time // it holds every write committed before this

	segments   []liveSegment     // the manifest's segments, then the tail
	unreadable []rank.Unreadable // by ID
	consumed   []int64           // the log entries that the tail covers

	// private says that the segments were built for this process alone and must not be flushed:
	// the manifest is another variant's, or the store takes no writes.
	private bool

	mergeBytes int64 // kept beside the segments for a merge
	view       *rank.View
}

// A liveSegment is a segment, with the tombstones that it has in one state.
type liveSegment struct {
	segment.Part
	id           uuid.UUID // zero in the tail, which is only in memory
	deletedSince time.Time
	vectors      *segmentVectors
}

func (seg liveSegment) inTail() bool { return seg.id == uuid.Nil }

// is reports whether two segments are of one segment, whatever their tombstones.
func (seg liveSegment) is(other liveSegment) bool {
	return seg.id == other.id && (!seg.inTail() || seg.Segment == other.Segment)
}

// in returns the segment as it is among these.
func (seg liveSegment) in(segments []liveSegment) (liveSegment, bool) {
	if at := slices.IndexFunc(segments, seg.is); at >= 0 {
		return segments[at], true
	}
	return liveSegment{}, false
}

func (seg liveSegment) live() int { return seg.Segment.Len() - seg.Deleted.Count() }

// find returns the number of the live document with this ID.
func (seg liveSegment) find(id string) (uint32, bool) {
	doc, ok := seg.Segment.Find(id)
	return doc, ok && !seg.Deleted.Contains(doc)
}

// without returns the segment with tombstones for these IDs.
func (seg liveSegment) without(ids []string, now time.Time) liveSegment {
	shared := seg.Deleted
	for _, id := range ids {
		doc, ok := seg.find(id)
		if !ok {
			continue
		}
		switch seg.Deleted {
		case nil:
			seg.Deleted, seg.deletedSince = postings.NewSet(seg.Segment.Len()), now
		case shared:
			seg.Deleted = shared.Clone()
		}
		seg.Deleted.Add(doc)
	}
	return seg
}

func partsOf(segments []liveSegment) []segment.Part {
	parts := make([]segment.Part, len(segments))
	for i, seg := range segments {
		parts[i] = seg.Part
	}
	return parts
}

// replacing returns the state in which ids, which are sorted, are gone but for what fresh holds of them.
func (s *state) replacing(ids []string, fresh *batch) *state {
	next, now := *s, time.Now()
	next.segments = make([]liveSegment, 0, len(s.segments)+len(fresh.segments))
	for _, seg := range s.segments {
		if other := seg.without(ids, now); other.Deleted == seg.Deleted || other.live() > 0 {
			next.segments = append(next.segments, other)
		}
	}
	next.segments = append(next.segments, fresh.segments...)

	if len(fresh.unreadable) > 0 || slices.ContainsFunc(ids, s.isUnreadable) {
		next.unreadable = sortedByID(append(slices.DeleteFunc(slices.Clone(s.unreadable), func(row rank.Unreadable) bool {
			_, replaced := slices.BinarySearch(ids, row.ID)
			return replaced
		}), fresh.unreadable...))
	}
	return &next
}

func sortedByID(rows []rank.Unreadable) []rank.Unreadable {
	slices.SortFunc(rows, func(a, b rank.Unreadable) int { return strings.Compare(a.ID, b.ID) })
	return rows
}

func (s *state) isUnreadable(id string) bool {
	_, found := slices.BinarySearchFunc(s.unreadable, id, func(row rank.Unreadable, id string) int { return strings.Compare(row.ID, id) })
	return found
}

func (s *state) unreadableIDs() (ids []string) {
	for _, row := range s.unreadable {
		ids = append(ids, row.ID)
	}
	return ids
}

// ids yields the ID of every live record, readable or not.
func (s *state) ids(yield func(string) bool) {
	for _, seg := range s.segments {
		for doc := range uint32(seg.Segment.Len()) {
			if !seg.Deleted.Contains(doc) && !yield(seg.Segment.ID(doc)) {
				return
			}
		}
	}
	for _, row := range s.unreadable {
		if !yield(row.ID) {
			return
		}
	}
}

// storedIDs returns the IDs of the state's segments and blocks that are in the store.
func (s *state) storedIDs() (ids []uuid.UUID) {
	for _, seg := range s.segments {
		ids = append(ids, seg.id)
		for _, b := range seg.blocks() {
			ids = append(ids, b.id)
		}
	}
	return slices.DeleteFunc(ids, func(id uuid.UUID) bool { return id == uuid.Nil })
}

// bytesOf is about the size of the segments and their vectors in the store.
func bytesOf(segments ...liveSegment) (size int64) {
	for _, seg := range segments {
		size += int64(len(seg.Segment.Bytes()))
		for _, b := range seg.blocks() {
			size += b.bytes()
		}
	}
	return size
}

// residentBytes is their size in memory, with the vectors that are loaded.
func residentBytes(segments []liveSegment) (size int64) {
	for _, seg := range segments {
		size += int64(seg.Segment.Size())
		for _, b := range seg.blocks() {
			if loaded := b.loaded.Load(); loaded != nil {
				size += loaded.Size() + 4*int64(b.rows)
			}
		}
	}
	return size
}

// version returns the fingerprint under which an ID is indexed.
func (s *state) version(id string) (uint32, bool) {
	for _, seg := range s.segments {
		if doc, ok := seg.find(id); ok {
			return seg.Segment.Version(doc), true
		}
	}
	return 0, false
}

// split returns the stored segments and the tail.
func (s *state) split() (stored, tail []liveSegment) {
	n := slices.IndexFunc(s.segments, liveSegment.inTail)
	if n < 0 {
		n = len(s.segments)
	}
	return slices.Clip(s.segments[:n]), s.segments[n:]
}
