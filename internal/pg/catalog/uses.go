package catalog

import (
	"regexp"
	"slices"
	"strings"
)

// MayHoldContent is false only for the types that are known to hold no text and no embedding.
func (c *Column) MayHoldContent() bool {
	switch c.Category {
	case "N":
		return c.Array && (c.Base == "float4" || c.Base == "float8" || c.Base == "numeric")
	case "B", "D", "T", "E", "R": // booleans, times, intervals, enums and ranges
		return false
	}
	return c.Base != "uuid"
}

// Use is an object that reads a column, and so may copy it or break without it.
type Use struct {
	Kind, Name string
}

func (u Use) String() string { return u.Kind + " " + u.Name }

// Kinds of use that callers tell apart. The rest are in Postgres's own words.
const (
	IndexUse        = "index"
	GeneratedUse    = "generated column"
	TriggerUse      = "trigger"
	MaterialisedUse = "materialized view"
	StatisticsUse   = "statistics object"
)

// Uses lists the host's objects that read a column, other than constraints.
func (t *Table) Uses(column string) []Use {
	var uses []Use
	for _, ix := range t.Indexes {
		if slices.Contains(ix.Uses, column) {
			uses = append(uses, Use{IndexUse, ix.String()})
		}
	}
	for _, c := range t.Columns {
		if c.Generated && slices.Contains(c.From, column) {
			uses = append(uses, Use{GeneratedUse, c.Name})
		}
	}
	for _, g := range t.Triggers {
		if !g.Ours() && (g.Names(column) || g.ReadsWholeRow()) {
			uses = append(uses, Use{TriggerUse, g.Name})
		}
	}
	for _, d := range t.Dependents {
		if slices.Contains(d.Uses, column) {
			uses = append(uses, Use{d.Kind, d.Name})
		}
	}
	return uses
}

// Ours reports whether Sealdex made the trigger, to track the table or to convert it.
func (g *Trigger) Ours() bool {
	return strings.HasPrefix(strings.TrimPrefix(g.Name, "zz_"), "sealdex_")
}

// AcceptsEither reports whether a conversion has begun on a plaintext column, and is not yet enforced.
func (t *Table) AcceptsEither(column string) bool {
	watches := func(g Trigger) bool {
		return strings.HasPrefix(g.Name, "zz_sealdex_1_") && slices.Contains(g.Uses, column)
	}
	enforces := func(k Constraint) bool {
		return strings.HasPrefix(k.Name, "sealdex_no_plaintext_") && slices.Contains(k.Uses, column)
	}
	return slices.ContainsFunc(t.Triggers, watches) && !slices.ContainsFunc(t.Constraints, enforces)
}

// IsHostsCheck reports whether the constraint is a CHECK that Sealdex did not make.
func (k *Constraint) IsHostsCheck() bool { return !k.Foreign && !strings.HasPrefix(k.Name, "sealdex_") }

// Names reports whether the trigger names a column: in its definition, as an argument, or as a
// field in its function. Postgres does not track the last two, so they are found in the text.
func (g *Trigger) Names(column string) bool {
	name := regexp.QuoteMeta(column)
	field := regexp.MustCompile(`(?i)\.\s*("` + name + `"|` + name + `($|[^\pL\pN_$]))`)
	return slices.Contains(g.Uses, column) || strings.Contains(g.Definition, "'"+column+"'") || field.MatchString(g.Source)
}

var (
	wholeRow  = regexp.MustCompile(`(?i)\b(new|old)\s*(\.\s*\*|[,)]|::)`)
	rowTables = regexp.MustCompile(` REFERENCING (NEW|OLD) TABLE `)
)

// ReadsWholeRow reports whether the trigger passes on a row entire, as audit triggers do.
func (g *Trigger) ReadsWholeRow() bool {
	return wholeRow.MatchString(g.Source) || rowTables.MatchString(g.Definition)
}
