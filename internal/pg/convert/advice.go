package convert

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// Advice is what an operator must know before a stage. Each line names a cause and the next step.
type Advice struct {
	Blockers, Warnings []string
	table              *Target
}

func (a *Advice) block(format string, args ...any) {
	a.Blockers = append(a.Blockers, a.table.String()+": "+fmt.Sprintf(format, args...))
}

func (a *Advice) warn(format string, args ...any) {
	a.Warnings = append(a.Warnings, a.table.String()+": "+fmt.Sprintf(format, args...))
}

// AdviseExpand lists what keeps the table from being converted at all.
func (t *Target) AdviseExpand() Advice {
	a := Advice{table: t}
	for _, c := range t.Treated {
		t.adviseColumn(&a, c)
	}
	if len(t.within(Plain, Expanded)) == 0 {
		return a
	}
	if t.Materialised || t.HasHeirs {
		a.block("only a table, plain or partitioned, can be converted; detach what inherits from it, or drop the materialised view")
	}
	if _, err := t.Keyset(); err != nil {
		a.block("%v", err)
	}
	for _, name := range t.PlaintextColumns() {
		if pg.Mentions(t.Spec.Tenant, name) {
			a.block("its tenant is read from %s, which conversion empties; declare that under keep", name)
		}
		if t.indexReads(name) {
			a.block("its index block reads %s, which conversion empties; use a column under keep or clear_into", name)
		}
	}
	for _, c := range t.Treated {
		// Until backfill has filled it, searches would take every row's tag for NULL.
		if c.keepsClear() && t.Column(c.Seal.ClearInto) == nil && t.indexReads(c.Seal.ClearInto) {
			a.block("its index block reads %s, which backfill has yet to fill; run expand and backfill without the block, then add it and run expand again", c.Seal.ClearInto)
		}
	}
	if !t.Identifies(t.Spec.Key) {
		a.warn("no index makes the record key (%s) unique; the host must, and only verify finds rows that come to share one", strings.Join(t.Spec.Key, ", "))
	}
	switch {
	case t.ForcesRowSecurity && (t.HidesRows || t.Spec.Index != nil && !t.exempt):
		a.block("forced row-level security hides rows even from its owner, which would then be neither sealed nor indexed; " +
			"make it NO FORCE ROW LEVEL SECURITY, or run this and the engine as a role with BYPASSRLS that is no superuser")
	case t.HidesRows:
		a.block("row-level security hides rows from this role; convert it as its owner")
	}
	return a
}

// indexReads reports whether a record's ID, namespace, time, tags, model or condition names a column.
func (t *Target) indexReads(column string) bool {
	ix := t.Spec.Index
	if ix == nil {
		return false
	}
	read := slices.Concat(ix.ID, ix.Tags, slices.Collect(maps.Values(ix.TagExpressions)), []string{ix.Namespace, ix.Time, ix.Model, ix.Where})
	return slices.ContainsFunc(read, func(declared string) bool { return pg.Mentions(declared, column) })
}

func (t *Target) adviseColumn(a *Advice, c *TreatedColumn) {
	for _, name := range c.Added() {
		want := "jsonb"
		if slices.Contains(c.Into(), name) {
			want = "bytea"
		}
		switch added := t.Column(name); {
		case added == nil && c.Old == nil && c.Seal != nil && c.Blind != nil && name == c.Blind.Into && t.Has(c.Seal.Into):
			a.block("%s has no column for its tokens; run ALTER TABLE %s ADD COLUMN %s bytea, and then this again, which makes them from its envelopes",
				c.Name, t.SQL(), pg.Quote(name))
		case added == nil && c.Old == nil:
			a.block("it has neither %s nor %s; add the second as %s, or correct the declaration", c.Name, name, want)
		case added != nil && (added.Base != want || added.Array):
			a.block("%s exists and is not %s; choose another name for it", name, want)
		}
	}
	if c.Old == nil || c.State > Expanded {
		return
	}
	switch {
	case c.Old.Generated:
		a.block("%s is generated; declare it under drop, or DROP EXPRESSION and have the host write it", c.Name)
	case c.neverNull():
		a.block("%s has a composite type, or a domain with NOT NULL or a default, so it cannot be emptied; change its type", c.Name)
	case slices.Contains(t.PartitionKey, c.Name) || slices.Contains(t.PrimaryKey(), c.Name):
		a.block("%s is in the primary or partition key; give the table another, or keep the column", c.Name)
	case c.keepsClear() && (c.Old.Array || c.Old.Base != "json" && c.Old.Base != "jsonb"):
		a.block("%s is not JSON; remove clear from its declaration", c.Name)
	}
	if c.Old.Default != "" {
		a.warn("%s has a default, which SQL cannot seal; release N+1 must supply the value", c.Name)
	}
	for _, g := range t.Triggers {
		if g.BeforeRow && !g.Ours() && g.Name > actTrigger && g.Names(c.Name) && !t.fillsCopy(g) {
			a.block("trigger %s fires after %s, and could change %s unseen; give it a name that sorts earlier", g.Name, actTrigger, c.Name)
		}
	}
	for _, ix := range t.Indexes {
		if c.Blind == nil && (ix.Unique || ix.Exclusion) && constrains(ix, c.Name) {
			a.block("index %s cannot constrain the envelopes of %s; declare the column under blind as well, or drop the index", ix.Name, c.Name)
		}
	}
	for _, k := range t.Constraints {
		if k.IsHostsCheck() && slices.Contains(k.Uses, c.Name) {
			a.warn("constraint %s will see NULL in %s once release N+1 writes; make sure that it passes, and check the value in the host", k.Name, c.Name)
		}
	}
	for _, use := range t.Uses(c.Name) {
		if use.Kind != catalog.IndexUse && use.Kind != catalog.StatisticsUse && !t.goesAtScrub(use) {
			a.warn("%s reads %s, and will find NULL there once release N+1 writes", use, c.Name)
		}
	}
}

// constrains leaves out a column that the index merely includes.
func constrains(ix catalog.Index, column string) bool {
	return slices.Contains(slices.Concat(ix.KeyColumns, ix.Computes, ix.Tests), column)
}

func (t *Target) goesAtScrub(use catalog.Use) bool {
	switch use.Kind {
	case catalog.IndexUse, catalog.StatisticsUse:
		return true
	case catalog.GeneratedUse:
		return slices.Contains(t.Spec.Drop, use.Name)
	}
	return use.Kind == catalog.TriggerUse && slices.ContainsFunc(t.Triggers, func(g catalog.Trigger) bool { return g.Name == use.Name && t.fillsCopy(g) })
}

// AdviseEnforce lists the guarantees that would lapse unnoticed as the plaintext turns NULL.
func (t *Target) AdviseEnforce() Advice {
	a := Advice{table: t}
	for _, c := range t.within(Plain, Expanded) {
		c.adviseLoss(&a)
		for _, ix := range t.Indexes {
			if _, ok := t.mirror(ix); !ok && c.Blind != nil && ix.Valid && (ix.Unique || ix.Exclusion) && constrains(ix, c.Name) {
				a.block("index %s asks more of %s than equal bytes, which is all that tokens show; index %s as you need, and drop it", ix.Name, c.Name, c.Blind.Into)
			}
		}
		for _, k := range t.Constraints {
			if k.Foreign && slices.Contains(k.Uses, c.Name) {
				a.block("foreign key %s of %s uses %s; after backfill, make it again on the tokens, and drop it", k.Name, k.On, c.Name)
			}
		}
		for _, use := range t.Uses(c.Name) {
			if use.Kind == policyUse || use.Kind == catalog.GeneratedUse && !t.goesAtScrub(use) {
				a.block("%s is worked out from %s; drop it, or base it on a column that the host writes", use, c.Name)
			}
		}
	}
	return a
}

// AdviseScrub lists the copies that scrub cannot remove, and what needs the columns that it drops.
func (t *Target) AdviseScrub() Advice {
	a := Advice{table: t}
	for _, c := range t.within(Plain, Enforced) {
		for _, use := range t.Uses(c.Name) {
			if use.Kind == catalog.MaterialisedUse {
				a.block("%s holds a copy of %s; drop it", use, c.Name)
			}
		}
		if c.enforcedEarlier {
			c.adviseLoss(&a)
		}
	}
	for _, ix := range t.Indexes {
		if ix.Valid && overlaps(ix.Uses, t.PlaintextColumns()) {
			t.adviseIndex(&a, ix)
		}
	}
	for _, c := range t.copies() {
		t.adviseDropping(&a, c.Name)
		if !c.Generated {
			a.warn("%s is dropped at this stage, so release N+1 must not name it", c.Name)
		}
	}
	return a
}

// adviseLoss makes sure that the host means to lose a value of which only a token will be left. From
// enforce on, any update of its row discards it.
func (c *TreatedColumn) adviseLoss(a *Advice) {
	switch {
	case c.Seal != nil:
	case c.Blind.DiscardPlaintext:
		a.warn("%s has no sealed copy, so revert cannot bring it back", c.Name)
	default:
		a.block("%s would be erased for good, since a token cannot be turned back; declare it under seal as well, or add discard_plaintext = true to blind.%[1]s", c.Name)
	}
}

// adviseIndex says what is lost with an index that scrub drops.
func (t *Target) adviseIndex(a *Advice, ix catalog.Index) {
	// Enforce has seen to it that the tokens have the uniqueness of a blinded column.
	blinded := slices.ContainsFunc(t.Treated, func(c *TreatedColumn) bool { return c.Blind != nil && constrains(ix, c.Name) })
	lost := strings.Join(slices.DeleteFunc(t.PlaintextColumns(), func(name string) bool { return !slices.Contains(ix.Uses, name) }), " and ")
	switch _, mirrored := t.mirror(ix); {
	case (ix.Unique || ix.Exclusion) && !blinded:
		a.block("index %s is a constraint, and would go with a column that it holds; make it again without that column, or drop it", ix.Name)
	case mirrored:
		a.warn("index %s will be replaced by one on the tokens, which finds equal values of %s, but no order, range or prefix", ix.Name, lost)
	case t.Searches(ix) && t.Spec.Index != nil:
		a.warn("index %s will be lost; search the corpus %s instead", ix.Name, t.Spec.Index.Corpus)
	case t.Searches(ix):
		a.warn("index %s will be lost, and nothing takes its place; add an index block to search %s", ix.Name, lost)
	default:
		a.warn("index %s will be lost, and nothing takes its place; if SQL must filter or order by %s, declare that under keep or blind, or make the index again without it", ix.Name, lost)
	}
}

// AdviseDrop lists what still needs the plaintext columns.
func (t *Target) AdviseDrop() Advice {
	a := Advice{table: t}
	for _, c := range t.within(Plain, Scrubbed) {
		t.adviseDropping(&a, c.Name)
	}
	return a
}

func (t *Target) adviseDropping(a *Advice, column string) {
	for _, use := range t.Uses(column) {
		namesIt := func(g catalog.Trigger) bool { return g.Name == use.Name && g.Names(column) }
		if !t.goesAtScrub(use) && (use.Kind != catalog.TriggerUse || slices.ContainsFunc(t.Triggers, namesIt)) {
			a.block("%s names %s; change it or drop it", use, column)
		}
	}
}

// AdviseReencrypt lists what would be lost by updating the rows of a table that has yet to be scrubbed.
func (t *Target) AdviseReencrypt() Advice {
	a := Advice{table: t}
	for _, c := range t.within(Enforced, Enforced) {
		c.adviseLoss(&a)
	}
	return a
}

// AdviseRevert lists the columns that cannot be brought back.
func (t *Target) AdviseRevert() Advice {
	a := Advice{table: t}
	for _, c := range t.reversible() {
		switch {
		case c.Old == nil && t.Record.Originals.column(c.Name) == nil:
			a.block("it has never had the column %s; add it, with the type that you want and no default", c.Name)
		case c.Seal == nil && c.State >= Enforced:
			a.warn("tokens cannot be reversed; fill %s again from whatever it was made from", c.Name)
		}
	}
	if t.LacksPlaintext() {
		a.warn("this run only restores its columns; deploy a release that reads either column, and then run revert again")
	}
	return a
}
