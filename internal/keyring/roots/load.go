package roots

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// load reads a tenant's row, and caches what it finds.
func (m *Manager) load(ctx context.Context, tenant string, need Need) (k *Keys, err error) {
	old := m.cached(tenant)
	err = store.RetryConflicts(ctx, func() error {
		k = &Keys{read: time.Now().UnixNano()}
		row, listed, err := m.read(ctx, tenant)
		k.row, k.listed = row, listed.Roots
		switch {
		case err != nil:
			return err
		case row.Tombstone != nil:
			k.err = base.Errorf(base.ErrErased, "the tenant %q was erased on %s, and its name cannot be used again", tenant, row.Tombstone.At.Format(time.DateOnly))
			return nil
		case row.Revision == 0 && len(listed.Roots) > 0:
			k.err = errLost(tenant)
			return nil
		case row.Revision == 0 && need == ToSeal:
			return again(m.mint(ctx, row))
		case row.Revision == 0:
			return nil
		case need == ToSeal && !subset(row.Roots, listed.Roots):
			return again(m.register(ctx, row, listed))
		case old != nil && old.secrets != nil && !old.refused.Load() && bytes.Equal(old.row.Sealed, row.Sealed):
			k.secrets = old.secrets
			return nil
		}
		k.secrets, err = m.open(ctx, row, listed)
		return err
	})
	if errors.Is(err, base.ErrLocked) {
		k.err = err
		if old == nil || old.err == nil {
			m.event(ctx, "lock", tenant, "")
		}
	} else if err != nil {
		return nil, err
	}
	return m.remember(k), nil
}

// again has the rows read again after a write that succeeded.
func again(err error) error { return cmp.Or(err, store.ErrConflict) }

func (m *Manager) open(ctx context.Context, row, listed store.Tenant) (*secrets, error) {
	s, err := m.unseal(ctx, row)
	if err != nil {
		return nil, err
	}
	if s.Rewraps < listed.Rewraps {
		return nil, base.Errorf(base.ErrRecoveryRequired, "the key store has the roots of the tenant %q as they were before its KEK last changed; "+
			"restore a later backup of the key store, or run `sealdex tenant rewrap` for it again", row.Name)
	}
	if s.KEK.ID == "" && !s.Chosen {
		// A KEK that was configured after the tenant's first write must not be silently ignored.
		kek, err := m.configured(ctx, row.Name)
		if err != nil {
			return nil, err
		}
		if kek != nil {
			return nil, again(m.rewrap(ctx, row, s, kek))
		}
	}
	return m.derive(ctx, row.Name, s)
}

// read returns a tenant's rows in the key store and in the content's store, which may be one. It
// first reconciles them with each other, with what this process has seen, and with any more copies.
func (m *Manager) read(ctx context.Context, tenant string, copies ...store.Tenant) (row, listed store.Tenant, err error) {
	if k := m.cached(tenant); k != nil {
		copies = append(copies, k.row)
	}
	// A root is written to the key store first, so in this order one being minted is not taken for lost.
	listed, err = m.Content.Tenant(ctx, tenant)
	row = listed
	if err == nil && m.KeyStore != nil {
		row, err = m.KeyStore.Tenant(ctx, tenant)
		copies = append(copies, listed)
	}
	if err != nil {
		return row, listed, err
	}
	row, listed = m.authentic(row), m.authentic(listed)
	for _, other := range append([]store.Tenant{row}, copies...) {
		if m.authentic(other).Tombstone != nil {
			// Whoever cannot write obeys the tombstone all the same.
			_ = m.bury(ctx, row, listed, other.Tombstone)
			return store.Tenant{Name: tenant, Revision: max(1, row.Revision), Tombstone: other.Tombstone}, store.Tenant{}, nil
		}
	}
	for _, other := range copies {
		if other.Sealed != nil && (!subset(other.Roots, row.Roots) || other.Revision > row.Revision && subset(row.Roots, other.Roots)) {
			return row, listed, again(m.putBack(ctx, row, other))
		}
	}
	return row, listed, nil
}

// putBack gives a row the roots of another copy of it, which a restore has removed.
func (m *Manager) putBack(ctx context.Context, row, other store.Tenant) error {
	if subset(row.Roots, other.Roots) {
		return m.write(ctx, row, other)
	}
	// Each has gained a root since they parted.
	s, err := m.unseal(ctx, row)
	if err != nil {
		return err
	}
	theirs, err := m.unseal(ctx, other)
	if err != nil {
		return err
	}
	theirs.Roots = slices.DeleteFunc(theirs.Roots, func(r root) bool { return slices.Contains(row.Roots, r.ID) })
	kek, err := m.find(ctx, row.Name, s.KEK)
	if err == nil {
		err = m.move(ctx, row.Name, &theirs, kek)
	}
	if err != nil {
		return err
	}
	if len(s.Roots) == 1 {
		s.Roots = append(s.Roots, theirs.Roots...) // the first root makes the tokens, so it stays first
	} else {
		s.Roots = slices.Insert(s.Roots, len(s.Roots)-1, theirs.Roots...)
	}
	return m.save(ctx, row, s)
}

// register lists a row's roots in the content's store, and leaves no secret there.
func (m *Manager) register(ctx context.Context, row, listed store.Tenant) error {
	all := slices.Clone(listed.Roots)
	for _, id := range row.Roots {
		if !slices.Contains(all, id) {
			all = append(all, id)
		}
	}
	return swap(ctx, m.Content, listed, store.Tenant{Roots: all, Rewraps: listed.Rewraps})
}

func subset(some, all []uuid.UUID) bool {
	return !slices.ContainsFunc(some, func(id uuid.UUID) bool { return !slices.Contains(all, id) })
}

// Merge reconciles a tenant's rows with a copy from a backup, or from the content's store when the
// keys move apart from it. It needs no tenant's KEK unless both have gained a root since they parted.
func (m *Manager) Merge(ctx context.Context, other store.Tenant) error {
	defer m.expire(other.Name)
	return store.RetryConflicts(ctx, func() error {
		row, listed, err := m.read(ctx, other.Name, other)
		switch {
		case err != nil:
			return err
		case row.Tombstone != nil:
			return m.entomb(ctx, other.Name, row.Tombstone)
		case m.KeyStore != nil && (listed.Sealed != nil || !subset(row.Roots, listed.Roots)):
			return m.register(ctx, row, listed)
		}
		return nil
	})
}

// expire has the next use of a tenant read its row again.
func (m *Manager) expire(tenant string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if k := m.cache[tenant]; k != nil {
		expired := &Keys{row: k.row, secrets: k.secrets, err: k.err}
		expired.used.Store(k.used.Load())
		m.cache[tenant] = expired
	}
}
