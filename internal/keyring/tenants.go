package keyring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/keyring/roots"
	"github.com/sealdex/sealdex/internal/store"
)

// TenantConfig gives a ring tenants.
type TenantConfig struct {
	Separator string
	// Content is the content's store, and KeyStore, when set, holds the roots apart from it.
	Content, KeyStore store.Tenants
	// Restoring lets the key store be empty, since it is about to be filled from a backup.
	Restoring bool
	Custody   roots.Custody
	// Purposes are those of the columns whose rows have a tenant, and AcrossTenants the blind
	// purposes whose tokens stay the instance's.
	Purposes, AcrossTenants []string
	// AuditPurpose is that of audit payloads, which the instance seals for a tenant that has no root.
	AuditPurpose string
	// OnLock is told when a tenant is found erased or locked.
	OnLock func(tenant string)
}

const (
	rootsPurpose = "sealdex.roots"
	// tenantsInMemory bounds the cache of roots, at 2 to 6 KiB each. tenantIdle is how long one stays unused.
	tenantsInMemory = 20_000
	tenantIdle      = 30 * time.Minute
)

// checkTenancy refuses a configuration under which content would be sealed for the wrong tenant, or none.
func (c Config) checkTenancy(stored *store.Tenancy) error {
	switch {
	case stored == nil:
		return nil
	case c.Tenants == nil:
		return base.Errorf(base.ErrInvalid, "the instance has tenants; add its [tenants] section to this process's configuration, and restart it")
	case c.Tenants.Separator != stored.Separator:
		return base.Errorf(base.ErrInvalid, "the instance's tenants are named up to the separator %q, which cannot change; put that back under [tenants]", stored.Separator)
	case stored.Apart && c.Tenants.KeyStore == nil:
		return base.Errorf(base.ErrRecoveryRequired, "the tenants' keys are kept apart from the content; name their store under [tenants], and restart this process")
	}
	return nil
}

// openTenants records that the instance has tenants, and reads none of them unless their roots are
// moving to a key store of their own.
func (r *Ring) openTenants(ctx context.Context, stored *store.Tenancy, h header) error {
	t, recheck := r.cfg.Tenants, cmp.Or(r.cfg.Recheck, DefaultRecheck)
	r.Roots = roots.New(roots.Config{
		Instance: r.cfg.Instance, Content: t.Content, KeyStore: t.KeyStore, Instances: r, Custody: t.Custody,
		Lease: min(LeaseLifetime, recheck), Recheck: recheck, Capacity: tenantsInMemory, OnLock: t.OnLock,
		OnEvent: r.record,
	})
	r.adopted = stored == nil || stored.Adopted
	if stored == nil {
		if err := r.changeTenancy(ctx, func(*store.Tenancy) {}); err != nil {
			return err
		}
	}
	if t.KeyStore == nil {
		return nil
	}
	// A restore of the content may have removed a key that rows are sealed under.
	if _, err := r.addKeys(ctx, h.Keys); err != nil {
		return fmt.Errorf("the key store is newer than the content's store: %w", err)
	}
	arriving := stored == nil || !stored.Apart
	if err := r.syncHeader(ctx, arriving || t.Restoring); err != nil || !arriving && !stored.Leaving {
		return err
	}
	return r.moveRootsApart(ctx)
}

// moveRootsApart can be interrupted, since the next Open goes on until Leaving is cleared.
func (r *Ring) moveRootsApart(ctx context.Context) error {
	if err := r.changeTenancy(ctx, func(t *store.Tenancy) { t.Apart, t.Leaving = true, true }); err != nil {
		return err
	}
	moved, err := r.Roots.MergeAll(ctx, store.AllTenants(ctx, r.cfg.Tenants.Content))
	if err != nil {
		return err
	}
	var left time.Time
	if moved > 0 {
		left = now()
	}
	return r.changeTenancy(ctx, func(t *store.Tenancy) { t.Leaving, t.Left = false, left })
}

func (r *Ring) changeTenancy(ctx context.Context, change func(*store.Tenancy)) error {
	_, err := r.update(ctx, func(s *store.KeyState) error {
		t := store.Tenancy{Separator: r.cfg.Tenants.Separator, Adopted: true}
		if s.Descriptor.History.Tenancy != nil {
			t = *s.Descriptor.History.Tenancy
		}
		change(&t)
		s.Descriptor.History.Tenancy = &t
		return nil
	})
	return err
}

// RecordMoved notes that none of the tenants' content is left under the instance's keys, or with
// false that some is. An erasure's statement dates the end of its backups by this.
func (r *Ring) RecordMoved(ctx context.Context, moved bool) error {
	return r.changeTenancy(ctx, func(t *store.Tenancy) {
		switch {
		case !moved:
			t.Adopted, t.Moved = true, time.Time{}
		case t.Adopted && t.Moved.IsZero():
			t.Moved = now()
		}
	})
}

// foundUnmoved records that a tenant's column has held an envelope under the instance's keys, as when a
// table is given its tenant late. Backups then hold such envelopes too, however soon it is moved.
func (r *Ring) foundUnmoved(ctx context.Context) {
	if t := r.lastDescriptor().History.Tenancy; t != nil && (!t.Adopted || !t.Moved.IsZero()) && !r.onlyReads.Load() {
		// A role that may only read cannot be the one that moves it.
		r.onlyReads.Store(errors.Is(r.RecordMoved(ctx, false), base.ErrDenied))
	}
}

// SealRoots implements roots.InstanceKeys.
func (r *Ring) SealRoots(ctx context.Context, tenant string, plain []byte) ([]byte, error) {
	return r.Seal(ctx, TenantClass, rootsPurpose, tenant, plain)
}

// OpenRoots implements roots.InstanceKeys.
func (r *Ring) OpenRoots(ctx context.Context, tenant string, sealed []byte) ([]byte, error) {
	return r.Open(ctx, rootsPurpose, tenant, sealed)
}

// Sum implements roots.InstanceKeys.
func (r *Ring) Sum(label string, message []byte) []byte { return r.stateKey.sum(label, message) }

// tenantSecrets is [Ring.Secrets] for the tenants' roots.
func (r *Ring) tenantSecrets(ctx context.Context, each func(label string, secret []byte)) error {
	locked := 0
	for row, err := range r.Tenants(ctx) {
		if err == nil {
			err = r.Roots.Secrets(ctx, row, func(id uuid.UUID, secret []byte) { each("tenant's root "+id.String(), secret) })
		}
		switch {
		case errors.Is(err, base.ErrLocked):
			locked++
		case err != nil:
			return err
		}
	}
	if locked > 0 {
		r.cfg.Log.WarnContext(ctx, "the roots of locked tenants cannot be unwrapped, and are not looked for", "tenants", locked)
	}
	return nil
}

// Tenants yields the row of every tenant, as the key store has it.
func (r *Ring) Tenants(ctx context.Context) iter.Seq2[store.Tenant, error] {
	return store.AllTenants(ctx, cmp.Or(r.cfg.Tenants.KeyStore, r.cfg.Tenants.Content))
}

// ResealRoots moves the tenants' rows off the instance's retired keys.
func (r *Ring) ResealRoots(ctx context.Context) error {
	retired, err := r.Retired(ctx)
	if err != nil || r.Roots == nil {
		return err
	}
	for row, err := range r.Tenants(ctx) {
		if err == nil && retired.Sealed(row.Sealed) {
			err = r.Roots.Reseal(ctx, row.Name)
		}
		if err != nil && !errors.Is(err, base.ErrErased) {
			return err
		}
	}
	return nil
}
