package store

import (
	"context"
	"fmt"
	"time"

	"github.com/sealdex/sealdex/internal/base"
)

// Audit keeps two trails, which grow at one end and are pruned at the other.
type Audit interface {
	// AppendEvent stores an event durably and gives it the next Seq of its trail.
	AppendEvent(ctx context.Context, e Event) error

	// Events returns up to limit events of a trail, none older than since, that follow the
	// sequence number after, in order. With a [DamagedEventError] it returns those before the damage.
	Events(ctx context.Context, trail Trail, since time.Time, after int64, limit int) ([]Event, error)

	// ResealEvents replaces the IDs, Query, Tenant and Sealed of those of the events that still exist.
	ResealEvents(ctx context.Context, events []Event) error

	// PruneEvents deletes, of the first limit events of a trail, those from before a time. Times are
	// nearly in order, so calling it until it returns 0 prunes a trail without reading all of it.
	PruneEvents(ctx context.Context, trail Trail, before time.Time, limit int) (int, error)
}

// DamagedEventError names an event that the store cannot read.
type DamagedEventError struct {
	Trail Trail
	Seq   int64
}

func (e DamagedEventError) Error() string {
	return fmt.Sprintf("%v: event %d of the %s trail is damaged; list the events before and after it, or restore a backup", base.ErrCorrupt, e.Seq, e.Trail)
}

func (DamagedEventError) Unwrap() error { return base.ErrCorrupt }

// Trail names one of the two audit trails.
type Trail string

// Reads and deletions of content are kept apart from what happens to keys.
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

	// Sealed holds the IDs and Query of an event of the read trail, under the keys of Tenant.
	Tenant string
	Sealed []byte
}
