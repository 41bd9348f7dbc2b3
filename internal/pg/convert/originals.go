package convert

import (
	"slices"
	"strings"
)

// Originals are the definitions of what conversion removes.
type Originals struct {
	Columns  []SavedColumn `json:"columns,omitempty"`
	Indexes  []SavedIndex  `json:"indexes,omitempty"`
	Triggers []SavedObject `json:"triggers,omitempty"`
	Checks   []SavedObject `json:"checks,omitempty"`
}

// SavedColumn is the part of a catalog.Column that is needed to add it again.
type SavedColumn struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Base      string `json:"base"`
	Array     bool   `json:"array,omitempty"`
	Collation string `json:"collation,omitempty"`
	NotNull   bool   `json:"not_null,omitempty"`
	Default   string `json:"default,omitempty"`
	Volatile  bool   `json:"volatile,omitempty"`
	Generated bool   `json:"generated,omitempty"`
}

// SavedIndex is an index on the table, or on one Partition of it.
type SavedIndex struct {
	Name            string `json:"name"`
	PartitionSchema string `json:"partition_schema,omitempty"`
	Partition       string `json:"partition,omitempty"`
	Unique          bool   `json:"unique,omitempty"`
	Using           string `json:"using"` // its definition, from that word on
	Constraint      string `json:"constraint,omitempty"`
}

// SavedObject is a trigger that filled a tsvector, or a CHECK constraint.
type SavedObject struct {
	Name       string `json:"name"`
	Definition string `json:"definition"`
}

func (o Originals) column(name string) *SavedColumn {
	if i := slices.IndexFunc(o.Columns, func(c SavedColumn) bool { return c.Name == name }); i >= 0 {
		return &o.Columns[i]
	}
	return nil
}

// Originals brings those of the table's record up to date, but for the NOT NULL and the defaults
// that the stages themselves have removed.
func (t *Target) Originals() Originals {
	plaintext, o := t.PlaintextColumns(), t.Record.Originals
	o.Columns = slices.Clone(o.Columns)
	for _, c := range t.Columns {
		if !slices.Contains(plaintext, c.Name) {
			continue
		}
		saved := SavedColumn{
			Name: c.Name, Type: c.Type, Base: c.Base, Array: c.Array, Collation: c.Collation, Generated: c.Generated,
			NotNull: c.NotNull || t.constraint(presentCheck, c.Name) != nil, Default: c.Default, Volatile: c.Volatile,
		}
		earlier := o.column(c.Name)
		if earlier == nil {
			o.Columns = append(o.Columns, saved)
			continue
		}
		saved.NotNull = saved.NotNull || earlier.NotNull
		if t.constraint(sealedCheck, c.Name) != nil {
			saved.Default, saved.Volatile = earlier.Default, earlier.Volatile
		}
		*earlier = saved
	}
	// Until scrub has removed them, the objects to restore are those that are there.
	if len(t.Treated) > 0 && t.Furthest() <= Expanded && !t.Record.Reverting {
		o.Indexes, o.Triggers, o.Checks = nil, nil, nil
	}
	for _, ix := range t.Indexes {
		if ix.Valid && overlaps(ix.Uses, plaintext) {
			o.Indexes = slices.DeleteFunc(slices.Clone(o.Indexes), func(s SavedIndex) bool { return s.Name == ix.Name })
			_, using, _ := strings.Cut(ix.Definition, " USING "+ix.Method+" (")
			saved := SavedIndex{Name: ix.Name, Unique: ix.Unique, Using: "USING " + ix.Method + " (" + using, Constraint: ix.Constraint}
			if ix.On != t.Relation {
				saved.PartitionSchema, saved.Partition = ix.On.Schema, ix.On.Name
			}
			o.Indexes = append(o.Indexes, saved)
		}
	}
	for _, g := range t.Triggers {
		if t.fillsCopy(g) {
			o.Triggers = save(o.Triggers, g.Name, g.Definition)
		}
	}
	for _, k := range t.Constraints {
		// One that Finish has added and not yet validated must not be taken for the original.
		if k.IsHostsCheck() && k.On == t.Relation && overlaps(k.Uses, plaintext) && (k.Valid || !t.Record.Reverting) {
			o.Checks = save(o.Checks, k.Name, k.Definition)
		}
	}
	return o
}

// save replaces an earlier definition, which may name a column that has since been renamed.
func save(saved []SavedObject, name, definition string) []SavedObject {
	saved = slices.DeleteFunc(slices.Clone(saved), func(s SavedObject) bool { return s.Name == name })
	return append(saved, SavedObject{name, definition})
}
