package migrate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/convert"
	"github.com/sealdex/sealdex/internal/store/postgres"
)

// Coverage compares a declaration with a database.
type Coverage struct {
	// Untreated lists the columns that could hold content and that the declaration does not name.
	Untreated []Column `json:"untreated,omitempty"`
	// Missing lists the tables and columns that are declared and do not exist.
	Missing []string `json:"missing,omitempty"`
	// Copies lists the objects that read a plaintext column which is to be sealed, blinded or dropped.
	Copies []Copy `json:"copies,omitempty"`
	// Tables says what a reader of the database can see of each.
	Tables []Exposure `json:"tables"`
	// Draft is the declaration, with a proposal for each untreated column. It is made from names,
	// types and constraints alone, so review it.
	Draft schema.Schema `json:"-"`
	// Notes says, for each table, what a reviewer of the draft must know.
	Notes map[string][]string `json:"-"`

	newCorpora []string
	offered    map[string]*schema.Index
}

// Column is a column of a table or of a materialised view.
type Column struct {
	Table string `json:"table"`
	Name  string `json:"name"`
	Type  string `json:"type"`
}

// Copy is an index, trigger, view, generated column or other object that reads a plaintext column.
type Copy struct {
	Table  string `json:"table"`
	Column string `json:"column"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
}

// Exposure sorts a table's columns by what they show to a reader of the database.
type Exposure struct {
	Table string `json:"table"`
	// Visible columns are keys, are declared under keep or clear, or have types that hold no content.
	Visible []string `json:"visible,omitempty"`
	// Plaintext columns are untreated, or have yet to be scrubbed.
	Plaintext []string `json:"plaintext,omitempty"`
	// Sealed columns show whether a value is NULL, and roughly how long it is. Tokens show which values are equal.
	Sealed []string `json:"sealed,omitempty"`
	Tokens []string `json:"tokens,omitempty"`
}

// Cover compares cfg.Schema with the named tables of cfg's database or, if none is named, with all
// but the engine's own. It reads only the catalogue, and needs neither an instance nor a KEK.
//
// A column could hold content unless it has booleans, numbers, times, UUIDs, enums or ranges.
// Arrays of floats count as content, since they may be embeddings.
func Cover(ctx context.Context, cfg engine.Config, only ...string) (Coverage, error) {
	if err := cfg.Schema.Validate(); err != nil {
		return Coverage{}, err
	}
	tables, err := withPool(cfg, func(pool *pgxpool.Pool) ([]*catalog.Table, error) { return catalog.Read(ctx, pool) })
	if err != nil {
		return Coverage{}, err
	}
	// Tables that are not covered still show the draft what refers to what.
	home := pg.Schema(cmp.Or(cfg.PostgresSchema, postgres.DefaultSchema))
	draft, declared, unseen := newDraft(cfg.Schema, home, tables), map[catalog.Relation]string{}, map[catalog.Relation]string{}
	for name := range cfg.Schema.Tables {
		declared[catalog.Named(name)] = name
	}
	for _, name := range only {
		unseen[catalog.Named(name)] = name
	}
	if len(only) == 0 {
		maps.Copy(unseen, declared)
	}
	var c Coverage
	for _, found := range tables {
		if unseen[found.Relation] == "" && (len(only) > 0 || found.Schema == string(home) && postgres.Owns(found.Name)) {
			continue
		}
		delete(unseen, found.Relation)
		t := convert.New(found, cmp.Or(declared[found.Relation], found.String()), cfg.Schema, home)
		draft.propose(t, c.add(t))
	}
	for _, name := range slices.Sorted(maps.Values(unseen)) {
		if declared[catalog.Named(name)] == "" {
			return Coverage{}, errNoTable(name, tables)
		}
		c.Missing = append(c.Missing, name)
	}
	c.Draft, c.Notes, c.newCorpora, c.offered = draft.Schema, draft.notes, draft.newCorpora, draft.offered
	return c, nil
}

func errNoTable(name string, tables []*catalog.Table) error {
	for _, t := range tables {
		if strings.EqualFold(t.Name, catalog.Named(name).Name) {
			return base.Errorf(base.ErrNotFound, "the database has no table %s; names are exact, and it has %s", catalog.Named(name), t)
		}
	}
	return base.Errorf(base.ErrNotFound, "the database has no table %s; sealdex coverage lists those that it has", catalog.Named(name))
}

// Err is nil when every column has a treatment and everything declared exists. Check it in CI.
func (c Coverage) Err() error {
	var problems []string
	for _, column := range c.Untreated {
		problems = append(problems, fmt.Sprintf("%s.%s has no treatment", column.Table, column.Name))
	}
	for _, name := range c.Missing {
		problems = append(problems, name+" is declared and does not exist")
	}
	if problems == nil {
		return nil
	}
	if len(problems) > 3 {
		problems = append(problems[:3], fmt.Sprintf("and %d more", len(problems)-3))
	}
	return base.Errorf(base.ErrInvalid, "%s; declare each column under seal, blind, keep or drop", strings.Join(problems, ", "))
}

// add returns the table's untreated columns.
func (c *Coverage) add(t *convert.Target) (untreated []catalog.Column) {
	exposure := Exposure{Table: t.Declared}
	sorted := map[string]*[]string{}
	for _, name := range slices.Concat(t.Spec.Key, t.Spec.Keep) {
		if _, twice := sorted[name]; !twice && t.Column(name) == nil {
			c.Missing = append(c.Missing, t.Declared+"."+name)
		}
		sorted[name] = &exposure.Visible
	}
	for _, name := range t.Spec.Drop {
		sorted[name] = &exposure.Plaintext
	}
	for _, treated := range t.Treated {
		sorted[treated.Name] = &exposure.Plaintext
		if treated.State == convert.Scrubbed {
			sorted[treated.Name] = new([]string) // it is NULL throughout
		}
		if treated.Seal != nil {
			sorted[treated.Seal.Into], sorted[treated.Seal.ClearInto] = &exposure.Sealed, &exposure.Visible
		}
		if treated.Blind != nil {
			sorted[treated.Blind.Into] = &exposure.Tokens
		}
		if treated.Old == nil && treated.State == convert.Plain {
			c.Missing = append(c.Missing, t.Declared+"."+treated.Name+" (or "+strings.Join(treated.Added(), " and ")+")")
		}
	}
	for _, name := range t.PlaintextColumns() {
		for _, use := range t.Uses(name) {
			c.Copies = append(c.Copies, Copy{t.Declared, name, use.Kind, use.Name})
		}
	}
	for _, column := range t.Columns {
		list, declared := sorted[column.Name]
		switch {
		case declared:
		case column.MayHoldContent():
			list, untreated = &exposure.Plaintext, append(untreated, column)
			c.Untreated = append(c.Untreated, Column{t.Declared, column.Name, column.Type})
		default:
			list = &exposure.Visible
		}
		*list = append(*list, column.Name)
	}
	c.Tables = append(c.Tables, exposure)
	return untreated
}

// Statement says in words what a reader of the database can still see.
func (c Coverage) Statement() string {
	var b strings.Builder
	b.WriteString("Whoever reads this database, or a dump, backup or replica of it, can see:\n")
	for _, t := range c.Tables {
		fmt.Fprintf(&b, "  %s\n", t.Table)
		list := func(what string, columns []string) {
			if len(columns) > 0 {
				fmt.Fprintf(&b, "    %s: %s\n", what, strings.Join(columns, ", "))
			}
		}
		list("the values of", t.Visible)
		list("the content, not yet protected, of", t.Plaintext)
		list("only the rough length, or NULL, of", t.Sealed)
		list("only which rows are equal in", t.Tokens)
	}
	b.WriteString(`  how many rows each table has, and when they are written
  the names of the instance, namespaces, corpora and key classes
  the IDs of indexed records, the sizes of records and indexes, and the audit of who read which IDs
`)
	return b.String()
}
