package catalog

import (
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
)

// SQL returns the column's quoted name within a table's alias, or alone when that is empty.
func (c *Column) SQL(alias string) string {
	if alias == "" {
		return pg.Quote(c.Name)
	}
	return alias + "." + pg.Quote(c.Name)
}

// Is reports whether the column holds single values of one of the base types.
func (c *Column) Is(bases ...string) bool { return !c.Array && slices.Contains(bases, c.Base) }

// HasText reports whether the column's values have a canonical text, and so can be in a key.
func (c *Column) HasText() bool {
	return c.Is("int2", "int4", "int8", "uuid", "bytea", "text", "varchar", "bpchar", "citext") || c.Category == "E" && !c.Array
}

// TextSQL returns the column as canonical text, the form that it has in a record key.
func (c *Column) TextSQL(alias string) string {
	if c.Is("bytea") {
		return "encode(" + c.SQL(alias) + ", 'hex')"
	}
	return c.SQL(alias) + "::text"
}

// Key is the columns of a record key or of a record ID.
type Key []*Column

// Key fails unless every column exists and has a canonical text.
func (t *Table) Key(names []string) (Key, error) {
	key := make(Key, len(names))
	for i, name := range names {
		c := t.Column(name)
		if c == nil {
			return nil, t.ErrNoColumn(name)
		}
		if !c.HasText() {
			return nil, base.Errorf(base.ErrInvalid, "column %q is %s, which has no canonical text; use a key of integers, UUIDs, text or bytes", c.Name, c.Type)
		}
		key[i] = c
	}
	return key, nil
}

// Join joins the SQL that a function gives for each column.
func (k Key) Join(separator string, sql func(*Column) string) string {
	parts := make([]string, len(k))
	for i, c := range k {
		parts[i] = sql(c)
	}
	return strings.Join(parts, separator)
}

// SQL returns the canonical record key, as bytea since text cannot hold its separator.
func (k Key) SQL(alias string) string {
	return "(" + k.Join(" || decode('00', 'hex') || ", func(c *Column) string {
		return "convert_to(" + c.TextSQL(alias) + ", 'UTF8')"
	}) + ")"
}
