package instance

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/index/cache"
	"github.com/sealdex/sealdex/internal/instance/audit"
	"github.com/sealdex/sealdex/internal/instance/telemetry"
	"github.com/sealdex/sealdex/internal/keyring"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/embedded"
	"github.com/sealdex/sealdex/internal/store/postgres"
)

// Create makes a new instance and opens it.
func Create(ctx context.Context, cfg Config) (*Instance, error) {
	cfg.Keyring.Tenants = cfg.tenantConfig()
	state, integrityKey, err := keyring.Genesis(ctx, cfg.Keyring)
	switch {
	case err != nil:
	case cfg.Dir != "":
		err = embedded.Create(ctx, cfg.Dir, state, integrityKey)
	default:
		err = postgres.Create(ctx, cfg.Postgres, state)
	}
	if err != nil {
		return nil, errors.Join(err, custody.Close(cfg.Keyring.Custodians...))
	}
	in, err := Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	// There was no trail to write to when the first keys were made.
	minted := store.Event{Trail: store.KeyTrail, Time: time.Now().UTC(), Action: "mint", KEK: state.Descriptor.KEK}
	for _, key := range state.Keys {
		minted.IDs = append(minted.IDs, key.ID.String())
	}
	in.Audit.Key(ctx, minted)
	return in, nil
}

// Open opens an instance. It closes the custodians when it fails.
func Open(ctx context.Context, cfg Config) (*Instance, error) {
	in := &Instance{Config: cfg}
	if err := in.start(ctx); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

func (c *Config) openStore(ctx context.Context) (store.Store, error) {
	if c.Dir != "" {
		return embedded.Open(ctx, c.Dir)
	}
	return postgres.Open(ctx, c.Postgres)
}

func (in *Instance) start(ctx context.Context) (err error) {
	in.onClose(func() error { return custody.Close(in.Keyring.Custodians...) })
	if in.Purposes, err = in.Schema.AllPurposes(); err != nil {
		return err
	}
	if in.Telemetry, err = telemetry.New(in.Tracers, in.Meters); err != nil {
		return err
	}
	if in.Store, err = in.openStore(ctx); err != nil {
		return err
	}
	in.onClose(in.Store.Close)
	writes := repairing{in.Store, in}

	in.Audit = &audit.Recorder{
		Store: writes, Sink: in.AuditSink, Retention: in.AuditRetention, Log: in.Log,
		Scope: func(tenant string) audit.Scope { return in.Ring.For(tenant) }, TenantOf: in.Schema.TenantOf,
	}

	var indexes atomic.Pointer[index.Manager] // the ring may lock before there are any
	in.Keyring.OnEvent, in.Keyring.OnCall = in.Audit.Key, in.Telemetry.CustodianCall
	if in.Store.Shared() {
		in.Keyring.WatchSeals = time.Second // it may be restored under this process
	}
	in.Keyring.OnLock = func() {
		if manager := indexes.Load(); manager != nil {
			manager.EvictAll()
		}
	}
	if err := in.openTenants(ctx, indexes.Load); err != nil {
		return err
	}
	if in.Ring, err = keyring.Open(ctx, in.Store, in.Keyring, in.Store.Activate); err != nil {
		return err
	}
	in.onClose(func() error { in.Ring.Close(); return nil })

	in.startIndexes(writes)
	indexes.Store(in.Indexes)
	in.Records = &records.Store{Rows: writes, Sealer: in.Sealer, Schema: in.Schema, Indexes: in.Indexes}
	in.Audit.Start(ctx)
	in.onClose(in.Audit.Close)
	in.onClose(in.Telemetry.Close)
	return in.Telemetry.Observe(in.ID, in.Stats)
}

// Sealer returns what seals and opens all that belongs to a namespace.
func (in *Instance) Sealer(namespace string) records.Sealer {
	return in.Ring.For(in.Schema.TenantOf(namespace))
}

func (in *Instance) startIndexes(writes store.Store) {
	cfg := in.Index
	cfg.Store, cfg.Sealer, cfg.Schema, cfg.Log = writes, in.Sealer, in.Schema, in.Log
	if in.CacheDir != "" {
		cfg.Cache = cache.Open(in.CacheDir, in.CacheBytes, in.Log)
		in.onClose(func() error { cfg.Cache.Close(); return nil })
	}
	if in.Store.Shared() {
		// Another process may write unseen, and another release may share an index.
		cfg.IdleSweepEvery, cfg.Takeover = 120*cfg.SweepEvery, 15*time.Minute
		cfg.HedgeAfter = 5 * time.Second // it is across a network
	}
	in.Indexes = index.New(cfg)
	in.onClose(func() error { in.Indexes.Close(); return nil })
}
