// Package records puts, gets and deletes records. It turns them into envelopes, and stored rows back
// into records: the engine's own and those of a tracked table alike. Start at [Store].
//
// No write touches an index. The store logs it, and an index reads the log when it is next used.
package records

import (
	"sync"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/store"
)

// Rows is what records need of a store.
type Rows interface {
	store.Records
	store.Notes
}

// Store is the records of every index of one instance.
type Store struct {
	Rows   Rows
	Sealer func(namespace string) Sealer
	Schema schema.Schema
	// OnWrite learns how many changes a write has logged.
	OnWrite func(name store.Index, changes int)

	dimensions sync.Map // the name of a note to an int
}

func (s *Store) codec(name store.Index) *Codec {
	return NewCodec(s.Sealer(name.Namespace), s.Schema, name)
}
