// Package migrate does every job over a host's own Postgres tables. It converts plaintext columns
// to envelopes while the host runs, and back; it re-encrypts them; and it shows that nothing has
// been left out ([Cover]) or left behind ([Scanner]).
//
// A conversion is these calls of a [Migrator], with the host's deploys between them:
//
//	Expand(N)       add the envelope columns
//	                deploy release N, which reads either column and writes plaintext
//	Backfill        seal what is there
//	                deploy release N+1, which writes envelopes
//	Backfill        seal what N wrote meanwhile
//	Verify          open every envelope, build the indexes, compare searches
//	Enforce(N+1)    refuse plaintext
//	Scrub           remove it from live rows
//	                deploy release N+2, which names no plaintext column
//	Drop(N+2)       remove those columns
//	Rewrite         remove it from the database's files
//
// Each is idempotent, and may be interrupted at any moment and called again. [Migrator.Run] does
// them in turn: all at once for a stopped service, or else up to the next deploy. [Migrator.Plan]
// shows the SQL first. docs/migration.md is the runbook. Errors have the kinds of package engine, and
// name rows by their keys, never by their content.
package migrate

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/instance"
	"github.com/sealdex/sealdex/internal/instance/audit"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/batch"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/convert"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/postgres"
)

// Options say how hard a [Migrator] may press on the database. The zero value is useful.
type Options struct {
	// Tables narrows the work to some tables, named as they are declared. "public." may be left out.
	Tables []string

	// BatchRows is the most rows in one transaction; large rows make for fewer. The default is 1,000.
	BatchRows int
	// Workers is how many batches run at once. The default is 2.
	Workers int
	// RowsPerSecond throttles the jobs. Zero does not.
	RowsPerSecond int

	// LockTimeout is the longest that the host's queries may queue behind a wait for a lock. The
	// default is 250 ms. Such waits are repeated until GiveUpAfter, by default a minute.
	LockTimeout, GiveUpAfter time.Duration

	// KEKKeptElsewhere says that an environment KEK has a safe copy, such as in a secret manager.
	// Without it, Scrub and Drop need an escrow copy to have been recorded.
	KEKKeptElsewhere bool

	// Actor is who the audit says decrypted the values that Revert turns into plaintext, or moved a row.
	Actor string

	// OnPlan is called before a stage changes anything. An error from it stops the stage.
	OnPlan func(Plan) error
	// OnStep is called before each step, and Progress after each batch.
	OnStep   func(Step)
	Progress func(Progress)
}

// Migrator works on the tables that an engine declares. Run one stage at a time. The engine's role
// must own the tables, and be able to create functions in the engine's schema; Verify, Backfill and
// Reencrypt need only to read and update them.
type Migrator struct {
	eng       *engine.Engine
	instance  instance.Migration
	store     *postgres.Store
	options   Options
	converter *convert.Converter
}

const mostBatchRows = 100_000

// New returns a Migrator for an engine on Postgres. It needs no closing.
func New(eng *engine.Engine, o Options) (*Migrator, error) {
	if eng == nil {
		return nil, base.Errorf(base.ErrInvalid, "there is no engine; open one first")
	}
	c := instance.Of(eng)
	db, ok := c.Database()
	if !ok {
		return nil, errNeedsPostgres
	}
	if min(o.BatchRows, o.Workers, o.RowsPerSecond) < 0 || min(o.LockTimeout, o.GiveUpAfter) < 0 || o.BatchRows > mostBatchRows {
		return nil, base.Errorf(base.ErrInvalid, "an option is negative, or a batch is over %d rows; leave it out for the default", mostBatchRows)
	}
	declared := slices.Sorted(maps.Keys(c.Declared().Tables))
	var chosen []string
	for _, name := range o.Tables {
		name, err := declaredAs(declared, name)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, name)
	}
	o.Tables = declared
	if chosen != nil {
		o.Tables = pg.Distinct(chosen)
	}

	pool := db.Pool()
	return &Migrator{eng: eng, instance: c, store: db, options: o, converter: &convert.Converter{
		Ring: c.Keys(), Store: db,
		Runner: batch.Runner{
			Pool: pool, Notes: db, BatchRows: cmp.Or(o.BatchRows, 1000), RowsPerSecond: o.RowsPerSecond,
			// A batch may need a second connection, for the audit.
			Workers: min(cmp.Or(o.Workers, 2), int(pool.Config().MaxConns)-1),
			Locks:   batch.LockRetry{LockTimeout: cmp.Or(o.LockTimeout, 250*time.Millisecond), GiveUpAfter: cmp.Or(o.GiveUpAfter, time.Minute)},
		},
		Audit: func(ctx context.Context, e store.Event) error {
			return c.AuditRead(ctx, audit.Caller{Actor: cmp.Or(o.Actor, "migrate"), Route: "migrate " + e.Action}, e)
		},
	}}, nil
}

// declaredAs returns the declaration's own spelling of a table's name.
func declaredAs(declared []string, name string) (string, error) {
	at := slices.IndexFunc(declared, func(other string) bool { return catalog.Named(other) == catalog.Named(name) })
	if at < 0 {
		return "", base.Errorf(base.ErrInvalid, "no table is declared as %q; choose among %q", name, declared)
	}
	return declared[at], nil
}

var errNeedsPostgres = base.Errorf(base.ErrInvalid, "a host's tables are in Postgres, and this instance is not; configure the store with postgres")

// load describes the tables as they now stand.
func (m *Migrator) load(ctx context.Context) ([]*convert.Target, error) {
	ledger, err := m.converter.ReadLedger(ctx)
	if err != nil {
		return nil, err
	}
	tables, err := m.describe(ctx)
	for _, t := range tables {
		t.Record = ledger.Find(t)
	}
	return tables, err
}

// describe is load without the ledger.
func (m *Migrator) describe(ctx context.Context) ([]*convert.Target, error) {
	if err := m.instance.Keys().Locked(); err != nil {
		return nil, err
	}
	return convert.Load(ctx, m.store.Pool(), pg.Schema(m.store.Config().Schema), m.instance.Declared(), m.options.Tables)
}
