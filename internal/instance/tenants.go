package instance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/instance/audit"
	"github.com/sealdex/sealdex/internal/keyring"
	"github.com/sealdex/sealdex/internal/keyring/roots"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/convert"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/keydir"
	"github.com/sealdex/sealdex/internal/store/postgres"
)

// Tenants is engine.TenantOptions, which documents it.
type Tenants struct {
	PostgresURL, Dir string
	BackupRetention  time.Duration
	Custody          roots.Custody
	// Restoring lets the key store be empty.
	Restoring bool
}

// tenantConfig returns what the ring needs to have tenants, less the stores, or nil.
func (c *Config) tenantConfig() *keyring.TenantConfig {
	if !c.Schema.Tenants.Enabled {
		return nil
	}
	t := &keyring.TenantConfig{
		Separator: c.Schema.Tenants.Separator, Custody: c.Tenants.Custody, Restoring: c.Tenants.Restoring, AuditPurpose: audit.PayloadPurpose,
	}
	purposes, _ := c.Schema.AllPurposes() // already validated
	for _, name := range slices.Sorted(maps.Keys(purposes)) {
		if purposes[name].AcrossTenants {
			t.AcrossTenants = append(t.AcrossTenants, name)
		}
	}
	for _, table := range c.Schema.Tables {
		if !pg.Tenanted(c.Schema, table) {
			continue
		}
		for _, column := range table.Seal {
			t.Purposes = append(t.Purposes, column.Purpose)
		}
		for _, column := range table.Blind {
			if !column.AcrossTenants {
				t.Purposes = append(t.Purposes, column.Purpose)
			}
		}
	}
	return t
}

// NeedsTenant reports whether a purpose is that of a column whose rows have a tenant.
func (in *Instance) NeedsTenant(purpose string) bool {
	return in.Keyring.Tenants != nil && slices.Contains(in.Keyring.Tenants.Purposes, purpose)
}

// openTenants gives the ring's configuration its stores. There are no indexes yet.
func (in *Instance) openTenants(ctx context.Context, indexes func() *index.Manager) error {
	t := in.tenantConfig()
	if t == nil {
		return nil
	}
	in.Keyring.Tenants, t.Content = t, in.Store
	t.OnLock = func(tenant string) {
		if manager := indexes(); manager != nil {
			manager.Forget(in.of(tenant))
		}
	}
	if in.Tenants.Dir != "" {
		t.KeyStore = keydir.Dir(in.Tenants.Dir)
	}
	if in.Tenants.PostgresURL == "" {
		return nil
	}
	apart, err := postgres.OpenKeyStore(in.Tenants.PostgresURL)
	if err != nil {
		return err
	}
	t.KeyStore = apart
	in.onClose(apart.Close)
	if content, ok := in.Database(); ok {
		same, err := apart.SameDatabase(ctx, content)
		if same {
			err = base.Errorf(base.ErrInvalid, "the tenants' key store is in the content's database, and so in its dumps; give it a database of its own")
		}
		return err
	}
	return nil
}

// of returns the test of whether a namespace is a tenant's.
func (in *Instance) of(tenant string) func(namespace string) bool {
	return func(namespace string) bool { return in.Schema.TenantOf(namespace) == tenant }
}

// IndexesOf lists the indexes of some namespaces.
func (in *Instance) IndexesOf(ctx context.Context, picks func(namespace string) bool) ([]store.Index, error) {
	names, err := in.Store.List(ctx)
	return slices.DeleteFunc(names, func(name store.Index) bool { return !picks(name.Namespace) }), err
}

// Tracked reports whether an index's records are rows of a host's table.
func (in *Instance) Tracked(name store.Index) bool {
	return records.NewCodec(nil, in.Schema, name).Tracked()
}

// EraseTenant removes a tenant's roots, and then what it can of its ciphertext.
func (in *Instance) EraseTenant(ctx context.Context, tenant string) (store.Tombstone, error) {
	// A mistyped name must not be reported as an erasure, while the real tenant lives on.
	if _, err := in.Ring.Roots.Status(ctx, tenant); errors.Is(err, base.ErrNotFound) {
		remains, failed := in.Remains(ctx, tenant)
		if failed != nil || remains.Indexes == 0 && remains.Unmoved() == 0 {
			return store.Tombstone{}, cmp.Or(failed, err)
		}
	}
	tombstone, err := in.Ring.Roots.Erase(ctx, tenant)
	if err != nil {
		return tombstone, err
	}
	if err := in.deleteCiphertext(ctx, tenant); err != nil {
		return tombstone, fmt.Errorf("the tenant's keys are erased, but not all of its records are deleted; erase it again: %w", err)
	}
	return tombstone, nil
}

func (in *Instance) deleteCiphertext(ctx context.Context, tenant string) error {
	names, err := in.IndexesOf(ctx, in.of(tenant))
	if err != nil {
		return err
	}
	for _, name := range names {
		if in.Tracked(name) {
			err = in.Store.DropSegments(ctx, name)
		} else {
			err = in.Indexes.Drop(ctx, name)
		}
		if err != nil {
			return err
		}
	}
	in.Indexes.Forget(in.of(tenant))
	return in.Store.Erase(ctx, time.Time{})
}

// Remains is what the store has of a tenant.
type Remains struct {
	// Indexes counts those of the engine's own records.
	Indexes int
	Tables  []store.TenantValues
	// Converted says that some table held plaintext, and so may some backups.
	Converted bool
}

// Unmoved counts the values in the host's tables that the tenant's root does not cover.
func (r Remains) Unmoved() (n int64) {
	for _, table := range r.Tables {
		n += table.Unmoved
	}
	return n
}

// Remains looks, rather than remember what re-encryption has done.
func (in *Instance) Remains(ctx context.Context, tenant string) (r Remains, err error) {
	names, err := in.IndexesOf(ctx, in.of(tenant))
	if err != nil {
		return r, err
	}
	r.Indexes = len(slices.DeleteFunc(names, in.Tracked))
	ledger, err := in.Store.Note(ctx, convert.LedgerNote)
	if err != nil {
		return r, err
	}
	r.Converted = ledger != nil
	r.Tables, err = in.Store.CountTenantValues(ctx, tenant)
	return r, err
}
