package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/index/cache"
	"github.com/sealdex/sealdex/internal/instance"
	"github.com/sealdex/sealdex/internal/instance/audit"
	"github.com/sealdex/sealdex/internal/instance/telemetry"
	"github.com/sealdex/sealdex/internal/keyring"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/embedded"
	"github.com/sealdex/sealdex/internal/store/postgres"
)

// Create makes a new instance under the first KEK in cfg.Custody, and opens it. It fails with
// [ErrAlreadyExists] if the store holds an instance, or a declared column holds envelopes.
func Create(ctx context.Context, cfg Config) (*Engine, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	state, integrityKey, err := keyring.Genesis(ctx, cfg.keyring())
	switch {
	case err != nil:
	case cfg.onPostgres():
		err = postgres.Create(ctx, cfg.postgres(), state)
	default:
		err = embedded.Create(ctx, cfg.Dir, state, integrityKey)
	}
	if err != nil {
		return nil, errors.Join(err, custody.Close(cfg.Custody...))
	}
	e, err := Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	// There was no trail to write to when the first keys were made.
	minted := store.Event{Trail: store.KeyTrail, Time: time.Now().UTC(), Action: "mint", KEK: state.Descriptor.KEK}
	for _, key := range state.Keys {
		minted.IDs = append(minted.IDs, key.ID.String())
	}
	e.instance.Audit.Key(ctx, minted)
	return e, nil
}

// Open opens an instance. It never creates one, or a KEK. With another instance's store, or
// without the current KEK, it fails with [ErrRecoveryRequired] and changes nothing.
func Open(ctx context.Context, cfg Config) (*Engine, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	e := &Engine{handle: handle{instance: &instance.Instance{
		ID: cfg.Instance, Schema: cfg.Schema, Release: cfg.Release,
		BackupRetention: cfg.BackupRetention, Log: cfg.logger(),
	}}}
	if err := e.start(ctx, &cfg); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

func (e *Engine) start(ctx context.Context, cfg *Config) (err error) {
	c := e.instance
	e.onClose(func() error { return custody.Close(cfg.Custody...) })
	if c.Purposes, err = cfg.Schema.AllPurposes(); err != nil {
		return err
	}
	c.Telemetry, err = telemetry.New(cmp.Or(cfg.TracerProvider, otel.GetTracerProvider()), cmp.Or(cfg.MeterProvider, otel.GetMeterProvider()))
	if err != nil {
		return err
	}

	if cfg.onPostgres() {
		c.Postgres, err = postgres.Open(ctx, cfg.postgres())
		c.Store = c.Postgres
	} else {
		c.Embedded, err = embedded.Open(ctx, cfg.Dir)
		c.Store = c.Embedded
	}
	if err != nil {
		return err
	}
	e.onClose(c.Store.Close)

	c.Audit = &audit.Recorder{Sink: c.Store.AppendEvent, Log: c.Log}
	if host := cfg.Audit; host != nil {
		c.Audit.Sink = func(ctx context.Context, event store.Event) error { return host(ctx, eventOf(event)) }
	}

	var indexes atomic.Pointer[index.Set] // the ring may lock before there are any
	ring := cfg.keyring()
	ring.OnEvent, ring.OnCall = c.Audit.Key, c.Telemetry.CustodianCall
	ring.OnLock = func() {
		if set := indexes.Load(); set != nil {
			set.EvictAll()
		}
	}
	if c.Ring, err = keyring.Open(ctx, c.Store, ring, c.Store.Activate); err != nil {
		return err
	}
	e.onClose(func() error { c.Ring.Close(); return nil })

	if cfg.CacheDir != "" {
		c.Cache = cache.Open(cfg.CacheDir, cmp.Or(cfg.CacheBytes, 1<<30), c.Log)
		e.onClose(func() error { c.Cache.Close(); return nil })
	}
	c.Indexes = index.New(cfg.indexes(c))
	indexes.Store(c.Indexes)
	e.onClose(func() error { c.Indexes.Close(); return nil })

	e.onClose(c.Telemetry.Close)
	return c.Telemetry.Observe(func() telemetry.Reading { return telemetry.Reading(e.Stats()) })
}

func (c *Config) logger() *slog.Logger { return cmp.Or(c.Logger, slog.New(slog.DiscardHandler)) }

func (c *Config) keyring() keyring.Config {
	var classes []string
	purposes, _ := c.Schema.AllPurposes() // already validated
	for _, p := range purposes {
		if !p.Blind {
			classes = append(classes, p.Class)
		}
	}
	for _, corpus := range c.Schema.Corpora {
		classes = append(classes, records.Class(corpus))
	}
	return keyring.Config{
		Instance: c.Instance, Custodians: c.Custody, Classes: classes, Release: c.Release, Log: c.logger(),
		MaxSeals: c.Keys.MaxSeals, MaxAge: c.Keys.MaxAge, Recheck: c.Keys.Recheck,
	}
}

func (c *Config) postgres() postgres.Config {
	pg := postgres.Config{Pool: c.Postgres, Schema: c.PostgresSchema, Declared: c.Schema}
	if pg.Pool == nil {
		pg.URL = c.PostgresURL
	}
	return pg
}

func (c *Config) indexes(parts *instance.Instance) index.Config {
	o := c.Indexes.withDefaults()
	cfg := index.Config{
		Store: parts.Store, Sealer: parts.Ring, Cache: parts.Cache, Schema: c.Schema, Log: parts.Log,
		MemoryBytes: o.MemoryBytes, EvictAfter: o.EvictAfter, FlushRecords: o.FlushRecords,
		FlushAfter: o.FlushAfter, EraseAfter: o.EraseAfter, SweepEvery: o.SweepEvery,
	}
	if c.onPostgres() {
		// Only there can another process write unseen, or another release share the index.
		cfg.IdleSweepEvery, cfg.Takeover = 120*o.SweepEvery, 15*time.Minute
	}
	return cfg
}
