package engine

import (
	"context"
	"errors"
	"io"

	"github.com/sealdex/sealdex/internal/instance"
)

// KeyCounts says how many data keys and tenants a file of keys holds, or for a merge how many data
// keys it added and how many tenants it compared.
type KeyCounts struct {
	Keys    int `json:"keys"`
	Tenants int `json:"tenants,omitempty"`
}

// Export writes the wrapped keys, to be merged after the store is restored to before some of them
// were made. Envelopes that the host keeps in queues and buckets need that. The file holds tenants'
// keys too unless they are kept apart. It is as sealed as a backup, and needs today's KEK.
func (k *Keys) Export(ctx context.Context, w io.Writer) (KeyCounts, error) {
	tenants := k.instance.Keyring.Tenants
	return k.export(ctx, w, tenants != nil && tenants.KeyStore == nil)
}

// BackupTenants is Export that always holds the tenants' keys: a backup of their key store. An
// erasure does not reach the file, so let it expire.
func (k *Keys) BackupTenants(ctx context.Context, w io.Writer) (KeyCounts, error) {
	if k.instance.Keyring.Tenants == nil {
		return KeyCounts{}, checkTenant(k.instance.Schema, "")
	}
	return k.export(ctx, w, true)
}

func (k *Keys) export(ctx context.Context, w io.Writer, tenants bool) (KeyCounts, error) {
	ctx, err := k.manage(ctx)
	if err != nil {
		return KeyCounts{}, err
	}
	counts, err := k.instance.Ring.Export(ctx, w, tenants)
	return KeyCounts(counts), err
}

// Merge adds the keys that an export has and the store lacks, and then rotates. It needs the KEK
// that the export was made under in [Config.Custody]. It refuses another instance's file, and never
// brings back a tenant that either side has erased.
func (k *Keys) Merge(ctx context.Context, export io.Reader) (KeyCounts, error) {
	ctx, err := k.manage(ctx)
	if err != nil {
		return KeyCounts{}, err
	}
	counts, err := k.instance.Ring.Merge(ctx, export)
	return KeyCounts(counts), err
}

// RestoreTenants merges what [Keys.BackupTenants] wrote into the key store that cfg names, which may
// be empty. It is not a method of [Keys] because [Open] refuses an empty key store, so there is no
// engine yet. Restore the content first, if that was lost too.
func RestoreTenants(ctx context.Context, cfg Config, backup io.Reader) (KeyCounts, error) {
	e, err := start(ctx, &cfg, func(ctx context.Context, cfg instance.Config) (*instance.Instance, error) {
		cfg.Tenants.Restoring = true
		return instance.Open(ctx, cfg)
	})
	if err != nil {
		return KeyCounts{}, err
	}
	counts, err := e.Keys().Merge(ctx, backup)
	return counts, errors.Join(err, e.Close())
}
