// Package core is an open engine's parts. It lets this module's other packages reach them without
// the engine exporting them.
package core

import (
	"io"
	"log/slog"
	"time"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/audit"
	"github.com/sealdex/sealdex/internal/cache"
	"github.com/sealdex/sealdex/internal/embedded"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/keyring"
	"github.com/sealdex/sealdex/internal/postgres"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/telemetry"
)

// Core does not change once the engine is open.
type Core struct {
	Instance        string
	Schema          schema.Schema
	Purposes        map[string]schema.Purpose // every one, with its class
	Release         int64
	BackupRetention time.Duration

	Store    store.Store
	Postgres *postgres.Store // Store again, or nil
	Embedded *embedded.Store // Store again, or nil

	Ring      *keyring.Ring
	Cache     *cache.Cache
	Indexes   *index.Set
	Audit     *audit.Recorder
	Telemetry *telemetry.Telemetry
	Log       *slog.Logger
}

// Of returns the parts of an *engine.Engine. Package engine sets it, since it cannot be imported
// from here.
var Of func(eng io.Closer) *Core
