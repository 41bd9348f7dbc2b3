// Package hosttest takes a host's plaintext tables through a conversion, one stage at a time, for
// tests of code that must work at each.
package hosttest

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

// Host is a database with an instance in it.
type Host struct {
	*engine.Engine
	URL      string
	Pool     *pgxpool.Pool
	Migrator *migrate.Migrator
	t        testing.TB
}

// The releases of the runbook. A Host is the last, and the others have come and gone.
const reader, sealer, final = 1, 2, 3

// New runs a script in an empty database, and makes the instance.
func New(t testing.TB, script string, declared schema.Schema) *Host {
	t.Helper()
	url := pgtest.Database(t)
	pgtest.Exec(t, url, script)
	return In(t, url, declared)
}

// In makes the instance in a database that has its tables.
func In(t testing.TB, url string, declared schema.Schema) *Host {
	t.Helper()
	cfg := engine.Config{Instance: "test", Custody: []custody.KeyWrapper{enginetest.KEK(t)}, PostgresURL: url, Schema: declared, Release: sealer}
	enginetest.Check(t, enginetest.Create(t, cfg).Close())
	cfg.Release = final
	eng := enginetest.Open(t, cfg)
	return &Host{eng, url, pgtest.Pool(t, url), enginetest.Must(migrate.New(eng, migrate.Options{KEKKeptElsewhere: true}))(t), t}
}

// Expand leaves every row in plaintext, beside an empty envelope.
func (h *Host) Expand() {
	h.t.Helper()
	enginetest.Check(h.t, h.Migrator.Expand(h.t.Context(), reader))
}

// Enforce seals every row, checks it against its plaintext, and then refuses plaintext.
func (h *Host) Enforce() {
	h.t.Helper()
	enginetest.Must(h.Migrator.Backfill(h.t.Context(), "none"))(h.t)
	enginetest.Must(h.Migrator.Verify(h.t.Context()))(h.t)
	enginetest.Must(h.Migrator.Enforce(h.t.Context(), sealer))(h.t)
}

// Drop removes the plaintext columns.
func (h *Host) Drop() {
	h.t.Helper()
	enginetest.Must(h.Migrator.Scrub(h.t.Context()))(h.t)
	enginetest.Check(h.t, h.Migrator.Drop(h.t.Context(), final))
}

// Convert does all three.
func (h *Host) Convert() {
	h.t.Helper()
	h.Expand()
	h.Enforce()
	h.Drop()
}

// Reads returns the audit's record of reads.
func (h *Host) Reads() (events []engine.Event) {
	h.t.Helper()
	for event, err := range h.Events(h.t.Context(), engine.ReadTrail, time.Time{}) {
		enginetest.Check(h.t, err)
		events = append(events, event)
	}
	return events
}
