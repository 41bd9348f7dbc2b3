package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
)

// Table is a host's table as the catalogue describes it.
type Table struct {
	Name    pgx.Identifier
	OID     uint32
	Columns map[string]Column
}

// Column is one column of a Table.
type Column struct {
	Name string
	// Type is the type as DDL writes it. Base is its name in pg_type, under any domain, or "enum".
	Type, Base     string
	Array, NotNull bool

	virtual, leadsIndex bool
}

const describeSQL = `
	WITH RECURSIVE typed AS (
		SELECT attnum, atttypid AS type FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
		UNION ALL
		SELECT attnum, typbasetype FROM typed JOIN pg_type ON oid = type WHERE typtype = 'd')
	SELECT attname::text, format_type(atttypid, atttypmod), CASE typtype WHEN 'e' THEN 'enum' ELSE typname::text END,
		typcategory = 'A', attnotnull, attgenerated = 'v',
		EXISTS (SELECT FROM pg_index WHERE indrelid = $1 AND indkey[0] = attnum AND indisvalid AND indpred IS NULL)
	FROM typed JOIN pg_type ON oid = type AND typtype <> 'd' JOIN pg_attribute USING (attnum)
	WHERE attrelid = $1`

// Describe looks a declared table up, or fails as not found.
func Describe(ctx context.Context, q Querier, declared string) (*Table, error) {
	t := &Table{Name: TableName(declared), Columns: map[string]Column{}}
	err := q.QueryRow(ctx, `
		SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE nspname = $1::text AND relname = $2::text AND relkind IN ('r', 'p')`, t.Name[0], t.Name[1]).Scan(&t.OID)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, base.Errorf(base.ErrNotFound, "there is no table %s; create it, or correct the declaration", t.Name.Sanitize())
	}
	if err != nil {
		return nil, Failure(err)
	}
	columns, err := collect(ctx, q, func(row pgx.CollectableRow) (c Column, err error) {
		err = row.Scan(&c.Name, &c.Type, &c.Base, &c.Array, &c.NotNull, &c.virtual, &c.leadsIndex)
		return c, err
	}, describeSQL, t.OID)
	if err != nil {
		return nil, Failure(err)
	}
	for _, c := range columns {
		t.Columns[c.Name] = c
	}
	return t, nil
}

func (t *Table) has(column string) bool {
	_, ok := t.Columns[column]
	return ok
}

func (t *Table) errNoColumn(name string) error {
	return base.Errorf(base.ErrInvalid, "table %s has no column %q; add it, or correct the declaration", t.Name.Sanitize(), name)
}

// in returns the column's name within a table's alias, or alone when that is empty.
func (c Column) in(alias string) string {
	if alias == "" {
		return quote(c.Name)
	}
	return alias + "." + quote(c.Name)
}
