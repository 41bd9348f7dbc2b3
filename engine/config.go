package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/search/rank"
)

// Config describes an instance. It needs Instance, Custody and a store; every other field has a
// useful zero value. Do not change its maps and slices once an engine has it.
type Config struct {
	// Instance is the installation's ID. It is bound into every envelope, so it never changes.
	Instance string
	// Custody lists the KEKs that this process may use. The store says which is current; [Create]
	// takes the first.
	Custody []custody.KeyWrapper
	Schema  schema.Schema

	// Dir is the folder of an embedded store, which one process holds at a time.
	Dir string
	// Postgres is the host's pool. The engine copies its settings into a few connections of its
	// own, so it never waits for the host's. It takes the place of PostgresURL.
	Postgres    *pgxpool.Pool
	PostgresURL string
	// PostgresSchema holds the engine's tables. The default is "sealdex".
	PostgresSchema string

	// CacheDir, when set, keeps sealed segments on local disk, so that a restart does not download
	// them. It is disposable. CacheBytes bounds it; the default is 1 GiB.
	CacheDir   string
	CacheBytes int64

	// Release numbers the host's own releases. Open refuses one that a conversion has ruled out.
	// Zero is for tools, which are never refused.
	Release int64
	// BackupRetention is how long backups are kept. It dates the end of the need for a former KEK,
	// and of the plaintext that a conversion leaves in them.
	BackupRetention time.Duration

	Keys    KeyOptions
	Indexes IndexOptions
	Tenants TenantOptions

	// Audit, when set, gets audit events in place of the store. It must keep an event durably
	// before it returns nil; an error fails the read or the deletion.
	Audit func(context.Context, Event) error
	// AuditRetention, when set, is how long the store keeps an audit event. Older ones are pruned
	// at Open, and then hourly while events are being recorded.
	AuditRetention time.Duration

	// Logger is silent by default. The providers default to OpenTelemetry's global ones.
	Logger         *slog.Logger
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
}

// KeyOptions say how long data keys serve.
type KeyOptions struct {
	// MaxSeals is how many values one key seals. The default is 2^30, and the most 2^32.
	MaxSeals int64
	// MaxAge is how long one key seals. The default is 90 days.
	MaxAge time.Duration
	// Recheck is how often a custodian is asked whether the KEK may still be used. A definite refusal
	// locks the engine, or the tenant whose KEK it is, until access returns. An outage does not. By
	// default one across a network is asked every five minutes, and only while keys are in use.
	Recheck time.Duration
}

// IndexOptions say how indexes are kept.
type IndexOptions struct {
	// MemoryBytes is the budget for loaded indexes, and for building and merging them. Those searched
	// longest ago, or never, are evicted first; one that passes it alone stays beside the others while
	// it is used. The default is 512 MiB.
	MemoryBytes int64
	// EvictAfter is how long an unused index stays in memory. The default is 30 minutes.
	EvictAfter time.Duration
	// Changes become a stored segment when there are FlushRecords of them (default 1,000), or the
	// oldest is FlushAfter old (default 5 minutes). They are searchable from the start.
	FlushRecords int
	FlushAfter   time.Duration
	// EraseAfter is how long after a flush a deleted record may stay in a segment, or in the files of
	// an embedded store. The default is 24 hours.
	EraseAfter time.Duration
	// SweepEvery is how often a busy engine looks for that work. The default is 30 seconds.
	SweepEvery time.Duration
}

func (o IndexOptions) withDefaults() index.Config {
	return index.Config{
		MemoryBytes:  cmp.Or(o.MemoryBytes, 512<<20),
		EvictAfter:   cmp.Or(o.EvictAfter, 30*time.Minute),
		FlushRecords: cmp.Or(o.FlushRecords, 1000),
		FlushAfter:   cmp.Or(o.FlushAfter, 5*time.Minute),
		EraseAfter:   cmp.Or(o.EraseAfter, 24*time.Hour),
		SweepEvery:   cmp.Or(o.SweepEvery, 30*time.Second),
	}
}

func (c *Config) onPostgres() bool { return c.Postgres != nil || c.PostgresURL != "" }

// Validate reports every problem in the configuration. It reaches no store or custodian.
func (c *Config) Validate() error {
	problems := []error{c.keyring().Validate(), c.Schema.Validate(), c.validateTenants()}
	problem := func(format string, args ...any) {
		problems = append(problems, base.Errorf(base.ErrInvalid, format, args...))
	}
	if (c.Dir != "") == c.onPostgres() {
		problem("name one store: a folder or a Postgres database")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Schema.Tables)) {
		if c.Schema.Tables[name].Index != nil && c.Dir != "" {
			problem("table %s is tracked, which needs Postgres; remove its index or change the store", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Schema.Corpora)) {
		if _, err := rank.New(c.Schema.Corpora[name]); err != nil {
			problems = append(problems, fmt.Errorf("corpus %s: %w", name, err))
		}
	}
	numbers := map[string]int64{
		"CacheBytes": c.CacheBytes, "Release": c.Release, "BackupRetention": int64(c.BackupRetention),
		"AuditRetention": int64(c.AuditRetention),
		"MaxSeals":       c.Keys.MaxSeals, "MaxAge": int64(c.Keys.MaxAge), "Recheck": int64(c.Keys.Recheck),
		"MemoryBytes": c.Indexes.MemoryBytes, "EvictAfter": int64(c.Indexes.EvictAfter),
		"FlushRecords": int64(c.Indexes.FlushRecords), "FlushAfter": int64(c.Indexes.FlushAfter),
		"EraseAfter": int64(c.Indexes.EraseAfter), "SweepEvery": int64(c.Indexes.SweepEvery),
	}
	for _, name := range slices.Sorted(maps.Keys(numbers)) {
		if numbers[name] < 0 {
			problem("%s is negative; leave it out for the default", name)
		}
	}
	return errors.Join(problems...)
}
