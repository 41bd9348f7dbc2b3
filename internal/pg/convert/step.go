package convert

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/keyring"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/batch"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/postgres"
)

// Converter plans and runs steps. Planning a stage leaves the Target as the stage would, so that
// the next can be planned too: load it afresh before acting on it again.
type Converter struct {
	Ring  *keyring.Ring
	Store *postgres.Store
	batch.Runner
	Audit func(context.Context, store.Event) error
}

// The locks that steps take, as an operator needs to know them.
const (
	LockNone    = "none that blocks reads or writes"
	lockRows    = "the rows of one batch at a time"
	lockMoment  = "ACCESS EXCLUSIVE, which blocks reads and writes, for a moment"
	lockThrough = "ACCESS EXCLUSIVE, which blocks reads and writes until the step ends"
	lockCatalog = "ACCESS EXCLUSIVE on that catalogue, which holds up query planning in this database until the step ends"
)

// Step is one transaction, a few statements that cannot run in one, or a job.
type Step struct {
	Table      *Target // nil for one that concerns the whole database
	What, Lock string
	Job        *batch.Job

	sql  []string
	bare bool
	// run takes the place of sql, which it then only describes.
	run func(context.Context) error
	// then follows a success.
	then func(context.Context) error
	// undo follows a failure. unmet is the error when a row breaks a constraint that the step validates.
	undo  []string
	unmet string
}

// alter returns the step that runs DDL in one transaction, or none if there is none to run.
func (t *Target) alter(what, lock string, sql ...string) []Step {
	for i := range sql {
		sql[i] = strings.TrimRight(sql[i], ";\n")
	}
	sql = slices.DeleteFunc(sql, func(statement string) bool { return statement == "" })
	if len(sql) == 0 {
		return nil
	}
	return []Step{{Table: t, What: what, Lock: lock, sql: sql}}
}

// alterSQL joins changes to the table into one statement.
func (t *Target) alterSQL(changes ...string) string {
	if len(changes) == 0 {
		return ""
	}
	return "ALTER TABLE " + t.SQL() + "\n  " + strings.Join(changes, ",\n  ")
}

// withCheck makes a condition hold of new rows at once, and then checks the old ones with no strong
// lock. The steps that follow must drop temporaryCheck, and make something else keep the condition
// true. hold is the SQL of a trigger that comes and goes with the CHECK, if it has one.
func (t *Target) withCheck(what, condition, unmet string, hold []string, following []Step) []Step {
	undo := []string{t.alterSQL(dropTemporaryCheck)}
	if hold != nil {
		undo = append(undo, "DROP FUNCTION IF EXISTS "+t.home.Object(t.holdFunction())+"() CASCADE")
	}
	held := append([]Step{t.validate("check that "+what, unmet, temporaryCheck)}, following...)
	for i := range held {
		held[i].undo = undo
	}
	add := append([]string{t.alterSQL(dropTemporaryCheck, addCheck(temporaryCheck, condition))}, hold...)
	return append(t.alter("require of new writes that "+what, lockMoment, add...), held...)
}

// dropLeftoverCheck removes the constraint and the trigger of a stage that was killed before it could.
func (t *Target) dropLeftoverCheck() []string {
	sql := t.dropTriggers(isHold)
	if slices.ContainsFunc(t.Constraints, func(k catalog.Constraint) bool { return k.Name == temporaryCheck }) {
		sql = append(sql, t.alterSQL(dropTemporaryCheck))
	}
	return sql
}

// job returns the step that writes rows.
func (t *Target) job(what string, job *batch.Job) Step {
	lock := lockRows
	if slices.ContainsFunc(t.Triggers, func(g catalog.Trigger) bool { return g.OnUpdate && g.Enabled && !g.Ours() && !t.fillsCopy(g) }) {
		lock += "; and, unless session_replication_role can hold back the table's triggers, SHARE ROW EXCLUSIVE, which blocks writes, during each batch"
	}
	return Step{Table: t, What: what, Lock: lock, Job: job}
}

// validate checks the existing rows against constraints, whose names are quoted.
func (t *Target) validate(what, unmet string, constraints ...string) Step {
	sql := t.alterSQL("VALIDATE CONSTRAINT " + strings.Join(constraints, ", VALIDATE CONSTRAINT "))
	return Step{Table: t, What: what, Lock: LockNone, sql: []string{sql}, unmet: unmet}
}

// The names of our constraints. The last two end in the tag of a column.
const (
	temporaryCheck = "sealdex_hold"
	presentCheck   = "sealdex_present_"
	sealedCheck    = "sealdex_no_plaintext_"

	dropTemporaryCheck = "DROP CONSTRAINT IF EXISTS " + temporaryCheck
)

func addCheck(name, condition string) string {
	return fmt.Sprintf("ADD CONSTRAINT %s CHECK (%s) NOT VALID", name, condition)
}

// SQL returns the step as a script. That of a job is one batch.
func (v *Converter) SQL(s Step) (string, error) {
	sql := s.sql
	switch {
	case s.Job != nil:
		table, err := s.Table.Keyset()
		if err != nil {
			return "", err
		}
		// Commented out, since only this process can supply the values.
		return "-- " + commented.Replace(strings.Join(batch.SQL(table, *s.Job), ";\n")) + ";", nil
	case !s.bare:
		sql = slices.Concat([]string{"BEGIN"}, v.script(s.Table, sql), []string{"COMMIT"})
	}
	return strings.Join(sql, ";\n") + ";", nil
}

var commented = strings.NewReplacer("\n", "\n-- ", "\r", "\n-- ")

// script returns what one transaction runs. A tool that reads the host's migrations, as sqlc does,
// must see the changes to the table but knows nothing of the engine's schema. So whatever names that
// schema goes in a block, which such tools pass over.
func (v *Converter) script(t *Target, sql []string) []string {
	script := []string{strings.TrimRight(pg.NoTimeouts, ";\n"), v.Locks.BeforeDDL(t.SQL())}
	for _, statement := range sql {
		if strings.Contains(statement, t.home.SQL("{schema}.")) && !strings.HasPrefix(statement, "ALTER TABLE "+t.SQL()+"\n") {
			statement = "DO " + pg.DollarQuoted("BEGIN EXECUTE "+pg.DollarQuoted(statement)+"; END")
		}
		script = append(script, statement)
	}
	return script
}

// Run does a step. Only a job has a result.
func (v *Converter) Run(ctx context.Context, s Step) (batch.Result, error) {
	if s.Job != nil {
		table, err := s.Table.Keyset()
		if err != nil {
			return batch.Result{}, err
		}
		job := *s.Job
		job.Visit = func(ctx context.Context, row *batch.Row) error {
			if err := s.Table.checkTenant(row.Tenant); err != nil {
				return err
			}
			return s.Job.Visit(ctx, row)
		}
		return v.Runner.Run(ctx, table, job)
	}
	var err error
	switch {
	case s.run != nil:
		err = s.run(ctx)
	case s.bare:
		err = v.Locks.Retry(ctx, func() error {
			for _, statement := range s.sql {
				if err := v.execUntimed(ctx, statement); err != nil {
					return err
				}
			}
			return nil
		})
	default:
		err = v.transact(ctx, s.Table, s.sql)
	}
	if pg.RefusedAs(err, "23514") && s.unmet != "" {
		err = base.Errorf(base.ErrInvalid, "%s", s.unmet)
	}
	if err != nil && s.undo != nil {
		err = errors.Join(err, v.transact(context.WithoutCancel(ctx), s.Table, s.undo))
	}
	if err == nil && s.then != nil {
		err = s.then(ctx)
	}
	return batch.Result{}, err
}

func (v *Converter) transact(ctx context.Context, t *Target, sql []string) error {
	return v.Locks.Retry(ctx, func() error {
		return pgx.BeginFunc(ctx, v.Pool, func(tx pgx.Tx) error {
			_, err := tx.Exec(ctx, strings.Join(v.script(t, sql), ";\n"))
			return err
		})
	})
}
