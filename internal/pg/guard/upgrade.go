package guard

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// eachTable calls visit with each declared table that exists and seals or blinds a column.
func eachTable(ctx context.Context, tx pgx.Tx, declared schema.Schema, visit func(name string, t *catalog.Table) error) error {
	names := map[catalog.Relation]string{}
	for name, spec := range declared.Tables {
		if len(spec.Seal)+len(spec.Blind) > 0 {
			names[catalog.Named(name)] = name
		}
	}
	if len(names) == 0 {
		return nil
	}
	tables, err := catalog.Read(ctx, tx, slices.Collect(maps.Keys(names))...)
	if err != nil {
		return err
	}
	for _, t := range tables {
		if t.Materialised {
			continue
		}
		if err := visit(names[t.Relation], t); err != nil {
			return err
		}
	}
	return nil
}

// UpgradeSQL returns the statements that guard the declared tables: all of them, or those that need it.
func UpgradeSQL(ctx context.Context, tx pgx.Tx, home pg.Schema, declared schema.Schema, all bool) (script string, err error) {
	err = eachTable(ctx, tx, declared, func(name string, t *catalog.Table) error {
		g, err := New(home, t, declared, name)
		if err != nil || len(g.triggers) == 0 {
			return err
		}
		missing, err := pg.MissingTriggers(ctx, tx, t.SQL(), g.names())
		if err != nil || !all && len(missing)+len(g.outdated()) == 0 {
			return err
		}
		script += "\n-- A guarded table\n" + g.install()
		return g.checkTenant(ctx, tx)
	})
	return script, err
}

// checkTenant has the server parse the tenant now, or else every write would fail on it later.
func (g *Guard) checkTenant(ctx context.Context, tx pgx.Tx) error {
	if !g.tenant.needsFunction() {
		return nil
	}
	_, err := tx.Exec(ctx, fmt.Sprintf("SET LOCAL search_path = %s; SELECT %s, %s FROM %s sealdex_row LIMIT 0",
		pg.SafePath, g.tenant.sql("sealdex_row"), g.tenant.differs("sealdex_row"), g.table.SQL()))
	if pg.RefusedAs(err, "42") && !pg.RefusedAs(err, "42501") || pg.RefusedAs(err, "3F") {
		return base.Errorf(base.ErrInvalid, "table %s: its tenant or namespace is neither a column nor an expression over the row (%s); "+
			"correct it, and name other tables and functions with their schema", g.table, err.Error())
	}
	return err
}

// Problems describes the declared tables that are not guarded as they should be.
func Problems(ctx context.Context, tx pgx.Tx, home pg.Schema, declared schema.Schema) (problems []string, err error) {
	err = eachTable(ctx, tx, declared, func(name string, t *catalog.Table) error {
		g, err := New(home, t, declared, name)
		if err != nil {
			problems = append(problems, err.Error())
			return nil
		}
		shared, err := Duplicates(ctx, tx, t, declared.Tables[name].Key)
		if err != nil {
			return err
		}
		if shared != "" {
			problems = append(problems, fmt.Sprintf("table %s has %s", name, shared))
		}
		missing, err := pg.MissingTriggers(ctx, tx, t.SQL(), g.names())
		if len(missing) > 0 {
			problems = append(problems, fmt.Sprintf("table %s is not guarded, so it would take envelopes that never open; run sealdex upgrade", name))
		}
		if differs := g.tenant.differs("sealdex_row"); err == nil && differs != "false" {
			var rows int64
			err = tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*) FROM %s sealdex_row WHERE %s", t.SQL(), differs)).Scan(&rows)
			if rows > 0 {
				problems = append(problems, fmt.Sprintf("table %s has rows whose tenant is not that of their namespace: %d; move them to one or the other", name, rows))
			}
		}
		return err
	})
	return problems, err
}

// CheckNothingSealed refuses a database that has been another instance's: new keys would open
// none of its envelopes, and match none of its tokens.
func CheckNothingSealed(ctx context.Context, tx pgx.Tx, home pg.Schema, declared schema.Schema) error {
	return eachTable(ctx, tx, declared, func(name string, t *catalog.Table) error {
		var columns []string
		for _, sealed := range declared.Tables[name].Seal {
			columns = append(columns, sealed.Into)
		}
		for _, blinded := range declared.Tables[name].Blind {
			columns = append(columns, blinded.Into)
		}
		for _, column := range slices.DeleteFunc(pg.Distinct(columns), func(column string) bool { return !t.Has(column) }) {
			var used bool
			if err := tx.QueryRow(ctx, fmt.Sprintf("SELECT EXISTS (SELECT FROM %s WHERE %s IS NOT NULL)", t.SQL(), pg.Quote(column))).Scan(&used); err != nil {
				return err
			}
			if used {
				return base.Errorf(base.ErrAlreadyExists, "column %q of table %s already holds sealed values, which a new instance could not read; restore schema %q from the same backup",
					column, name, home)
			}
		}
		return nil
	})
}
