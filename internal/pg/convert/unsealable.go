package convert

import (
	"slices"

	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// Blockers lists what stands in the way of any stage.
func (t *Target) Blockers() []string {
	return slices.Concat(t.AdviseExpand().Blockers, t.AdviseEnforce().Blockers, t.AdviseScrub().Blockers, t.AdviseDrop().Blockers)
}

// Unsealable returns a treated column whose values the database needs in order to keep a rule of the
// host's, and which rule. It returns "" if there is none.
func (t *Target) Unsealable() (column, reason string) {
	treated := namesOf(t.within(Plain, Expanded))
	for _, c := range t.within(Plain, Expanded) {
		if c.neverNull() {
			return c.Name, "its type cannot be emptied"
		}
		for _, use := range t.Uses(c.Name) {
			if use.Kind == policyUse {
				return c.Name, use.String() + " reads it"
			}
		}
	}
	for _, ix := range t.Indexes {
		if _, mirrored := t.mirror(ix); mirrored || !ix.Valid || !ix.Unique && !ix.Exclusion {
			continue
		}
		// The columns that are likeliest to be the cause come first.
		for _, name := range slices.Concat(ix.Computes, ix.Tests, t.loose(ix), ix.KeyColumns) {
			if slices.Contains(treated, name) {
				return name, "index " + ix.Name + " constrains it by more than equal bytes, which is all that tokens show"
			}
		}
	}
	return "", ""
}

const policyUse = "policy"

// HasPolicy reports whether row-level security tells the table's rows apart, or would hide them from the engine.
func (t *Target) HasPolicy() bool {
	return t.HidesRows || t.ForcesRowSecurity || slices.ContainsFunc(t.Dependents, func(d catalog.Dependent) bool { return d.Kind == policyUse })
}

// neverNull reports whether the column's type keeps it from being emptied.
func (c *TreatedColumn) neverNull() bool {
	return c.Old.DomainFills || c.Old.Category == "C" && !c.Old.Array
}

func (t *Target) loose(ix catalog.Index) []string {
	return slices.DeleteFunc(slices.Clone(ix.KeyColumns), func(name string) bool { return !t.Has(name) || !t.Column(name).Loose })
}
