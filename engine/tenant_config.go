package engine

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/instance"
	"github.com/sealdex/sealdex/internal/keyring/roots"
)

// TenantOptions say where tenants' keys are kept. Schema.Tenants turns tenants on.
type TenantOptions struct {
	// PostgresURL or Dir keeps the keys apart from the content, so that an erasure reaches every
	// backup of the content. Losing that key store loses all tenants' content, so back it up.
	// BackupRetention is how long those backups are kept.
	PostgresURL     string
	Dir             string
	BackupRetention time.Duration

	// A tenant's own KEK is named by a URL, as a configuration file must, or else made by the host's code.
	//
	// Custody has the URLs, by tenant. Open opens those, and any that
	// [Tenant.RewrapURL] has named: give it a custody.Mux's Open.
	Custody map[string]string
	Open    custody.Opener
	// KEKs is for those that no URL can name, such as one with the host's own client. It lists the KEKs
	// that a tenant may use, or none. The first is for a tenant that has none yet. The host closes them.
	KEKs func(ctx context.Context, tenant string) ([]custody.KeyWrapper, error)
}

func (c *Config) validateTenants() error {
	o, invalid := c.Tenants, func(problem string) error { return base.Errorf(base.ErrInvalid, "tenants: %s", problem) }
	switch {
	case !c.Schema.Tenants.Enabled && (o.PostgresURL != "" || o.Dir != "" || len(o.Custody) > 0 || o.KEKs != nil):
		return invalid("their keys are configured and they are not enabled; set enabled = true")
	case o.PostgresURL != "" && o.Dir != "":
		return invalid("name one key store: a folder or a Postgres database")
	case o.Dir != "" && c.Dir != "" && within(o.Dir, c.Dir):
		return invalid("the key store is inside the content's folder, and so in its copies; put it elsewhere")
	case o.BackupRetention < 0:
		return invalid("BackupRetention is negative; leave it out if it is not known")
	case len(o.Custody) > 0 && o.Open == nil:
		return invalid("Custody names KEKs by URL; set Open")
	}
	for _, tenant := range slices.Sorted(maps.Keys(o.Custody)) {
		if err := checkTenant(c.Schema, tenant); err != nil {
			return err
		}
	}
	return nil
}

func within(path, folder string) bool {
	path, _ = filepath.Abs(path)
	folder, _ = filepath.Abs(folder)
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// checkTenant refuses a namespace given for its tenant: that would make a tenant of its own, which
// the real one's erasure would miss.
func checkTenant(declared schema.Schema, name string) error {
	if !declared.Tenants.Enabled {
		return base.Errorf(base.ErrInvalid, "the instance has no tenants; add [tenants] with enabled = true to its configuration")
	}
	if err := limit.CheckName("tenant", name); err != nil {
		return err
	}
	if owner := declared.TenantOf(name); owner != name {
		return base.Errorf(base.ErrInvalid, "%q holds the separator, so it is a namespace of the tenant %q; name the tenant", name, owner)
	}
	return nil
}

func (c *Config) tenants() instance.Tenants {
	o := c.Tenants
	return instance.Tenants{
		PostgresURL: o.PostgresURL, Dir: o.Dir, BackupRetention: o.BackupRetention,
		Custody: roots.Custody{URLs: o.Custody, Open: o.Open, Callback: o.KEKs},
	}
}
