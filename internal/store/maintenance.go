package store

import (
	"context"
	"io"
)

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
	ScanColumn(ctx context.Context, table, column string, sample int, each func(recordKey string, envelope []byte) error) error
	// CheckTracking describes whatever keeps a tracked table's changes from reaching its indexes.
	CheckTracking(ctx context.Context) (problems []string, err error)
}

// Column is a sealed column, named as in its table's declaration.
type Column struct {
	Table, Name, Purpose string
}
