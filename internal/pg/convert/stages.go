package convert

import (
	"context"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// Expand adds the envelope and token columns, and lets either column hold a value.
func (v *Converter) Expand(ctx context.Context, t *Target) ([]Step, error) {
	t.Record.Reverting = false
	var changes []string
	for _, c := range t.within(Plain, Expanded) {
		changes = append(changes, t.addColumns(c)...)
		c.State = Expanded
	}
	for _, c := range t.copies() {
		if c.NotNull {
			changes, c.NotNull = append(changes, "ALTER COLUMN "+pg.Quote(c.Name)+" DROP NOT NULL"), false
		}
	}
	guarded, err := t.guard()
	if err != nil {
		return nil, err
	}
	sql := slices.Concat(t.dropLeftoverCheck(), []string{t.alterSQL(changes...)}, t.triggerSQL(), []string{guarded.InstallSQL()})
	steps := t.alter("add and guard the new columns, and make a write to one column clear the other", lockMoment, sql...)
	tracking, err := v.track(ctx, t)
	return slices.Concat(steps, tracking, t.mirrorIndexes()), err
}

// track makes the index of a tracked table follow whichever column holds a value.
func (v *Converter) track(ctx context.Context, t *Target) ([]Step, error) {
	if t.Spec.Index == nil || len(t.within(Expanded, Expanded)) == 0 {
		return nil, nil
	}
	lock := "SHARE ROW EXCLUSIVE, which blocks writes, for a moment"
	if strings.Contains(t.Spec.Index.Namespace, "(") {
		lock = "SHARE ROW EXCLUSIVE, which blocks writes until every row's namespace has been noted"
	}
	sql, err := v.Store.ConversionSQL(ctx, t.Declared, true)
	return t.alter("track the table, in either column", lock, sql), err
}

// addColumns adds a column's missing companions, and moves its NOT NULL to a CHECK on the pair.
func (t *Target) addColumns(c *TreatedColumn) (changes []string) {
	for _, name := range c.Added() {
		added := catalog.Column{Name: name, Type: "bytea", Base: "bytea"}
		if !slices.Contains(c.Into(), name) {
			added.Type, added.Base = "jsonb", "jsonb"
		}
		switch existing := t.Column(name); {
		case existing == nil:
			changes = append(changes, "ADD COLUMN "+pg.Quote(name)+" "+added.Type)
			t.Columns = append(t.Columns, added)
		case existing.NotNull:
			changes = append(changes, "ALTER COLUMN "+pg.Quote(name)+" DROP NOT NULL")
		}
	}
	if c.Old.NotNull && t.constraint(presentCheck, c.Name) == nil {
		pair := []string{c.Name, c.Into()[0]}
		check := catalog.Constraint{Name: presentCheck + tag(c.Name), On: t.Relation, Uses: pair}
		t.Constraints = append(t.Constraints, check)
		changes = append(changes, "ALTER COLUMN "+pg.Quote(c.Name)+" DROP NOT NULL", addCheck(check.Name, pg.Each(pair, "% IS NOT NULL", " OR ")))
	}
	return changes
}

// Backfill gives every plaintext value its envelope and token, and every envelope its token.
func (v *Converter) Backfill(ctx context.Context, t *Target) (steps []Step, err error) {
	if columns := t.within(Expanded, Expanded); len(columns) > 0 {
		steps = append(steps, t.job("seal each plaintext value, and open it again", v.backfill(t, columns)))
	}
	for _, wrong := range t.wrongTokens {
		job, err := v.mendTokens(t, wrong)
		if err != nil {
			return nil, err
		}
		steps = append(steps, t.job("make each wrong token again from its envelope", job))
	}
	lacks, err := v.LacksTokens(ctx, t)
	if lacks {
		steps = append(steps, t.job("make each missing token from its envelope", v.fillTokens(t)))
	}
	return steps, err
}

// Verify opens every envelope, and compares it with the plaintext if that is still there.
func (v *Converter) Verify(_ context.Context, t *Target) ([]Step, error) {
	if len(t.Treated) == 0 {
		return nil, nil
	}
	return []Step{{Table: t, What: "open every envelope and compare it", Lock: LockNone, Job: v.verify(t.Treated)}}, nil
}

// Enforce refuses plaintext from now on. Its first step is Verify's, and must find no bad row.
func (v *Converter) Enforce(ctx context.Context, t *Target) ([]Step, error) {
	columns := t.within(Expanded, Expanded)
	if len(columns) == 0 {
		return nil, nil
	}
	steps, _ := v.Verify(ctx, t)
	steps = append(steps, t.mirrorIndexes()...)

	changes, hold := []string{dropTemporaryCheck}, t.holdSQL(columns)
	for _, c := range columns {
		c.State = Enforced
		check := catalog.Constraint{Name: sealedCheck + tag(c.Name), On: t.Relation, Uses: []string{c.Name}}
		t.Constraints = append(t.Constraints, check)
		changes = append(changes, "ALTER COLUMN "+pg.Quote(c.Name)+" DROP DEFAULT", addCheck(check.Name, pg.Quote(c.Name)+" IS NULL"))
	}
	tracking, err := v.Store.ConversionSQL(ctx, t.Declared, false)
	sql := slices.Concat([]string{t.alterSQL(changes...)}, t.triggerSQL(), []string{tracking})
	// A plaintext write clears its envelope, so this also shuts out any since the first step.
	return append(steps, t.withCheck("every value is sealed", "NOT ("+unsealed("", columns)+")",
		"plaintext was written during the check; stop the releases that write it, run backfill, and then enforce again",
		hold, t.alter("refuse plaintext", lockMoment, sql...))...), err
}

// Scrub removes the plaintext from live rows, with whatever was derived from it.
func (v *Converter) Scrub(_ context.Context, t *Target) ([]Step, error) {
	plaintext := t.PlaintextColumns()
	var sql, changes []string
	t.Triggers = slices.DeleteFunc(t.Triggers, func(g catalog.Trigger) bool {
		if t.fillsCopy(g) {
			sql = append(sql, dropTrigger(g))
		}
		return t.fillsCopy(g)
	})
	for _, d := range t.Dependents {
		if d.Kind == catalog.StatisticsUse && overlaps(d.Uses, plaintext) {
			sql = append(sql, "DROP STATISTICS IF EXISTS "+d.Name)
		}
	}
	for _, ix := range t.Indexes {
		if overlaps(ix.Uses, plaintext) {
			sql = append(sql, dropIndex(ix))
		}
	}
	copies := t.copies()
	slices.SortStableFunc(copies, generatedFirst) // it may be generated from another
	for _, c := range copies {
		changes = append(changes, "DROP COLUMN "+pg.Quote(c.Name))
	}
	t.copiesDropped = true
	steps := t.alter("drop the indexes and columns that copy the plaintext", lockMoment, append(sql, t.alterSQL(changes...))...)

	columns := t.within(Enforced, Enforced)
	if len(columns) == 0 {
		return steps, nil
	}
	steps = append(steps, t.job("compare each value with its envelope, and set it to NULL", v.scrub(t, columns)))
	var checks []string
	for _, c := range columns {
		c.State = Scrubbed
		checks = append(checks, pg.Quote(t.constraint(sealedCheck, c.Name).Name))
	}
	return append(steps, t.validate("check that no row holds plaintext",
		"some rows were locked by other transactions throughout; run scrub again", checks...)), nil
}

func generatedFirst(a, b *catalog.Column) int { return len(b.From) - len(a.From) }

// Drop removes the emptied columns, and gives their NOT NULL to the columns that replace them.
func (v *Converter) Drop(_ context.Context, t *Target) ([]Step, error) {
	columns := t.within(Scrubbed, Scrubbed)
	if len(columns) == 0 {
		return nil, nil
	}
	var required []string
	for _, c := range columns {
		c.State = Sealed
		if t.constraint(presentCheck, c.Name) != nil {
			required = append(required, c.Into()...)
		}
	}
	const what = "drop the plaintext columns"
	sql := append(t.triggerSQL(), t.alterSQL(pg.Each(namesOf(columns), "DROP COLUMN %", ", ")))
	if required == nil {
		return t.alter(what, lockMoment, sql...), nil
	}
	// Once that is proved, SET NOT NULL needs no scan under its lock.
	sql = append(sql, t.alterSQL(pg.Each(required, "ALTER COLUMN % SET NOT NULL", ", ")), t.alterSQL(dropTemporaryCheck))
	return t.withCheck("there is no NULL in "+strings.Join(required, " or "), pg.Each(required, "% IS NOT NULL", " AND "),
		"a row has NULL in a column that was NOT NULL; fill it and run drop again", nil, t.alter(what, lockMoment, sql...)), nil
}
