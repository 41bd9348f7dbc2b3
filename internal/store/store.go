// Package store is the contract between the engine and the place where its sealed bytes live.
// A store never sees a data key, and never opens an envelope.
//
// Every method is safe for concurrent use and honours its context. Slices that a method returns
// belong to the caller, and a store keeps none that it was given. Errors carry a kind.
package store

import (
	"context"
	"errors"
)

// Store is the whole contract. Its users take the one part that they need.
type Store interface {
	Keys
	Records
	Indexes
	Notes
	Audit
	HostTables
	Maintenance

	// Activate is called once the KEK has been proved. Before it, only KeyState works and nothing
	// stored changes. The store authenticates its own bookkeeping with integrityKey, which is the
	// same for the whole life of the instance.
	Activate(ctx context.Context, integrityKey []byte) error

	// Close releases every goroutine, file and connection. Later calls fail.
	Close() error
}

// ErrConflict reports that a compare-and-swap lost. Nothing was changed.
var ErrConflict = errors.New("another writer came first")

// Notes are small named values that are not secret: job cursors, a model's dimension.
type Notes interface {
	// Note returns nil when there is no such note.
	Note(ctx context.Context, name string) ([]byte, error)

	// SwapNote sets the note to next if it holds old, or fails with ErrConflict.
	// For both, nil stands for no note.
	SwapNote(ctx context.Context, name string, old, next []byte) error
}
