package convert

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/guard"
)

// Revert puts back what conversion removed, and turns envelopes into plaintext. Either column may
// then hold a value, as after Expand, so the host's releases can be rolled back one by one.
//
// If a plaintext column is gone, the running release reads envelopes alone and would take an opened
// row for NULL. So that run only restores the columns, and the next opens the envelopes.
func (v *Converter) Revert(ctx context.Context, t *Target) ([]Step, error) {
	t.Record.Reverting = true
	var columns []*TreatedColumn
	var changes, additions []string
	pause := t.LacksPlaintext()
	for _, c := range t.reversible() {
		changes = append(changes, t.restoreColumn(c)...)
		c.State, additions = Expanded, append(additions, t.addColumns(c)...)
		if c.Seal != nil {
			columns = append(columns, c)
		}
	}
	if len(t.within(Expanded, Expanded)) == 0 {
		return nil, nil
	}
	lock, saved := lockMoment, t.Record.Originals
	for _, c := range saved.Columns {
		if slices.Contains(t.Spec.Drop, c.Name) && t.Column(c.Name) == nil {
			changes = append(changes, "ADD COLUMN "+c.definition())
			if c.Generated {
				lock = lockThrough
			}
		}
	}
	sql := slices.Concat(t.dropLeftoverCheck(), []string{t.alterSQL(changes...), t.alterSQL(additions...)}, t.triggerSQL())
	for _, g := range saved.Triggers {
		if !slices.ContainsFunc(t.Triggers, func(live catalog.Trigger) bool { return live.Name == g.Name }) {
			sql = append(sql, g.Definition)
		}
	}
	tracking, err := v.track(ctx, t)
	steps := append(t.alter("restore the plaintext columns, and accept plaintext", lock, sql...), tracking...)
	if pause {
		return steps, err
	}
	if len(columns) > 0 {
		steps = append(steps, t.job("open each envelope into its plaintext column", v.revert(t, columns)))
	}
	return append(steps, t.restoreIndexes()...), err
}

// LacksPlaintext reports whether an envelope or token column has no plaintext column beside it.
func (t *Target) LacksPlaintext() bool {
	return slices.ContainsFunc(t.reversible(), func(c *TreatedColumn) bool { return c.Old == nil })
}

// reversible returns the columns that have begun conversion.
func (t *Target) reversible() []*TreatedColumn {
	return slices.DeleteFunc(slices.Clone(t.Treated), func(c *TreatedColumn) bool { return t.Column(c.Into()[0]) == nil })
}

// Reversible reports whether the table has any envelope or token column.
func (t *Target) Reversible() bool { return len(t.reversible()) > 0 }

func (t *Target) restoreColumn(c *TreatedColumn) (changes []string) {
	saved := t.Record.Originals.column(c.Name)
	if c.Old == nil {
		c.Old = &catalog.Column{
			Name: c.Name, Type: saved.Type, Base: saved.Base, Array: saved.Array, NotNull: saved.NotNull,
		}
		// The default comes apart, or every existing row would take it.
		changes = append(changes, "ADD COLUMN "+SavedColumn{Name: c.Name, Type: saved.Type, Collation: saved.Collation}.definition())
	}
	if check := t.constraint(sealedCheck, c.Name); check != nil {
		changes = append(changes, "DROP CONSTRAINT "+pg.Quote(check.Name))
	}
	if saved != nil && saved.Default != "" && c.Old.Default == "" {
		c.Old.Default, c.Old.Volatile = saved.Default, saved.Volatile
		changes = append(changes, "ALTER COLUMN "+pg.Quote(c.Name)+" SET DEFAULT "+saved.Default)
	}
	return changes
}

func (c SavedColumn) definition() string {
	sql := pg.Quote(c.Name) + " " + c.Type
	if c.Collation != "" {
		sql += " COLLATE " + c.Collation
	}
	switch {
	case c.Generated:
		sql += " GENERATED ALWAYS AS (" + c.Default + ") STORED"
	case c.Default != "":
		sql += " DEFAULT " + c.Default
	}
	return sql
}

func (t *Target) restoreIndexes() (steps []Step) {
	for _, saved := range t.Record.Originals.Indexes {
		on := t.Relation
		if saved.Partition != "" {
			on = catalog.Relation{Schema: saved.PartitionSchema, Name: saved.Partition}
		}
		ix := catalog.Index{Relation: catalog.Relation{Schema: on.Schema, Name: saved.Name}, On: on, Unique: saved.Unique, Valid: true}
		switch what := "restore " + saved.Name; {
		case t.hasIndex(ix.Relation):
			continue
		case saved.Constraint != "":
			steps = append(steps, t.alter(what, lockThrough, fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s %s", on.SQL(), pg.Quote(saved.Name), saved.Constraint))...)
		default:
			steps = append(steps, t.buildIndex(what, ix, saved.Using)...)
		}
		t.Indexes = append(t.Indexes, ix)
	}
	return steps
}

// Finish removes every trace of a conversion that has been reverted.
func (v *Converter) Finish(_ context.Context, t *Target) ([]Step, error) {
	var added, conditions, required, changes, unsealed []string
	for _, c := range t.reversible() {
		added = append(added, c.Added()...)
		if c.Seal != nil {
			// Revert removes each envelope that it has opened, or has found to match its plaintext.
			conditions = append(conditions, pg.Quote(c.Seal.Into)+" IS NULL")
		}
		if c.Blind != nil {
			conditions = append(conditions, fmt.Sprintf("(%s IS NOT NULL OR %s IS NULL)", pg.Quote(c.Name), pg.Quote(c.Blind.Into)))
		}
		if c.Blind != nil && c.Seal == nil {
			unsealed = append(unsealed, c.Name)
		}
		if t.constraint(presentCheck, c.Name) != nil {
			required = append(required, c.Name)
		}
		c.State = Plain
	}
	if len(added) == 0 {
		return nil, nil
	}
	for _, name := range t.Spec.Drop {
		if saved := t.Record.Originals.column(name); saved != nil && saved.NotNull && t.Column(name) != nil {
			required, unsealed = append(required, name), append(unsealed, name)
		}
	}
	for _, name := range required {
		conditions = append(conditions, pg.Quote(name)+" IS NOT NULL")
		changes = append(changes, "ALTER COLUMN "+pg.Quote(name)+" SET NOT NULL")
	}
	sql := append(t.dropTriggerSQL(), guard.RemoveSQL(t.home, t.Table), v.Store.UntrackSQL(t.Declared))
	sql = append(sql, t.alterSQL(changes...), t.alterSQL(dropTemporaryCheck, pg.Each(added, "DROP COLUMN IF EXISTS %", ", ")))
	advice := "some values are still in envelopes, or only in tokens; roll back the releases that write those, and run revert"
	if len(unsealed) > 0 {
		advice += ". Revert cannot bring back what scrub removed from " + strings.Join(unsealed, ", ") + ": compute that again"
	}
	return slices.Concat(t.restoreIndexes(), t.restoreChecks(), t.withCheck("every value is in plaintext", strings.Join(conditions, " AND "), advice,
		nil, t.alter("drop the envelope and token columns, and stop tracking", lockMoment, sql...))), nil
}

// restoreChecks adds the constraints that Postgres dropped along with their columns.
func (t *Target) restoreChecks() (steps []Step) {
	for _, saved := range t.Record.Originals.Checks {
		definition, unproved := strings.CutSuffix(saved.Definition, " NOT VALID")
		name := pg.Quote(saved.Name)
		if !slices.ContainsFunc(t.Constraints, func(k catalog.Constraint) bool { return k.Name == saved.Name }) {
			steps = append(steps, t.alter("restore "+saved.Name, lockMoment, t.alterSQL("ADD CONSTRAINT "+name+" "+definition+" NOT VALID"))...)
		}
		if !unproved {
			steps = append(steps, t.validate("check "+saved.Name, "a row breaks the constraint "+saved.Name+"; correct it and run this again", name))
		}
	}
	return steps
}
