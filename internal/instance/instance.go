// Package instance wires the parts of an open engine together. Package engine puts access control
// in front of them, and package migrate reaches them through [Migration].
package instance

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/instance/audit"
	"github.com/sealdex/sealdex/internal/instance/telemetry"
	"github.com/sealdex/sealdex/internal/keyring"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/postgres"
)

// Config is a validated engine.Config, sorted by the part that takes each setting.
type Config struct {
	ID              string
	Schema          schema.Schema
	BackupRetention time.Duration

	// Dir is the folder of an embedded store. Without one, the store is in Postgres.
	Dir      string
	Postgres postgres.Config

	Tenants Tenants

	// Open fills in the parts and callbacks of these two.
	Keyring keyring.Config
	Index   index.Config

	CacheDir   string
	CacheBytes int64

	// AuditSink, when set, takes the place of the store's trails.
	AuditSink      func(context.Context, store.Event) error
	AuditRetention time.Duration

	Log     *slog.Logger
	Tracers trace.TracerProvider
	Meters  metric.MeterProvider
}

// Instance does not change once it is open.
type Instance struct {
	Config
	Purposes map[string]schema.Purpose // every one, with its class

	Store     store.Store
	Ring      *keyring.Ring
	Records   *records.Store
	Indexes   *index.Manager
	Audit     *audit.Recorder
	Telemetry *telemetry.Telemetry

	closers  []func() error
	closing  sync.Once
	closeErr error
}

// Close releases the parts, in the reverse of the order in which they were opened.
func (in *Instance) Close() error {
	in.closing.Do(func() {
		for _, release := range slices.Backward(in.closers) {
			in.closeErr = errors.Join(in.closeErr, release())
		}
	})
	return in.closeErr
}

func (in *Instance) onClose(release func() error) { in.closers = append(in.closers, release) }

// Stats answers from memory, but for the lag of an engine that is in use.
func (in *Instance) Stats() telemetry.Reading {
	s := in.Indexes.Stats()
	return telemetry.Reading{
		LoadedIndexes: s.Loaded, MemoryBytes: s.MemoryBytes, Lag: in.Indexes.Lag(),
		CacheHits: s.CacheHits, CacheMisses: s.CacheMisses, SealsLeft: in.Ring.SealsLeft(),
	}
}
