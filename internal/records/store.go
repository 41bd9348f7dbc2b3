// Package records puts, gets and deletes records. It turns them into envelopes, and stored rows back
// into records: the engine's own and those of a tracked table alike. Start at [Store].
//
// No write touches an index. The store logs it, and an index reads the log when it is next used.
package records

import (
	"context"
	"sync/atomic"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/store"
)

// Rows is what records need of a store.
type Rows interface {
	store.Records
	store.Notes
}

// Indexes is what records ask of the indexes, to be spared opening every record.
type Indexes interface {
	// Wrote is told how many changes a write has logged.
	Wrote(name store.Index, changes int)
	// List returns the IDs of the records that a filter admits, and how many records it cannot judge
	// because they do not open.
	List(ctx context.Context, name store.Index, f search.Filter) (ids []string, unreadable int, err error)
	// VectorLengths counts a model's vectors by their length, leaving out some records.
	VectorLengths(ctx context.Context, name store.Index, model string, except []string) (map[int]int, error)
}

// Store is the records of every index of one instance.
type Store struct {
	Rows    Rows
	Sealer  func(namespace string) Sealer
	Schema  schema.Schema
	Indexes Indexes

	lastClaim atomic.Pointer[claim]
}

func (s *Store) codec(name store.Index) *Codec {
	return NewCodec(s.Sealer(name.Namespace), s.Schema, name)
}
