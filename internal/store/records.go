package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Index names one corpus in one namespace.
type Index struct {
	Namespace, Corpus string
}

// Records holds the truth: the engine's own records, and the rows of tracked tables.
// Write, Swap and Drop refuse a tracked corpus as invalid, since only its host writes it.
type Records interface {
	// Write applies the writes in order, atomically and durably, and logs each ID.
	Write(ctx context.Context, ix Index, writes []Write) error

	// WriteTx is Write inside a transaction of the host's, which decides whether it lasts. A store
	// that is not in the host's database refuses it as invalid.
	WriteTx(ctx context.Context, tx pgx.Tx, ix Index, writes []Write) error

	// Swap applies each swap whose record still holds Old, and returns how many it applied.
	Swap(ctx context.Context, ix Index, swaps []Swap) (int, error)

	// Get returns the live rows among ids, in any order.
	Get(ctx context.Context, ix Index, ids []string) ([]Row, error)

	// Scan returns up to limit live rows that follow the ID after ("" for the first), in an order
	// of the store's choosing. A page may be short, to bound its bytes; an empty one is the end.
	Scan(ctx context.Context, ix Index, after string, limit int) ([]Row, error)

	// Drop atomically removes an index: records, log, manifest and segments.
	Drop(ctx context.Context, ix Index) error

	// List returns every index that has a record, a log entry or a manifest,
	// sorted by namespace and corpus.
	List(ctx context.Context) ([]Index, error)
}

// Write puts a record, or deletes it when Envelope is nil.
type Write struct {
	ID       string
	Envelope []byte
}

// Swap is a conditional write. A nil New deletes the record and logs it. Any other New holds the
// same content under another key, and is not logged.
type Swap struct {
	ID       string
	Old, New []byte
}

// Row is one live record as it is stored. Exactly one of Envelope and Host is set.
type Row struct {
	ID       string
	Envelope []byte // the engine's own record
	Host     *HostRow
}

// HostRow is a row of a tracked table.
type HostRow struct {
	Key    string    // the canonical record key that its envelopes are bound to
	Time   time.Time // zero when NULL or not declared
	Tags   map[string][]string
	Text   []Cell // one for each declared text column, in order
	Vector Cell
	Model  string
}

// Cell is one sealed column of a host's row. NULL has neither field set.
type Cell struct {
	Envelope []byte
	// Plain is set instead, and only, while the table is being converted and the row has no
	// envelope yet. It holds the bytes that the envelope will.
	Plain []byte
}
