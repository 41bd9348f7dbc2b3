package embedded

import (
	"context"
	"encoding/json"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/embedded/merkle"
)

// tenantTag begins the tree's key of a tenant's row, which is JSON. An old row stays in the log and
// in free pages until a vacuum, so an erasure ends with one.
const tenantTag = "t"

func (s *Store) Tenant(ctx context.Context, name string) (row store.Tenant, err error) {
	err = s.read(ctx, func(v view) (err error) {
		row, err = v.tenant(name)
		return err
	})
	return row, err
}

func (v view) tenant(name string) (store.Tenant, error) {
	row := store.Tenant{Name: name}
	text, err := v.get(tenantTag + name)
	if text != nil && json.Unmarshal(text, &row) != nil {
		err = base.Errorf(base.ErrCorrupt, "a tenant's row is malformed; restore a backup")
	}
	return row, err
}

func (s *Store) SwapTenant(ctx context.Context, revision int64, next store.Tenant) error {
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *txn) error {
		switch held, err := tx.tenant(next.Name); {
		case err != nil:
			return err
		case held.Revision != revision:
			return store.ErrConflict
		}
		tx.put(tenantTag+next.Name, text)
		return nil
	})
}

func (s *Store) ScanTenants(ctx context.Context, after string, limit int) (rows []store.Tenant, err error) {
	err = s.read(ctx, func(v view) error {
		return v.each(tenantTag, after+"\x00", func(e merkle.Entry) (bool, error) {
			row, err := v.tenant(e.Key[len(tenantTag):])
			rows = append(rows, row)
			return len(rows) < limit, err
		})
	})
	return rows, err
}
