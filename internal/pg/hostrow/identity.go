package hostrow

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/plain"
)

// Identity is what a row's envelopes are bound to.
type Identity struct {
	Key    []string // the canonical text of each column of the record key
	Tenant string
}

// RecordKey returns the key as the engine takes it.
func (id Identity) RecordKey() engine.RecordKey {
	parts := make([]any, len(id.Key))
	for i, part := range id.Key {
		parts[i] = part
	}
	return engine.Key(parts...)
}

// Spell returns the canonical text of a value of a key's column. The column's type settles it, so an
// upper-case UUID, or "007" for an integer, makes the key that the database will hold.
func Spell(c *catalog.Column, value any) (string, error) {
	text, present, err := plain.TypeOf(c).KeyPart(value)
	switch {
	case err != nil:
		return "", errColumn(c, err)
	case !present:
		return "", base.Errorf(base.ErrInvalid, "the row has no %q, to which its values are bound; set it first", c.Name)
	}
	return text, nil
}

func errColumn(c *catalog.Column, cause error) error {
	return base.Errorf(base.ErrInvalid, "column %q: %w; correct the value, or the type of its field", c.Name, cause)
}

// ValueOf reverses Spell, as far as a driver needs.
func ValueOf(c *catalog.Column, text string) string {
	if c.Is("bytea") {
		return `\x` + text
	}
	return text
}

// A Query runs a statement whose columns are all text.
type Query func(ctx context.Context, sql string, args ...any) ([][]*string, error)

// Query runs a statement on the engine's own connections.
func (s *Set) Query(ctx context.Context, sql string, args ...any) ([][]*string, error) {
	rows, err := pg.Collect(ctx, s.store.Pool(), func(row pgx.CollectableRow) ([]*string, error) {
		texts := make([]*string, len(row.FieldDescriptions()))
		targets := make([]any, len(texts))
		for i := range texts {
			targets[i] = &texts[i]
		}
		return texts, row.Scan(targets...)
	}, sql, args...)
	return rows, pg.Failure(err)
}

// readGenerators finds each key column's default. That of an identity column is its sequence.
func (s *Set) readGenerators(ctx context.Context, t *Table) (map[string]string, error) {
	generators := map[string]string{}
	for _, c := range t.RecordKey {
		if c.Default != "" && !c.Generated {
			generators[c.Name] = c.Default
		}
		if c.Default != "" || !c.Is("int2", "int4", "int8") {
			continue
		}
		rows, err := s.Query(ctx, "SELECT pg_catalog.pg_get_serial_sequence($1, $2)", t.SQL(), c.Name)
		if err != nil {
			return nil, err
		}
		if sequence := rows[0][0]; sequence != nil {
			generators[c.Name] = "pg_catalog.nextval(" + pg.Literal(*sequence) + ")"
		}
	}
	return generators, nil
}

// Generates reports whether the database gives each new row a value of its own in a key column.
func (t *Table) Generates(c *catalog.Column) bool {
	return t.generators[c.Name] != "" && (c.Volatile || c.Default == "")
}

// Generate returns, as canonical text, what n inserts that left out a key column would get.
func (t *Table) Generate(ctx context.Context, query Query, c *catalog.Column, n int) ([]string, error) {
	if t.generators[c.Name] == "" {
		_, err := Spell(c, nil)
		return nil, err
	}
	rows, err := query(ctx, fmt.Sprintf("SELECT %s FROM (SELECT (%s)::%s AS %s FROM pg_catalog.generate_series(1, $1::int)) AS generated",
		c.TextSQL(""), t.generators[c.Name], c.Type, c.SQL("")), n)
	if err != nil {
		return nil, err
	}
	texts := make([]string, n)
	for i, row := range rows {
		if row[0] == nil {
			_, err := Spell(c, nil)
			return nil, err
		}
		texts[i] = *row[0]
	}
	return texts, nil
}

// Given spells rows of values as one JSON parameter, whatever their number.
func Given(columns []*catalog.Column, rows [][]any) (string, error) {
	literals := make([][]*string, len(rows))
	for i, row := range rows {
		for j, c := range columns {
			literal, err := plain.TypeOf(c).Literal(row[j])
			if err != nil {
				return "", errColumn(c, err)
			}
			literals[i] = append(literals[i], literal)
		}
	}
	text, err := json.Marshal(literals)
	return string(text), err
}

// GivenSQL reads the parameter that Given made, as $1. It is a table called given, in which
// sealdex_n counts the rows from 1.
func GivenSQL(columns []*catalog.Column) string {
	list := []string{"sealdex_n"}
	for i, c := range columns {
		list = append(list, fmt.Sprintf("(sealdex_row ->> %d)::%s AS %s", i, c.Type, c.SQL("")))
	}
	return "(SELECT " + strings.Join(list, ", ") +
		" FROM pg_catalog.jsonb_array_elements($1::text::jsonb) WITH ORDINALITY AS sealdex_rows (sealdex_row, sealdex_n)) AS given"
}
