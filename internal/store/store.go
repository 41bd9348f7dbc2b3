// Package store is the contract between the engine and the place where its sealed bytes live.
// A store never sees a data key, and never opens an envelope.
//
// Every method is safe for concurrent use and honours its context. Slices that a method returns
// belong to the caller, and a store keeps none that it was given. Errors carry a kind.
package store

import (
	"context"
	"errors"
	"io"
)

// Store is the whole contract. Its users take the one part that they need.
type Store interface {
	Keys
	Records
	Indexes
	Erasure
	Notes
	Audit
	Tenants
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

// Maintenance is what an operator asks of a store. Each store answers in its own way, so that no
// caller needs to know which one it has.
type Maintenance interface {
	// Health returns nil while the store answers and takes writes. It is cheap enough for a probe.
	Health(ctx context.Context) error
	// Check reads the files that the store itself looks after, and reports damage as corrupt.
	Check(ctx context.Context) error
	// Vacuum leaves no deleted envelope in those files.
	Vacuum(ctx context.Context) error
	// Backup writes a consistent copy, or says how this store is backed up instead.
	Backup(ctx context.Context, w io.Writer) error
	// Shared reports whether other processes, of this release or another, may use the store meanwhile.
	Shared() bool
}

// HostTables reaches the tables of the host's that are in the same database as the store.
type HostTables interface {
	// Columns lists the declared columns of envelopes, by table.
	Columns() []Column
	// ScanColumn calls each with the envelopes of one of those: all of them, or a random sample of
	// so many. The envelope is each's to keep.
	ScanColumn(ctx context.Context, column Column, sample int, each func(SealedValue) error) error
	// CheckTracking describes whatever keeps a tracked table's changes from reaching its indexes.
	CheckTracking(ctx context.Context) (problems []string, err error)
	// CountTenantValues counts a tenant's values in each table whose rows have tenants. With "" it
	// counts those of every tenant that has not been erased.
	CountTenantValues(ctx context.Context, tenant string) ([]TenantValues, error)
	// DropSegments removes the manifest, segments and log of a tracked table's index. Its rows stay.
	DropSegments(ctx context.Context, ix Index) error
}

// Column is a sealed column, named as in its table's declaration.
type Column struct {
	Table, Name, Purpose string
}
