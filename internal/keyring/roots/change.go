package roots

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/store"
)

// mint gives a tenant its first root. Of replicas that race here, all but one conflict.
func (m *Manager) mint(ctx context.Context, row store.Tenant) error {
	kek, err := m.configured(ctx, row.Name)
	if err != nil {
		return err
	}
	return m.addRoot(ctx, row, state{KEK: kek.describe()}, kek)
}

func (m *Manager) addRoot(ctx context.Context, row store.Tenant, s state, kek *kek) (err error) {
	secret := make([]byte, envelope.KeySize)
	rand.Read(secret)
	defer clear(secret)
	added := root{ID: uuid.New(), Created: now(), Check: m.subkey(secret, row.Name, "check")}
	if added.Key, err = kek.wrap(ctx, added.ID, secret); err != nil {
		return err
	}
	s.Roots = append(s.Roots, added)
	if err := m.save(ctx, row, s); err != nil {
		return err
	}
	m.event(ctx, "mint", row.Name, s.KEK.ID, added.ID)
	return nil
}

// change runs work on a tenant's row as it is now, again if another writer comes first.
func (m *Manager) change(ctx context.Context, tenant string, work func(store.Tenant, state) error) error {
	defer m.expire(tenant)
	return store.RetryConflicts(ctx, func() error {
		row, s, err := m.current(ctx, tenant)
		switch {
		case err != nil:
			return err
		case row.Tombstone != nil:
			return base.Errorf(base.ErrErased, "the tenant %q was erased, so it has no keys to change", tenant)
		}
		return work(row, s)
	})
}

// current returns a tenant's row, and its state if it has roots.
func (m *Manager) current(ctx context.Context, tenant string) (row store.Tenant, s state, err error) {
	if err := limit.CheckName("tenant", tenant); err != nil {
		return row, s, err
	}
	row, listed, err := m.read(ctx, tenant)
	if err == nil && row.Tombstone == nil && (row.Revision > 0 || len(listed.Roots) > 0) {
		s, err = m.unseal(ctx, row)
	}
	return row, s, err
}

func errNoTenant(tenant string) error {
	return base.Errorf(base.ErrNotFound, "the tenant %q has no keys; check its name against `sealdex tenant list`, "+
		"or run `sealdex keys reencrypt` if its content is from before tenants", tenant)
}

// Rotate gives a tenant a new root to seal with. The old ones go on opening.
func (m *Manager) Rotate(ctx context.Context, tenant string) error {
	return m.change(ctx, tenant, func(row store.Tenant, s state) error {
		if len(s.Roots) == 0 {
			return errNoTenant(tenant)
		}
		kek, err := m.prove(ctx, tenant, s)
		if err != nil {
			return err
		}
		return m.addRoot(ctx, row, s, kek)
	})
}

// Rewrap puts a tenant's roots under another KEK of its own, or with the zero Source under none.
// Every new wrap is seen to open first. A tenant with no root gets its first.
func (m *Manager) Rewrap(ctx context.Context, tenant string, to Source) error {
	kek, err := m.target(ctx, tenant, to)
	if err != nil {
		return err
	}
	var rewraps int64
	err = m.change(ctx, tenant, func(row store.Tenant, s state) error {
		listed, err := m.Content.Tenant(ctx, tenant)
		rewraps = max(s.Rewraps, listed.Rewraps) + 1
		s.Chosen, s.Rewraps = true, rewraps
		switch {
		case err != nil:
			return err
		case len(s.Roots) > 0:
			return m.rewrap(ctx, row, s, kek)
		case kek == nil:
			return errNoTenant(tenant)
		}
		s.KEK = kek.describe()
		return m.addRoot(ctx, row, s, kek)
	})
	if err != nil || m.KeyStore == nil {
		return err
	}
	return store.RetryConflicts(ctx, func() error {
		row, listed, err := m.read(ctx, tenant)
		if err != nil || row.Tombstone != nil {
			return err
		}
		listed.Rewraps = max(listed.Rewraps, rewraps)
		return m.register(ctx, row, listed)
	})
}

func (m *Manager) rewrap(ctx context.Context, row store.Tenant, s state, to *kek) error {
	if err := m.move(ctx, row.Name, &s, to); err != nil {
		return err
	}
	if err := m.save(ctx, row, s); err != nil {
		return err
	}
	m.event(ctx, "rewrap", row.Name, s.KEK.ID, s.ids()...)
	return nil
}

// move puts the roots of s under another KEK, in memory.
func (m *Manager) move(ctx context.Context, tenant string, s *state, to *kek) error {
	from, err := m.find(ctx, tenant, s.KEK)
	if err != nil {
		return err
	}
	for i, r := range s.Roots {
		secret, err := m.secretOf(ctx, tenant, from, r)
		if err != nil {
			return err
		}
		s.Roots[i].Key, err = to.wrap(ctx, r.ID, secret)
		clear(secret)
		if err != nil {
			return err
		}
	}
	next := to.describe()
	if next.ID == s.KEK.ID {
		next.Since = s.KEK.Since
	}
	s.KEK = next
	return nil
}

// Reseal seals a tenant's row again under the instance's current key. It needs no tenant's KEK.
func (m *Manager) Reseal(ctx context.Context, tenant string) error {
	return m.change(ctx, tenant, func(row store.Tenant, s state) error { return m.save(ctx, row, s) })
}

// Status describes a tenant's keys.
type Status struct {
	Name      string
	Roots     []Root
	KEK       string
	Tombstone *store.Tombstone
}

// Root is one version of a tenant's root.
type Root struct {
	ID      uuid.UUID
	Created time.Time
}

// Status asks no tenant's custodian.
func (m *Manager) Status(ctx context.Context, tenant string) (status Status, err error) {
	err = store.RetryConflicts(ctx, func() error {
		row, s, err := m.current(ctx, tenant)
		if err == nil && row.Revision == 0 {
			return errNoTenant(tenant)
		}
		status = statusOf(row, s)
		return err
	})
	return status, err
}

// Describe is Status for a row that has been read already.
func (m *Manager) Describe(ctx context.Context, row store.Tenant) (_ Status, err error) {
	var s state
	row = m.authentic(row)
	if row.Tombstone == nil {
		s, err = m.unseal(ctx, row)
	}
	return statusOf(row, s), err
}

func statusOf(row store.Tenant, s state) Status {
	status := Status{Name: row.Name, KEK: s.KEK.ID, Tombstone: row.Tombstone}
	for _, r := range s.Roots {
		status.Roots = append(status.Roots, Root{r.ID, r.Created})
	}
	return status
}

func (m *Manager) event(ctx context.Context, action, tenant, kek string, ids ...uuid.UUID) {
	m.OnEvent(ctx, store.Event{Action: action, Namespace: tenant, KEK: kek, IDs: uuid.UUIDs(ids).Strings()})
}
