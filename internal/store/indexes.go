package store

import (
	"context"
	"time"

	"github.com/google/uuid"
)

// Indexes holds what is derived from records: the change log, manifests and segments.
type Indexes interface {
	// Changes reports what has happened to an index since the cursor. It reads the head, the log
	// and the logged rows in one snapshot, which holds every write committed before the call.
	// Every search calls it, so "nothing" must be a cheap answer.
	Changes(ctx context.Context, ix Index, since Cursor) (Changes, error)

	// Unchanged reports, in one round trip, the indexes for which Changes would have nothing to say.
	// It may leave out any of them.
	Unchanged(ctx context.Context, since map[Index]Cursor) (map[Index]bool, error)

	// Commit applies c in one transaction, or fails with ErrConflict when the index's head is no
	// longer c.Base.
	Commit(ctx context.Context, ix Index, c Commit) error

	// Stage adds a segment ahead of the commit that will keep it, so that a large index is not one
	// transaction. Any other commit removes it, and so does staging its ID with no envelope. It fails
	// with ErrConflict unless the index has a manifest and its head is the one given.
	Stage(ctx context.Context, ix Index, head Head, segment Segment) error

	// Segments lists the IDs of an index's segments, staged ones too.
	Segments(ctx context.Context, ix Index) ([]uuid.UUID, error)

	// Segment returns a sealed segment, or fails as not found.
	Segment(ctx context.Context, ix Index, id uuid.UUID) ([]byte, error)

	// Backlogs lists the indexes that have log entries, a Due time or an outdated generation.
	Backlogs(ctx context.Context) ([]Backlog, error)
}

// Erasure removes what has been deleted from the files that a store itself looks after.
type Erasure interface {
	// DeletedSince returns the time of the oldest deletion that Erase has not been told of, or zero.
	DeletedSince(ctx context.Context) (time.Time, error)

	// Erase leaves nothing deleted in those files. Unless it is zero, upTo says that no segment
	// holds a record which was deleted before that time either.
	Erase(ctx context.Context, upTo time.Time) error
}

// Head identifies the state that an index's log is relative to.
type Head struct {
	// Manifest is the zero UUID when the index has none.
	Manifest uuid.UUID
	// Generation changes when records change without being logged, as by TRUNCATE or a new
	// declaration of the table. Segments of another generation are void.
	Generation string
	// Epoch changes when a cursor's position may have lost its meaning, as after a restart of the
	// server or a restore. It is never empty, and never stored.
	Epoch string
}

// Cursor marks how much of a log has been read. The zero cursor has read nothing.
type Cursor struct {
	Head     Head
	Position string // opaque
}

// Changes is one reading of an index's log.
type Changes struct {
	Cursor Cursor

	// Reset says that the head is not the one in the given cursor. Manifest is then the sealed
	// manifest, if there is one, and Entries is the whole log.
	Reset    bool
	Manifest []byte

	// Entries are the log entries that the cursor had not seen. One may be reported twice.
	Entries []Entry

	// Rows are the live rows among the entries' IDs. When those are too many or too large to hold
	// at once, Rows is empty and Overflow tells the caller to Get them.
	Rows     []Row
	Overflow bool
}

// Entry says "read this ID again".
type Entry struct {
	Seq int64
	ID  string
}

// Commit replaces an index's manifest.
type Commit struct {
	Base       Head
	ManifestID uuid.UUID
	Manifest   []byte
	Add        []Segment
	Keep       []uuid.UUID // every other segment that the index had is removed
	Consumed   []int64     // exactly these log entries are removed
	Due        time.Time   // when the index next needs compaction; zero for never
}

// Segment is a sealed segment.
type Segment struct {
	ID       uuid.UUID
	Envelope []byte
}

// Backlog is the upkeep that one index is waiting for.
type Backlog struct {
	Index    Index
	Entries  int
	Oldest   time.Time // when the oldest entry was written
	Due      time.Time
	Outdated bool // its manifest was committed under another generation
}
