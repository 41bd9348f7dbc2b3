package store

import "errors"

// ErrUntracked reports that a tracked table's changes are not being logged, so that its indexes
// cannot be trusted. HostTables.CheckTracking says why.
var ErrUntracked = errors.New("changes are going unnoticed")

// SealedValue is an envelope in a row of the host's.
type SealedValue struct {
	RecordKey string
	Tenant    string // "" when the row has none
	Envelope  []byte
	// KeyMissing says that the envelope names a data key which the store lacks, and OtherInstance
	// that another instance which shares the table has its key.
	KeyMissing, OtherInstance bool
	// OtherTenant says that it names a root of a tenant other than the row's.
	OtherTenant bool
}

// TenantValues counts a tenant's values in one place, such as a table.
type TenantValues struct {
	Name string
	// Moved are under the tenant's own key. Unmoved are under the instance's, or in plaintext, and so
	// would outlast its erasure.
	Moved, Unmoved int64
}
