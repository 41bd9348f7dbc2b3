package sealgorm

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/sealdex/sealdex/engine/sealgorm/internal/replay"
	"github.com/sealdex/sealdex/engine/sealgorm/internal/statement"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/hostrow"
)

// A call is one of GORM's statements. While GORM runs it, the call stands in for its connection.
type call struct {
	*Plugin
	db   *gorm.DB
	stmt *gorm.Statement
	ctx  context.Context
	by   access
	pool gorm.ConnPool

	loggable bool // the statement's SQL and values are known to hold no content
	opened   bool // its result does
}

// around wraps one of GORM's callbacks. build, if there is one, writes the SQL of a statement on a
// declared table, and reports whether there is anything to run.
func (p *Plugin) around(run func(*gorm.DB), build func(*call, *hostrow.Table) (bool, error)) func(*gorm.DB) {
	return func(db *gorm.DB) {
		stmt := db.Statement
		// GORM builds a subquery like this. It is rewritten with the statement that it is put into.
		subquery := build == nil && db.DryRun && db.Logger == logger.Discard
		if subquery || stmt.Context.Value(migratingKey{}) != nil {
			run(db)
			return
		}
		c := &call{Plugin: p, db: db, stmt: stmt, ctx: stmt.Context, by: p.access(stmt.Context), pool: stmt.ConnPool}
		defer c.finish()
		p.learn(stmt.Schema)
		if build != nil && db.Error == nil && stmt.SQL.Len() == 0 {
			t, err := c.target()
			proceed := true
			if t != nil {
				proceed, err = build(c, t)
			}
			if db.AddError(err) != nil || !proceed {
				return
			}
		}
		stmt.ConnPool = c
		run(db)
	}
}

// finish leaves the statement fit for GORM's logger, which prints it with its values.
func (c *call) finish() {
	c.stmt.ConnPool = c.pool
	if !c.loggable && c.stmt.SQL.Len() > 0 {
		_, err := c.prepare(c.stmt.SQL.String(), c.stmt.Vars)
		if c.db.Error == nil {
			_ = c.db.AddError(err)
		}
	}
	if c.opened && c.db.Error != nil && strings.Contains(c.db.Error.Error(), "sql: Scan error") {
		// That error quotes the value, and has no type to know it by.
		c.db.Error = refuse("a column of the result does not fit its field; compare the model's types with the table's")
	}
}

// target returns the declared table that a write is to, or nil.
func (c *call) target() (*hostrow.Table, error) {
	name := pg.Quote(c.stmt.Table)
	if c.stmt.TableExpr != nil {
		name = c.stmt.TableExpr.SQL
	}
	return c.table(relation(name))
}

// relation reads a table's name as SQL spells it. It is zero for a subquery.
func relation(sql string) catalog.Relation {
	if sources := statement.Parse("UPDATE " + sql).Sources; len(sources) > 0 {
		return catalog.Relation{Schema: sources[0].Schema, Name: sources[0].Table}
	}
	return catalog.Relation{}
}

// table returns the declared table of that name, or the model's if the name is one of its partitions.
func (c *call) table(name catalog.Relation) (*hostrow.Table, error) {
	t, err := c.declaredTable(name)
	if t != nil || err != nil || c.stmt.Schema == nil {
		return t, err
	}
	t, err = c.declaredTable(relation(c.stmt.Quote(c.stmt.Schema.Table)))
	if t == nil || !slices.ContainsFunc(t.Heaps, func(h catalog.Heap) bool {
		return h.Name == name.Name && (name.Schema == "" || name.Schema == h.Schema)
	}) {
		return nil, err
	}
	return t, nil
}

func (c *call) declaredTable(name catalog.Relation) (*hostrow.Table, error) {
	declared, err := c.set.Find(name)
	if declared == "" {
		return nil, err
	}
	return c.set.Table(c.ctx, declared)
}

// prepare rewrites GORM's statement, and leaves the logger what will be sent, or else nothing.
func (c *call) prepare(sql string, args []any) (*rewritten, error) {
	r, err := c.rewrite(sql, args)
	c.stmt.SQL.Reset()
	c.stmt.Vars, c.loggable = nil, true
	if err == nil {
		c.stmt.SQL.WriteString(r.sql)
		c.stmt.Vars = r.args
	}
	return r, err
}

// outdated reports whether an error may be that of a statement written for an earlier stage of a
// conversion, and makes sure that the next is written for this one.
func (c *call) outdated(r *rewritten, err error) bool {
	const undefinedColumn, cachedPlanChanged = "42703", "0A000"
	stale := r.declared && (pg.RefusedAs(err, undefinedColumn) || pg.RefusedAs(err, cachedPlanChanged))
	if stale {
		c.set.Forget()
	}
	return stale
}

func (c *call) ExecContext(ctx context.Context, sql string, args ...any) (sql.Result, error) {
	r, err := c.prepare(sql, args)
	if err != nil {
		return nil, err
	}
	result, err := c.pool.ExecContext(ctx, r.sql, reveal(r.args)...)
	c.outdated(r, err)
	return result, err
}

// send runs a query. Outside a transaction, which the failure has ended, it tries once more if a
// column was dropped a moment ago.
func (c *call) send(ctx context.Context, sql string, args []any) (*rewritten, *sql.Rows, error) {
	_, last := c.pool.(gorm.TxCommitter)
	for ; ; last = true {
		r, err := c.prepare(sql, args)
		if err != nil {
			return nil, nil, err
		}
		rows, err := c.pool.QueryContext(ctx, r.sql, reveal(r.args)...)
		if !c.outdated(r, err) || last {
			return r, rows, err
		}
	}
}

func (c *call) QueryContext(ctx context.Context, sql string, args ...any) (*sql.Rows, error) {
	r, rows, err := c.send(ctx, sql, args)
	if err != nil || !r.declared {
		return rows, err
	}
	result, err := c.newResult(r, rows)
	switch {
	case err != nil:
		return nil, err
	case len(r.outputs) == 0:
		return rows, nil
	}
	return replay.Rows(ctx, result)
}

func (c *call) QueryRowContext(ctx context.Context, sql string, args ...any) *sql.Row {
	r, rows, err := c.send(ctx, sql, args)
	if err != nil {
		return replay.Row(ctx, nil, err)
	}
	result, err := c.newResult(r, rows)
	if err != nil {
		return replay.Row(ctx, nil, err)
	}
	result.pageRows = 1
	return replay.Row(ctx, result, nil)
}

// PrepareContext is never called by GORM's callbacks, and would not give the values to rewrite.
func (c *call) PrepareContext(context.Context, string) (*sql.Stmt, error) {
	return nil, refuse("a callback cannot prepare a statement while the plugin runs one; use gorm.Config.PrepareStmt")
}

// query is a hostrow.Query on the statement's own connection, so that it sees the transaction's rows.
func (c *call) query(ctx context.Context, sql string, args ...any) ([][]*string, error) {
	rows, err := c.pool.QueryContext(ctx, sql, reveal(args)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	var all [][]*string
	for err == nil && rows.Next() {
		texts, targets := make([]*string, len(columns)), make([]any, len(columns))
		for i := range texts {
			targets[i] = &texts[i]
		}
		all, err = append(all, texts), rows.Scan(targets...)
	}
	if err != nil {
		return nil, err
	}
	return all, rows.Err()
}

// A secret is plaintext that the database still needs while a conversion has yet to be enforced.
// GORM's logger prints what Value returns, and only reveal gives a driver the real thing.
type secret struct{ value any }

func (secret) Value() (driver.Value, error) {
	return "[withheld]", refuse("a statement from a dry run holds no plaintext; run it through GORM")
}

func reveal(args []any) []any {
	revealed := make([]any, len(args))
	for i, arg := range args {
		revealed[i] = arg
		if s, ok := arg.(secret); ok {
			revealed[i] = s.value
		}
	}
	return revealed
}
