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

	pieces     []piece           // the manifest's segments, then the tail
	unreadable []rank.Unreadable // by ID
	consumed   []int64           // the log entries that the tail covers

	// private says that the pieces were built for this process alone and must not be flushed:
	// the manifest is another variant's, or the store takes no writes.
	private bool

	foldBytes int // kept beside the pieces for a fold
	view      *rank.View
}

// A piece is a segment and its tombstones.
type piece struct {
	segment.Part
	id           uuid.UUID // zero in the tail, which is only in memory
	deletedSince time.Time
}

func (p piece) inTail() bool { return p.id == uuid.Nil }

// is reports whether two pieces are of one segment, whatever their tombstones.
func (p piece) is(q piece) bool { return p.id == q.id && (!p.inTail() || p.Segment == q.Segment) }

// in returns the piece as it is among these.
func (p piece) in(pieces []piece) (piece, bool) {
	if at := slices.IndexFunc(pieces, p.is); at >= 0 {
		return pieces[at], true
	}
	return piece{}, false
}

func (p piece) deleted() int {
	if p.Deleted == nil {
		return 0
	}
	return p.Deleted.Count()
}

func (p piece) live() int { return p.Segment.Len() - p.deleted() }

// find returns the number of the live document with this ID.
func (p piece) find(id string) (uint32, bool) {
	doc, ok := p.Segment.Find(id)
	return doc, ok && (p.Deleted == nil || !p.Deleted.Contains(doc))
}

// without returns the piece with tombstones for these IDs.
func (p piece) without(ids []string, now time.Time) piece {
	shared := p.Deleted
	for _, id := range ids {
		doc, ok := p.find(id)
		if !ok {
			continue
		}
		switch p.Deleted {
		case nil:
			p.Deleted, p.deletedSince = postings.NewSet(p.Segment.Len()), now
		case shared:
			p.Deleted = shared.Clone()
		}
		p.Deleted.Add(doc)
	}
	return p
}

func partsOf(pieces []piece) []segment.Part {
	parts := make([]segment.Part, len(pieces))
	for i, p := range pieces {
		parts[i] = p.Part
	}
	return parts
}

// merged returns the live documents of the pieces as one piece of the tail.
func merged(pieces []piece) (piece, error) {
	seg, err := segment.Merge(partsOf(pieces))
	return piece{Part: segment.Part{Segment: seg}}, err
}

// replacing returns the state in which ids, which are sorted, are gone but for what fresh holds of them.
func (s *state) replacing(ids []string, fresh *batch) *state {
	next, now := *s, time.Now()
	next.pieces = make([]piece, 0, len(s.pieces)+len(fresh.pieces))
	for _, p := range s.pieces {
		if q := p.without(ids, now); q.Deleted == p.Deleted || q.live() > 0 {
			next.pieces = append(next.pieces, q)
		}
	}
	next.pieces = append(next.pieces, fresh.pieces...)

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

func bytesOf(pieces []piece) (size int) {
	for _, p := range pieces {
		size += len(p.Segment.Bytes())
	}
	return size
}

// version returns the fingerprint under which an ID is indexed.
func (s *state) version(id string) (uint32, bool) {
	for _, p := range s.pieces {
		if doc, ok := p.find(id); ok {
			return p.Segment.Version(doc), true
		}
	}
	return 0, false
}

// split returns the stored pieces and the tail.
func (s *state) split() (stored, tail []piece) {
	n := slices.IndexFunc(s.pieces, piece.inTail)
	if n < 0 {
		n = len(s.pieces)
	}
	return slices.Clip(s.pieces[:n]), s.pieces[n:]
}
