package store

import (
	"context"
	"time"
)

// Audit keeps two append-only trails.
type Audit interface {
	// AppendEvent stores an event durably and gives it the next Seq of its trail.
	AppendEvent(ctx context.Context, e Event) error

	// Events returns up to limit events of a trail, none older than since, that follow the
	// sequence number after, in order.
	Events(ctx context.Context, trail Trail, since time.Time, after int64, limit int) ([]Event, error)
}

// Trail names one of the two audit trails.
type Trail string

// Reads of content are kept apart from what happens to keys.
const (
	ReadTrail Trail = "reads"
	KeyTrail  Trail = "keys"
)

// Event is one audit record. It holds no content, and its strings are UTF-8 without NUL.
type Event struct {
	Trail  Trail
	Seq    int64
	Time   time.Time // kept to the microsecond
	Action string

	Actor, Token, Route string

	Namespace, Corpus string
	Purpose           string   // of a field that was opened
	IDs               []string // of records, or of data keys
	Query             string   // a keyed digest
	KEK               string
}
