package sealgorm

import (
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/sealdex/sealdex/engine/sealgorm/internal/statement"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/hostrow"
)

// A part is one of the columns that a write of a treated column fills.
type part struct {
	column clause.Column
	// of picks its bytes. It is nil for the plaintext column.
	of   func(hostrow.Stored) []byte
	json bool
}

// parts lists what to write for a column at this stage of its conversion.
func (c *call) parts(column *hostrow.Column) (parts []part) {
	if column.TakesPlaintext() {
		parts = append(parts, part{column: clause.Column{Name: statement.Checked + pg.Quote(column.Name), Raw: true}})
	}
	if column.Seal != nil {
		parts = append(parts, part{column: clause.Column{Name: column.Seal.Into}, of: func(s hostrow.Stored) []byte {
			if c.keepsPlaintext(column) && column.Blind == nil {
				return nil
			}
			return s.Envelope.Bytes()
		}})
	}
	if column.Blind != nil {
		parts = append(parts, part{column: clause.Column{Name: column.Blind.Into}, of: func(s hostrow.Stored) []byte { return s.Token }})
	}
	if column.Seal != nil && column.Seal.ClearInto != "" {
		parts = append(parts, part{column: clause.Column{Name: column.Seal.ClearInto}, of: func(s hostrow.Stored) []byte { return s.Clear }, json: true})
	}
	return parts
}

// keepsPlaintext reports whether the database must still be given a column's value. For a blind column,
// the plaintext's index is the only one that every release fills.
func (c *call) keepsPlaintext(column *hostrow.Column) bool {
	return column.TakesPlaintext() && (c.WritePlaintext || column.Blind != nil)
}

// valueOf returns a part's parameter for one row.
func (c *call) valueOf(p part, column *hostrow.Column, value any, stored hostrow.Stored) any {
	switch {
	case p.of == nil && c.keepsPlaintext(column):
		return secret{value}
	case p.of == nil || p.of(stored) == nil:
		return nil
	case p.json:
		return string(p.of(stored))
	}
	return p.of(stored)
}

// store seals and blinds one value for each of some rows.
func (c *call) store(t *hostrow.Table, column *hostrow.Column, value any, ids ...hostrow.Identity) ([]hostrow.Stored, error) {
	encoded, err := c.encode(t, column, value)
	stored := make([]hostrow.Stored, len(ids))
	for i := 0; i < len(ids) && err == nil; i++ {
		stored[i], err = column.Store(c.ctx, c.by, ids[i], encoded)
	}
	return stored, err
}

// assign turns SET column = value into assignments that give each row its own envelope. at has the
// rows' keys as they are, and ids what they will be. With several rows, each finds its bytes in a
// JSON object, by its key.
func (c *call) assign(t *hostrow.Table, column *hostrow.Column, value any, at, ids []hostrow.Identity) (clause.Set, error) {
	stored, err := c.store(t, column, value, ids...)
	if err != nil {
		return nil, err
	}
	var set clause.Set
	for _, p := range c.parts(column) {
		assignment := clause.Assignment{Column: p.column}
		switch {
		case len(ids) == 0:
		case len(ids) == 1 || p.of == nil || p.json || p.of(stored[0]) == nil:
			assignment.Value = c.valueOf(p, column, value, stored[0])
		default:
			assignment.Value = sqlOf("pg_catalog.decode(", byKey(at, func(i int) []byte { return p.of(stored[i]) }), "::text::jsonb ->> "+c.keySQL(t)+", 'base64')")
		}
		set = append(set, assignment)
	}
	return set, nil
}

// keySQL gives a row's key as byKey spells it.
func (c *call) keySQL(t *hostrow.Table) string {
	return "pg_catalog.encode(" + t.RecordKey.SQL(c.alias()) + ", 'hex')"
}

func byKey(ids []hostrow.Identity, value func(i int) []byte) param {
	object := make(map[string][]byte, len(ids))
	for i, id := range ids {
		object[hex.EncodeToString([]byte(strings.Join(id.Key, "\x00")))] = value(i)
	}
	text, _ := json.Marshal(object) // strings and bytes always marshal
	return param{string(text)}
}

// alias is what the statement calls its own table.
func (c *call) alias() string {
	return pg.Quote(c.stmt.Table[strings.LastIndex(c.stmt.Table, ".")+1:])
}

// treated returns the treatment of a column that a write names, or nil. Another spelling of its name
// is left as it is, for the rewriter to refuse.
func treated(t *hostrow.Table, column clause.Column) *hostrow.Column { return t.Treatment(column.Name) }

// build writes the statement with some clauses in place of its own, which it keeps for another use.
func (c *call) build(instead ...clause.Interface) {
	own := c.stmt.Clauses
	defer func() { c.stmt.Clauses = own }()
	c.stmt.Clauses = maps.Clone(own)
	for _, replacement := range instead {
		delete(c.stmt.Clauses, replacement.Name())
		c.stmt.AddClause(replacement)
	}
	c.stmt.Build(c.stmt.BuildClauses...)
}

// ask runs a query of the plugin's own that may hold the statement's conditions.
func (c *call) ask(query sqlText) ([][]*string, error) {
	scratch := &gorm.Statement{DB: c.db, Table: c.stmt.Table, TableExpr: c.stmt.TableExpr, Schema: c.stmt.Schema, Context: c.ctx}
	query.Build(scratch)
	if c.db.Error != nil {
		return nil, errBuilding
	}
	r, err := c.rewrite(scratch.SQL.String(), scratch.Vars)
	if err != nil {
		return nil, err
	}
	rows, err := c.query(c.ctx, r.sql, r.args...)
	c.outdated(r, err)
	return rows, err
}

var errBuilding = refuse("the rows to seal for cannot be chosen; correct the statement")

// sqlText is a clause.Expression that takes its strings as they are. clause.Expr would take a ? in a
// declared expression for a parameter.
type sqlText []any

// A param is a value, even if it is a string.
type param struct{ value any }

func sqlOf(parts ...any) sqlText { return parts }

func (parts sqlText) Build(b clause.Builder) {
	for _, part := range parts {
		switch part := part.(type) {
		case string:
			_, _ = b.WriteString(part)
		case param:
			b.AddVar(b, part.value)
		case clause.Expression:
			part.Build(b)
		default:
			b.AddVar(b, part)
		}
	}
}

// keyTexts lists the parts of a row's key.
func keyTexts(t *hostrow.Table, alias string) string {
	return t.RecordKey.Join(", ", func(key *catalog.Column) string { return key.TextSQL(alias) })
}

// identities reads keys from the columns of a query, starting at one.
func identities(t *hostrow.Table, rows [][]*string, from int) ([]hostrow.Identity, error) {
	ids := make([]hostrow.Identity, len(rows))
	for i, row := range rows {
		key := row[from:][:len(t.RecordKey)]
		if n := slices.Index(key, nil); n >= 0 {
			_, err := hostrow.Spell(t.RecordKey[n], nil)
			return nil, err
		}
		for _, part := range key {
			ids[i].Key = append(ids[i].Key, *part)
		}
	}
	return ids, nil
}
