// Package instance is an open engine's parts. It lets this module's other packages reach them without
// the engine exporting them.
package instance

import (
	"io"
	"log/slog"
	"time"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/index/cache"
	"github.com/sealdex/sealdex/internal/instance/audit"
	"github.com/sealdex/sealdex/internal/instance/telemetry"
	"github.com/sealdex/sealdex/internal/keyring"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/embedded"
	"github.com/sealdex/sealdex/internal/store/postgres"
)

// Instance does not change once the engine is open.
type Instance struct {
	ID              string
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
var Of func(eng io.Closer) *Instance
