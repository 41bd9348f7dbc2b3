package engine

import (
	"cmp"
	"context"
	"log/slog"

	"go.opentelemetry.io/otel"

	"github.com/sealdex/sealdex/internal/instance"
	"github.com/sealdex/sealdex/internal/keyring"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/postgres"
)

// Create makes a new instance under the first KEK in cfg.Custody, and opens it. It fails with
// [ErrAlreadyExists] if the store holds an instance, or a declared column holds envelopes.
func Create(ctx context.Context, cfg Config) (*Engine, error) {
	return start(ctx, &cfg, instance.Create)
}

// Open opens an instance. It never creates one, or a KEK. With another instance's store, or
// without the current KEK, it fails with [ErrRecoveryRequired] and changes nothing.
//
// It migrates an earlier release's store, which that release then refuses, and logs a warning to say
// so. A Postgres database needs [Upgrade] first, and is [ErrNotInitialised] until then.
func Open(ctx context.Context, cfg Config) (*Engine, error) { return start(ctx, &cfg, instance.Open) }

func start(ctx context.Context, c *Config, open func(context.Context, instance.Config) (*instance.Instance, error)) (*Engine, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	cfg := instance.Config{
		ID: c.Instance, Schema: c.Schema, BackupRetention: c.BackupRetention, AuditRetention: c.AuditRetention,
		Dir: c.Dir, Postgres: c.postgres(), Keyring: c.keyring(), Tenants: c.tenants(), Index: c.Indexes.withDefaults(),
		CacheDir: c.CacheDir, CacheBytes: cmp.Or(c.CacheBytes, 1<<30), Log: c.logger(),
		Tracers: cmp.Or(c.TracerProvider, otel.GetTracerProvider()), Meters: cmp.Or(c.MeterProvider, otel.GetMeterProvider()),
	}
	if c.Audit != nil {
		cfg.AuditSink = func(ctx context.Context, event store.Event) error { return c.Audit(ctx, eventOf(event)) }
	}
	in, err := open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	return &Engine{handle{instance: in}}, nil
}

func (c *Config) logger() *slog.Logger { return cmp.Or(c.Logger, slog.New(slog.DiscardHandler)) }

func (c *Config) keyring() keyring.Config {
	var classes []string
	purposes, _ := c.Schema.AllPurposes() // Validate reports its error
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
