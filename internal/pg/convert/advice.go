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
	identifies := func(key []string) bool {
		return !slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(t.Spec.Key, name) })
	}
	if !slices.ContainsFunc(t.UniqueKeys(), identifies) {
		a.warn("no index makes the record key (%s) unique; rows that share a key could have their envelopes swapped unnoticed", strings.Join(t.Spec.Key, ", "))
	}
	for _, g := range t.Triggers {
		if g.OnUpdate && g.Enabled && !g.Ours() && !t.fillsCopy(g) {
			a.warn("trigger %s will fire for every row of backfill and scrub; to spare it, give it WHEN (current_setting('sealdex.migrating', true) IS DISTINCT FROM 'on')", g.Name)
		}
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
	case c.Old.DomainFills || c.Old.Category == "C" && !c.Old.Array:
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
		if g.BeforeRow && g.Name > actTrigger && g.Names(c.Name) && !t.fillsCopy(g) {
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
			if use.Kind == "policy" || use.Kind == catalog.GeneratedUse && !t.goesAtScrub(use) {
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
		if c.Seal == nil {
			a.warn("%s has no sealed copy, so revert cannot bring it back", c.Name)
		}
	}
	for _, ix := range t.Indexes {
		// Enforce has seen to it that the tokens have the uniqueness of a blinded column.
		mirrored := slices.ContainsFunc(t.Treated, func(c *TreatedColumn) bool { return c.Blind != nil && constrains(ix, c.Name) })
		if ix.Valid && (ix.Unique || ix.Exclusion) && !mirrored && overlaps(ix.Uses, t.PlaintextColumns()) {
			a.block("index %s is a constraint, and would go with a column that it holds; make it again without that column, or drop it", ix.Name)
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
