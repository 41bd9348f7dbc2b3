package roots

import (
	"cmp"
	"context"
	"crypto/hmac"
	"errors"
	"fmt"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// Erase replaces a tenant's roots by a tombstone, and returns it. It needs no tenant's KEK, and
// works whatever state the row is in.
func (m *Manager) Erase(ctx context.Context, tenant string) (store.Tombstone, error) {
	var row store.Tenant
	var s state
	err := store.RetryConflicts(ctx, func() (err error) {
		row, s, err = m.current(ctx, tenant)
		return err
	})
	if err != nil && !errors.Is(err, base.ErrRecoveryRequired) {
		return store.Tombstone{}, err
	}
	e := cmp.Or(row.Tombstone, &store.Tombstone{At: now(), KEK: s.KEK.ID})
	if row.Tombstone == nil && len(s.Roots) > 0 && s.KEK.Since.After(s.Roots[0].Created) {
		e.KEKSince = s.KEK.Since
	}
	if row.Tombstone == nil {
		e.MAC = m.sumTombstone(tenant, e)
	}
	if err := m.entomb(ctx, tenant, e); err != nil {
		return store.Tombstone{}, err
	}
	if row.Tombstone == nil {
		m.event(ctx, "erase", tenant, e.KEK, row.Roots...)
	}
	if _, err := m.Reload(ctx, tenant, ToOpen); !errors.Is(err, base.ErrErased) {
		m.expire(tenant)
	}
	return *e, nil
}

// entomb sees to it that both stores hold a tombstone, this one unless they have another.
func (m *Manager) entomb(ctx context.Context, tenant string, e *store.Tombstone) error {
	return store.RetryConflicts(ctx, func() error {
		listed, err := m.Content.Tenant(ctx, tenant)
		if err != nil {
			return err
		}
		row, err := cmp.Or(m.KeyStore, m.Content).Tenant(ctx, tenant)
		if err != nil {
			return err
		}
		return m.bury(ctx, m.authentic(row), m.authentic(listed), e)
	})
}

// bury makes a tombstone of each row that is not one already.
func (m *Manager) bury(ctx context.Context, row, listed store.Tenant, e *store.Tombstone) error {
	if row.Tombstone == nil {
		if err := m.write(ctx, row, store.Tenant{Tombstone: e}); err != nil {
			return err
		}
	}
	if m.KeyStore == nil || listed.Tombstone != nil {
		return nil
	}
	return swap(ctx, m.Content, listed, store.Tenant{Tombstone: e})
}

// A tombstone in the content's store has the roots in the key store destroyed, and with them the use
// of every backup of the content. That is more than a writer of the database should be able to do, so
// a tombstone has a MAC. Its key lasts as long as the instance, so no restore can make a true one fail.

func (m *Manager) sumTombstone(tenant string, e *store.Tombstone) []byte {
	return m.Instances.Sum("tombstone", fmt.Appendf(nil, "%x %d %x %d", tenant, e.At.Unix(), e.KEK, e.KEKSince.Unix()))
}

// authentic returns a row without its tombstone, unless this instance wrote that for this tenant. What
// is left is a damaged row, which any other copy mends.
func (m *Manager) authentic(row store.Tenant) store.Tenant {
	if row.Tombstone != nil && !hmac.Equal(row.Tombstone.MAC, m.sumTombstone(row.Name, row.Tombstone)) {
		row.Tombstone = nil
	}
	return row
}
