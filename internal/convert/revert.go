package convert

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sealdex/sealdex/internal/catalogue"
	"github.com/sealdex/sealdex/internal/record"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/walk"
)

// Revert puts back what conversion removed, and turns envelopes into plaintext. Either column may
// then hold a value, as after Expand, so the host's releases can be rolled back one by one.
func (v *Converter) Revert(ctx context.Context, t *Table) ([]Step, error) {
	t.Record.Reverting = true
	var columns []*Column
	var changes, room []string
	for _, c := range t.reversible() {
		changes = append(changes, t.restoreColumn(c)...)
		c.State, room = Expanded, append(room, t.makeRoom(c)...)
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
	sql := slices.Concat([]string{t.alterSQL(changes...), t.alterSQL(room...)}, t.triggerSQL())
	for _, g := range saved.Triggers {
		if !slices.ContainsFunc(t.Triggers, func(live catalogue.Trigger) bool { return live.Name == g.Name }) {
			sql = append(sql, g.Definition)
		}
	}
	tracking, err := v.track(ctx, t)
	steps := append(t.alter("restore the plaintext columns, and accept plaintext", lock, sql...), tracking...)
	if len(columns) > 0 {
		steps = append(steps, Step{Table: t, What: "open each envelope into its plaintext column", Lock: lockRows, Job: v.revert(t, columns)})
	}
	for _, ix := range saved.Indexes {
		steps = append(steps, t.restoreIndex(ix)...)
	}
	return steps, err
}

// reversible returns the columns that have begun conversion.
func (t *Table) reversible() []*Column {
	return slices.DeleteFunc(slices.Clone(t.Treated), func(c *Column) bool { return t.Column(c.Into()[0]) == nil })
}

// Reversible reports whether the table has any envelope or token column.
func (t *Table) Reversible() bool { return len(t.reversible()) > 0 }

func (t *Table) restoreColumn(c *Column) (changes []string) {
	saved := t.Record.Originals.column(c.Name)
	if c.Old == nil {
		c.Old = &catalogue.Column{
			Name: c.Name, Type: saved.Type, Base: saved.Base, Array: saved.Array, NotNull: saved.NotNull,
		}
		// The default comes apart, or every existing row would take it.
		changes = append(changes, "ADD COLUMN "+SavedColumn{Name: c.Name, Type: saved.Type, Collation: saved.Collation}.definition())
	}
	if check := t.constraint(sealedCheck, c.Name); check != nil {
		changes = append(changes, "DROP CONSTRAINT "+quote(check.Name))
	}
	if saved != nil && saved.Default != "" && c.Old.Default == "" {
		c.Old.Default, c.Old.Volatile = saved.Default, saved.Volatile
		changes = append(changes, "ALTER COLUMN "+quote(c.Name)+" SET DEFAULT "+saved.Default)
	}
	return changes
}

func (c SavedColumn) definition() string {
	sql := quote(c.Name) + " " + c.Type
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

func (t *Table) restoreIndex(saved SavedIndex) []Step {
	on := t.Relation
	if saved.Partition != "" {
		on = catalogue.Relation{Schema: saved.PartitionSchema, Name: saved.Partition}
	}
	ix := catalogue.Index{Relation: catalogue.Relation{Schema: on.Schema, Name: saved.Name}, On: on, Unique: saved.Unique}
	switch what := "restore " + saved.Name; {
	case t.hasIndex(ix.Relation):
		return nil
	case saved.Constraint != "":
		return t.alter(what, lockThrough, fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s %s", on.SQL(), quote(saved.Name), saved.Constraint))
	default:
		return t.buildIndex(what, ix, saved.Using)
	}
}

// Finish removes every trace of a conversion that has been reverted.
func (v *Converter) Finish(_ context.Context, t *Table) ([]Step, error) {
	var added, conditions, required, changes []string
	for _, c := range t.reversible() {
		added = append(added, c.Added()...)
		conditions = append(conditions, fmt.Sprintf("(%s IS NOT NULL OR %s)", quote(c.Name), each(c.Into(), "% IS NULL", " AND ")))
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
			required = append(required, name)
		}
	}
	for _, name := range required {
		conditions = append(conditions, quote(name)+" IS NOT NULL")
		changes = append(changes, "ALTER COLUMN "+quote(name)+" SET NOT NULL")
	}
	steps := t.prove("every value is in plaintext", strings.Join(conditions, " AND "),
		"some values are only in envelopes or tokens; roll back the releases that write those, run revert, and fill in any hash or copy that scrub removed")

	sql := append(t.dropTriggerSQL(), v.Store.UntrackSQL(t.Declared))
	sql = append(sql, t.alterSQL(changes...), t.alterSQL(dropHold, each(added, "DROP COLUMN IF EXISTS %", ", ")))
	return append(steps, t.alter("drop the envelope and token columns, and stop tracking", lockMoment, sql...)...), nil
}

func (v *Converter) revert(t *Table, columns []*Column) *walk.Job {
	job := newJob(columns)
	var sealed, set []string
	for i, c := range columns {
		sealed = append(sealed, c.Seal.Into)
		set = append(set, fmt.Sprintf("%s = CASE WHEN %s IS NULL THEN %[1]s ELSE %[3]s END, %s = NULL",
			quote(c.Name), walk.Value(i), fromBytesSQL(c.Old, walk.Value(i)), quote(c.Seal.Into)))
	}
	job.Cursor, job.Where, job.Set, job.Values = t.cursorName("revert"), each(sealed, "% IS NOT NULL", " OR "), strings.Join(set, ", "), len(columns)
	job.Visit = func(ctx context.Context, row *walk.Row) error {
		for i := range columns {
			c := cellAt(columns, i, row.Cells)
			if c.raw != nil || c.envelope == nil {
				continue
			}
			value, err := v.open(ctx, row.Key, c)
			if err != nil {
				return err
			}
			if row.Values[i], err = c.forPostgres(value); err != nil {
				return err
			}
			row.Done = append(row.Done, c.Seal.Purpose)
		}
		return nil
	}
	job.Confirm = func(ctx context.Context, row *walk.Row, stored [][]byte) error {
		for i := range columns {
			if row.Values[i] != nil {
				if err := v.confirmReverted(ctx, row.Key, cellAt(columns, i, row.Cells), cellAt(columns, i, stored)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	job.Commit = func(ctx context.Context, rows []*walk.Row) error {
		opened := map[string][]string{}
		for _, row := range rows {
			for _, purpose := range row.Done {
				opened[purpose] = append(opened[purpose], ShowKey(row.Key))
			}
		}
		for purpose, ids := range opened {
			event := store.Event{Action: "revert", Purpose: purpose, IDs: ids}
			if err := v.Audit(ctx, event); err != nil {
				return err
			}
		}
		return nil
	}
	return job
}

// ShowKey returns a record key as the engine shows it.
func ShowKey(key string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(key, "\x00", "/"), "\uFFFD")
}

// confirmReverted compares bytes where the type keeps them. The others, such as jsonb, put what
// the host sealed into a form of their own.
func (v *Converter) confirmReverted(ctx context.Context, key string, before, after cell) error {
	sealed, err := v.open(ctx, key, before)
	if err != nil {
		return err
	}
	stored, err := after.plain()
	exact := slices.Contains([]string{"text", "varchar", "citext", "bytea", "json", "vector", "_float4"}, typed(after.Old).Base)
	if err == nil && (stored == nil || exact && !bytes.Equal(stored, sealed)) {
		return after.fault("the plaintext column does not keep its value unchanged")
	}
	return err
}

// forPostgres gives an envelope's value as fromBytesSQL takes it.
func (c cell) forPostgres(value []byte) ([]byte, error) {
	if !typed(c.Old).IsVector() {
		return value, nil
	}
	vector, ok := record.DecodeVector(value)
	if !ok {
		return nil, c.fault("its envelope does not hold a vector")
	}
	numbers := make([]string, len(vector))
	for i, x := range vector {
		if numbers[i] = strconv.FormatFloat(float64(x), 'g', -1, 32); math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) {
			numbers[i] = strconv.Quote(numbers[i])
		}
	}
	return []byte("[" + strings.Join(numbers, ",") + "]"), nil
}

// fromBytesSQL reverses postgres.Column.PlainSQL. It goes by way of json_to_record, which refuses
// a value that is too long for the type where a cast would cut it short.
func fromBytesSQL(c *catalogue.Column, value string) string {
	text := "convert_from(" + value + ", 'UTF8')"
	switch {
	case c.Array:
		text += "::json"
	case c.Base == "bytea":
		return value
	case c.Base == "json" || c.Base == "jsonb":
		return text + "::" + c.Base
	}
	return fmt.Sprintf("(SELECT v FROM json_to_record(json_build_object('v', %s)) AS sealdex_typed(v %s))", text, c.Type)
}
