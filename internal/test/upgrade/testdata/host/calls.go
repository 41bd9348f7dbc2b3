package main

import (
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

func inTransaction(work func(pgx.Tx) error) { check(pgx.BeginFunc(ctx, pool, work)) }

var calls = map[string]func(){
	"open":              open,
	"close":             func() { check(eng.Close()) },
	"fill":              fill,
	"fill tables":       fillTables,
	"start conversions": startConversions,
	"describe":          describe,
	"health":            func() { check(eng.Health(ctx)) },

	// A replica that has been serving holds its indexes, and has seals in reserve.
	"serve": func() {
		for _, corpus := range []string{"chat", "notes"} {
			must(eng.Index("a", corpus).Search(ctx, search.Query{Text: "kettle"}))
		}
		check(chat().Put(ctx, record(5)))
	},
	"insert a row": func() { insertNote(100) },
	"delete a row": func() { must(pool.Exec(ctx, `DELETE FROM notes WHERE id = 100`)) },

	"Put":      func() { check(chat().Put(ctx, record(200))) },
	"PutTx":    func() { inTransaction(func(tx pgx.Tx) error { return chat().PutTx(ctx, tx, record(200)) }) },
	"Delete":   func() { check(chat().Delete(ctx, "m5")) },
	"DeleteTx": func() { inTransaction(func(tx pgx.Tx) error { return chat().DeleteTx(ctx, tx, "m5") }) },
	"Put of a new model": func() {
		check(eng.Index("c", "other").Put(ctx, search.Record{ID: "1", Vector: []float32{1}, Model: "other"}))
	},
	"Purge":            func() { must(chat().Purge(ctx, time.Now())) },
	"Drop":             func() { check(chat().Drop(ctx)) },
	"Flush":            func() { check(chat().Flush(ctx)) },
	"Compact":          func() { check(chat().Compact(ctx)) },
	"Reindex":          func() { check(chat().Reindex(ctx)) },
	"Reindex a table":  func() { check(eng.Index("a", "notes").Reindex(ctx)) },
	"Search":           func() { must(chat().Search(ctx, search.Query{Text: "kettle"})) },
	"Search a table":   func() { must(eng.Index("a", "notes").Search(ctx, search.Query{Text: "kettle"})) },
	"Search as reader": func() { must(view().Index("b", "memory").Search(ctx, search.Query{Text: "kettle"})) },
	"Get as reader":    func() { must(view().Index("b", "memory").Get(ctx, "m5")) },
	"Count":            func() { must(chat().Count(ctx, search.Filter{})) },
	"Verify":           func() { must(eng.Verify(ctx, engine.VerifyOptions{})) },
	"Upgrade":          func() { check(engine.Upgrade(ctx, cfg)) },
	"Open":             func() { check(must(engine.Open(ctx, cfg)).Close()) },

	"Keys.Rotate": func() { check(eng.Keys().Rotate(ctx)) },
	"Keys.Retire": func() {
		for _, key := range must(eng.Keys().List(ctx)).Keys {
			if key.Class == "content" && key.Status == "active" {
				check(eng.Keys().Retire(ctx, key.ID))
			}
		}
	},
	"Keys.Reencrypt": func() { must(eng.Keys().Reencrypt(ctx, engine.ReencryptOptions{})) },
	"Keys.Rewrap":    func() { must(eng.Keys().Rewrap(ctx, cfg.Custody[1], engine.RewrapOptions{})) },
	"Keys.RecordEscrow": func() {
		check(eng.Keys().RecordEscrow(ctx, engine.Escrow{KEK: must(eng.Keys().List(ctx)).KEK, Holders: []string{"safe"}, Created: epoch}))
	},
	"Keys.Destroy": func() { must(eng.Keys().Destroy(ctx, "acme")) },

	"migrate.Expand":       func() { check(migrator("plain").Expand(ctx, 43)) },
	"migrate.Expand again": func() { check(migrator("halfway").Expand(ctx, 43)) },
	"migrate.Backfill":     func() { must(migrator("halfway").Backfill(ctx, "nightly")) },
	"migrate.Verify":       func() { must(migrator("backfilled").Verify(ctx)) },
	"migrate.Enforce":      func() { must(migrator("verified").Enforce(ctx, 43)) },
	"migrate.Scrub":        func() { must(migrator("enforced").Scrub(ctx)) },
	"migrate.Drop":         func() { check(migrator("scrubbed").Drop(ctx, 43)) },
	"migrate.Rewrite":      func() { check(migrator("dropped").Rewrite(ctx)) },
	"migrate.Revert":       func() { must(migrator("backfilled").Revert(ctx)) },
	"migrate.FinishRevert": func() { check(migrator("reverted").FinishRevert(ctx)) },
	"migrate.Reencrypt":    func() { must(migrator("notes").Reencrypt(ctx)) },
}
