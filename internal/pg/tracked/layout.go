package tracked

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// A layout is a declaration resolved against its table. Its SQL names columns without an alias.
type layout struct {
	*declaration
	*catalog.Table
	recordKey, id catalog.Key

	namespace, time, model, live string // text, timestamptz, text, boolean
	tagValues                    []tagSQL

	placed  bool      // the namespace reads another table
	sources []*source // the tracked row first; found only in order to install
}

// tagSQL gives a tag's values: text, or text[] when there may be several.
type tagSQL struct {
	name, sql string
	several   bool
}

// resolve checks a declaration against the catalogue. The transaction keeps the triggers' search path.
func resolve(ctx context.Context, tx pgx.Tx, d *declaration, in Installed) (l *layout, err error) {
	if _, err := tx.Exec(ctx, "SET LOCAL search_path = "+pg.SafePath); err != nil {
		return nil, err
	}
	l = &layout{declaration: d, placed: in.Placed}
	if l.Table, err = catalog.Describe(ctx, tx, d.name); err != nil {
		if errors.Is(err, base.ErrNotFound) {
			err = base.Errorf(base.ErrInvalid, "there is no table %s to track; create it, or correct the declaration", d.name)
		}
		return nil, err
	}
	if l.recordKey, err = l.Key(d.table.Key); err != nil {
		return nil, err
	}
	if l.id, err = l.Key(d.index.ID); err != nil {
		return nil, err
	}
	for _, name := range slices.Concat(d.table.Key, d.index.ID, l.ColumnsOf(d.index.Namespace)) {
		if l.Column(name).Virtual {
			return nil, base.Errorf(base.ErrInvalid, "column %q of table %s is virtual, so a trigger reads it as NULL; make it STORED, or declare its expression as the namespace", name, d.name)
		}
	}
	for _, column := range d.sealed() {
		switch into := d.table.Seal[column].Into; {
		case !l.Has(into) && !l.Has(column):
			return nil, l.ErrNoColumn(into)
		case l.Has(into) && !l.Column(into).Is("bytea"):
			return nil, base.Errorf(base.ErrInvalid, "column %q of table %s is to hold envelopes; make it bytea", into, d.name)
		}
	}
	return l, l.resolveExpressions(ctx, tx)
}

// awaitsExpand reports whether the table has plaintext, and no column for its envelopes yet.
func (l *layout) awaitsExpand() bool {
	return slices.ContainsFunc(l.sealed(), func(column string) bool { return !l.Has(l.table.Seal[column].Into) })
}

// plaintext returns the indexed columns that the table still has in the clear.
func (l *layout) plaintext() []string {
	return slices.DeleteFunc(slices.Clone(l.sealed()), func(column string) bool { return !l.Has(column) })
}

// typeOf has the server parse an expression as the triggers see it, and returns its type.
func (l *layout) typeOf(ctx context.Context, tx pgx.Tx, what, declared string) (uint32, error) {
	sql := fmt.Sprintf("SELECT %s FROM %s AS sealdex_row", l.Over("sealdex_row", l.Expression(declared), declared), l.SQL())
	described, err := tx.Conn().PgConn().Prepare(ctx, "", sql, nil)
	if pg.RefusedAs(err, "42") && !pg.RefusedAs(err, "42501") || pg.RefusedAs(err, "3F") || pg.RefusedAs(err, "22") {
		return 0, base.Errorf(base.ErrInvalid, "table %s, index: %s is neither a column nor an expression over the row (%s); correct it, and name other tables and functions with their schema",
			l.name, what, err.Error())
	}
	if err != nil {
		return 0, err
	}
	return described.Fields[0].DataTypeOID, nil
}

func (l *layout) resolveExpressions(ctx context.Context, tx pgx.Tx) (err error) {
	// as returns an expression in the form that convert gives its type. An empty form is a wrong type.
	as := func(what, declared, want string, convert func(sql string, oid uint32) string) (sql string) {
		if err != nil {
			return ""
		}
		var oid uint32
		if oid, err = l.typeOf(ctx, tx, what, declared); err != nil {
			return ""
		}
		sql = convert(l.Expression(declared), oid)
		if sql == "" {
			err = base.Errorf(base.ErrInvalid, "table %s, index: %s must be %s; convert it in the expression", l.name, what, want)
		}
		return sql
	}
	l.namespace = as("namespace", l.index.Namespace, "", asText)
	l.model = as("model", cmp.Or(l.index.Model, "''"), "", asText)
	l.time = as("time", cmp.Or(l.index.Time, "NULL::timestamptz"), "a timestamp or a date, as to_timestamp(seconds) is", asTime)
	l.live = as("where", cmp.Or(l.index.Where, "true"), "boolean", func(sql string, oid uint32) string {
		if oid != pgtype.BoolOID {
			return ""
		}
		return sql
	})
	for _, name := range l.tagNames() {
		tag := tagSQL{name: name}
		tag.sql = as("tag "+name, l.tags[name], "", func(sql string, oid uint32) string {
			tag.several = oid == pgtype.JSONOID || oid == pgtype.JSONBOID
			if tag.several {
				return "ARRAY(SELECT jsonb_path_query(" + sql + "::jsonb, 'lax $[*]') #>> '{}')"
			}
			err = tx.QueryRow(ctx, `SELECT typcategory = 'A' FROM pg_type WHERE oid = $1`, oid).Scan(&tag.several)
			if tag.several {
				return sql + "::text[]"
			}
			return asText(sql, oid)
		})
		l.tagValues = append(l.tagValues, tag)
	}
	return err
}

func asText(sql string, oid uint32) string {
	switch oid {
	case pgtype.ByteaOID:
		return "encode(" + sql + ", 'hex')"
	case pgtype.JSONOID, pgtype.JSONBOID:
		return "(" + sql + " #>> '{}')"
	}
	return sql + "::text"
}

// asTime takes a time without a zone as UTC, whatever the session's zone.
func asTime(sql string, oid uint32) string {
	switch oid {
	case pgtype.TimestamptzOID:
		return sql
	case pgtype.TimestampOID, pgtype.DateOID:
		return "(" + sql + "::timestamp AT TIME ZONE 'UTC')"
	}
	return ""
}

// nameable is the condition that a namespace is one that the engine's callers can name.
func nameable(namespace string) string {
	return fmt.Sprintf("octet_length(%s) BETWEEN 1 AND %d", namespace, limit.Name)
}
