package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/store"
)

// Cell is one column of one row, for [OpenCells].
type Cell struct {
	Field  *Field
	Key    RecordKey
	Sealed Ciphertext
	// Plain is the old column's value during a conversion, as for [Field.OpenOr].
	Plain []byte
}

// OpenCells is [Field.OpenAll] across columns and tables. It opens every cell or none, and makes one
// audit record for each reader and tenant, which names all the purposes and rows. Packages
// sealrow and sealgorm are built on it, and a host needs it only to map rows in some other way.
func OpenCells(ctx context.Context, cells []Cell) ([][]byte, error) {
	values := make([][]byte, len(cells))
	var reads []*cellRead
	type party struct {
		handle
		tenant string
	}
	byParty := map[party]*cellRead{}
	for i, c := range cells {
		if err := c.Field.mayOpen(); err != nil {
			return nil, err
		}
		value, err := c.Field.open(ctx, c.Key, c.Sealed)
		if err == nil && c.Sealed.IsNull() && c.Plain != nil && c.Field.owner.tenant != "" {
			err = c.Field.keys().Usable(ctx) // an erased tenant's rows may not have been converted yet
		}
		if err != nil {
			return nil, err
		}
		if c.Sealed.IsNull() {
			value = c.Plain
		}
		values[i] = value
		if value == nil || c.Field.reader == nil {
			continue
		}
		p := party{c.Field.handle, c.Field.keys().Tenant()}
		r := byParty[p]
		if r == nil {
			r = &cellRead{by: c.Field}
			byParty[p], reads = r, append(reads, r)
		}
		r.purposes, r.ids = append(r.purposes, c.Field.purpose), append(r.ids, c.Key.String())
	}
	for _, r := range reads {
		if err := r.by.record(ctx, r.event()); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// A cellRead is what one audit record will say.
type cellRead struct {
	by            *Field
	purposes, ids []string
}

func (r *cellRead) event() store.Event {
	slices.Sort(r.purposes)
	return store.Event{Action: "open", Purpose: strings.Join(slices.Compact(r.purposes), " "), IDs: slices.Compact(r.ids)}
}
