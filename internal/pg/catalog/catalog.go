// Package catalog reads what Postgres knows of a host's tables: their columns, and every object
// that uses one. It reads no row.
package catalog

import (
	"context"
	_ "embed"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
)

// Relation names a table or an index.
type Relation struct {
	Schema, Name string
}

// SQL is the quoted, qualified name.
func (r Relation) SQL() string { return pgx.Identifier{r.Schema, r.Name}.Sanitize() }

func (r Relation) String() string { return r.Schema + "." + r.Name }

// Named returns the relation that a declaration's table name stands for.
func Named(declared string) Relation {
	if schema, table, ok := strings.Cut(declared, "."); ok {
		return Relation{schema, table}
	}
	return Relation{"public", declared}
}

// Table is a table with all its partitions, or a materialised view. The objects of a partition
// are listed with those of the table.
type Table struct {
	Relation
	OID          uint32
	Materialised bool
	HasHeirs     bool // other tables inherit from it, and not as partitions
	// HidesRows says that row-level security applies to the role that read this, and ForcesRowSecurity
	// that it applies to the owner too.
	HidesRows, ForcesRowSecurity bool
	Columns                      []Column
	PartitionKey                 []string
	Heaps                        []Heap
	Indexes                      []Index
	Constraints                  []Constraint
	Triggers                     []Trigger
	Dependents                   []Dependent
}

// Column is a live column.
type Column struct {
	Name, Type string
	Number     int64
	// Base is the name of the type, under any domain and array. Category is its pg_type.typcategory.
	Base, Category string
	Array          bool
	NotNull        bool
	DomainFills    bool // its domain is NOT NULL, or has a default
	// Collation is set when it is not the type's own. Loose says that different bytes may compare equal.
	Collation string
	Loose     bool
	// Default is also the expression of a generated column, and From the columns that it reads.
	Default   string
	Volatile  bool
	Generated bool
	Virtual   bool // generated when it is read
	From      []string
}

// Heap is a relation that holds rows: the table itself, or one of its leaf partitions.
type Heap struct {
	Relation
	Bytes int64 // with its indexes and TOAST
	Rows  int64 // an estimate
	// AnyIndex is one that CLUSTER can use, and ClusteredOn the one that it last did.
	AnyIndex, ClusteredOn string
}

// Index is an index that is not a partition of another.
type Index struct {
	Relation
	On                                Relation
	Method                            string
	Primary, Unique, Valid, Exclusion bool
	Deferrable, NullsEqual            bool
	// Keys has the SQL of each key, and KeyColumns its column, or "" for an expression.
	Keys, KeyColumns []string
	Predicate        string
	// Uses lists every column that it reads, Computes those in expressions, and Tests those in Predicate.
	Uses, Computes, Tests []string
	Definition            string
	// Constraint is the definition of the constraint of the same name that owns it, if one does.
	Constraint string
}

// Constraint is a CHECK, or a foreign key from or to the table.
type Constraint struct {
	Name           string
	On             Relation
	Foreign, Valid bool
	Uses           []string // columns of this table
	Definition     string
}

// Trigger is a trigger that is neither internal nor cloned from a parent.
type Trigger struct {
	Name       string
	On         Relation
	Function   string
	OnUpdate   bool
	BeforeRow  bool
	Enabled    bool
	Uses       []string // in UPDATE OF and WHEN
	Source     string   // of the function
	Definition string
}

// Dependent is a view, materialised view, rule, policy, function, publication or statistics
// object. Kind and Name are in Postgres's own words.
type Dependent struct {
	Kind, Name string
	Uses       []string
}

//go:embed tables.sql
var tablesSQL string

// DB is a pool, a connection or a transaction.
type DB interface {
	Begin(ctx context.Context) (pgx.Tx, error)
}

// Read describes the named tables, leaving out those that do not exist. With no names it
// describes every table outside Postgres's own schemas and extensions. They are sorted by name.
func Read(ctx context.Context, db DB, only ...Relation) ([]*Table, error) {
	var schemas, names []string
	for _, r := range only {
		schemas, names = append(schemas, r.Schema), append(names, r.Name)
	}
	tx, err := db.Begin(ctx)
	if err != nil {
		return nil, pg.Failure(err)
	}
	// Rolling back gives a caller's transaction its own settings again.
	defer tx.Rollback(ctx) //nolint:errcheck // nothing was written
	// With this path, Postgres qualifies every name in the definitions that it prints.
	if _, err := tx.Exec(ctx, "SET LOCAL search_path = pg_catalog; SET LOCAL jit = off;"+pg.NoTimeouts); err != nil {
		return nil, pg.Failure(err)
	}
	tables, err := pg.Collect(ctx, tx, pgx.RowTo[*Table], tablesSQL, schemas, names)
	return tables, pg.Failure(err)
}

// Describe reads one declared table, or fails as not found.
func Describe(ctx context.Context, db DB, declared string) (*Table, error) {
	name := Named(declared)
	found, err := Read(ctx, db, name)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 || found[0].Materialised {
		return nil, base.Errorf(base.ErrNotFound, "there is no table %s; create it, or correct the declaration", name.SQL())
	}
	return found[0], nil
}

// Has reports whether the table has the column.
func (t *Table) Has(column string) bool { return t.Column(column) != nil }

// ErrNoColumn is the error for a declared column that the table lacks.
func (t *Table) ErrNoColumn(name string) error {
	return base.Errorf(base.ErrInvalid, "table %s has no column %q; add it, or correct the declaration", t.SQL(), name)
}

// LeadsIndex reports whether an index finds any row by this column alone.
func (t *Table) LeadsIndex(column string) bool {
	return slices.ContainsFunc(t.Indexes, func(ix Index) bool {
		return ix.On == t.Relation && ix.Valid && ix.Predicate == "" && ix.KeyColumns[0] == column
	})
}

// Column returns nil when there is no such column.
func (t *Table) Column(name string) *Column {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return &t.Columns[i]
	}
	return nil
}

// PrimaryKey is nil when the table has none.
func (t *Table) PrimaryKey() []string {
	for _, ix := range t.Indexes {
		if ix.Primary && ix.On == t.Relation {
			return ix.KeyColumns
		}
	}
	return nil
}

// UniqueKeys lists the sets of columns that identify a row, the primary key first.
func (t *Table) UniqueKeys() [][]string {
	var keys [][]string
	nullable := func(name string) bool { c := t.Column(name); return c == nil || !c.NotNull }
	for _, ix := range t.Indexes {
		switch {
		case !ix.Unique || !ix.Valid || ix.On != t.Relation || ix.Predicate != "" || slices.ContainsFunc(ix.KeyColumns, nullable):
		case ix.Primary:
			keys = slices.Insert(keys, 0, ix.KeyColumns)
		default:
			keys = append(keys, ix.KeyColumns)
		}
	}
	return keys
}

// Identifies reports whether an index keeps two rows from agreeing in all of the columns.
func (t *Table) Identifies(columns []string) bool {
	return slices.ContainsFunc(t.UniqueKeys(), func(key []string) bool {
		return !slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(columns, name) })
	})
}

// Size returns the table's estimated rows, and its bytes on disk.
func (t *Table) Size() (rows, bytes int64) {
	for _, heap := range t.Heaps {
		rows, bytes = rows+heap.Rows, bytes+heap.Bytes
	}
	return rows, bytes
}
