package store

import (
	"context"
	"iter"
	"time"

	"github.com/google/uuid"
)

// Tenants holds a row for each tenant. A key store that is kept apart from the content is only this.
type Tenants interface {
	// Tenant returns a row. One that does not exist has its name and the revision 0.
	Tenant(ctx context.Context, name string) (Tenant, error)
	// SwapTenant durably replaces the row that has this revision, or fails with ErrConflict. A store
	// that can be restored under its writer fails with ErrUnknownKey if it lacks the key of next.Sealed.
	SwapTenant(ctx context.Context, revision int64, next Tenant) error
	// ScanTenants returns up to limit rows that follow the one named, in an order of the store's
	// choosing. It leaves out the row with the empty name, which is a key store's header.
	ScanTenants(ctx context.Context, after string, limit int) ([]Tenant, error)
}

// Tenant is one tenant's keys, or its tombstone.
type Tenant struct {
	Name     string      `json:"name"`
	Revision int64       `json:"revision"`
	Roots    []uuid.UUID `json:"roots,omitempty"`
	// Sealed is an envelope that holds the roots. It is nil beside the content when they are kept apart.
	Sealed    []byte     `json:"sealed,omitempty"`
	Tombstone *Tombstone `json:"tombstone,omitempty"`
	// Rewraps, beside the content, is how often the roots that are kept apart have been given another KEK.
	Rewraps int64 `json:"rewraps,omitempty"`
}

// Tombstone is what is left of an erased tenant. It needs no data key to read, so no restore can hide it.
type Tombstone struct {
	At time.Time `json:"at"`
	// KEK is the ID of the tenant's own, if it had one. KEKSince is zero if it always had that one.
	KEK      string    `json:"kek,omitempty"`
	KEKSince time.Time `json:"kek_since,omitzero"`
	MAC      []byte    `json:"mac,omitempty"`
}

// Tenancy is the descriptor's record that the instance has tenants.
type Tenancy struct {
	Separator string `json:"separator,omitempty"`
	// Adopted says that the instance, or one of its tables, first ran without tenants. Moved is when re-encryption last found
	// none of their content left under the instance's keys.
	Adopted bool      `json:"adopted,omitempty"`
	Moved   time.Time `json:"moved,omitzero"`
	// Apart says that the roots are in a key store of their own. Leaving is set while they move
	// there, and Left is when some last stood beside the content.
	Apart   bool      `json:"apart,omitempty"`
	Leaving bool      `json:"leaving,omitempty"`
	Left    time.Time `json:"left,omitzero"`
}

// AllTenants yields every row. An error ends it.
func AllTenants(ctx context.Context, from Tenants) iter.Seq2[Tenant, error] {
	return func(yield func(Tenant, error) bool) {
		for after := ""; ; {
			page, err := from.ScanTenants(ctx, after, 1000)
			if err != nil {
				yield(Tenant{}, err)
			}
			if err != nil || len(page) == 0 {
				return
			}
			for _, row := range page {
				if !yield(row, nil) {
					return
				}
				after = row.Name
			}
		}
	}
}
