// Package guard looks after the columns in which a host keeps envelopes, tracked or not.
package guard

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// Scan calls each with the envelopes of a declared column, which is named as in the declaration's
// seal: all of them, or a random sample of so many. A column that a conversion has yet to add has none.
func Scan(ctx context.Context, tx pgx.Tx, table string, declared schema.Table, sealColumn string, sample int, each func(recordKey string, envelope []byte) error) error {
	sealed, ok := declared.Seal[sealColumn]
	if !ok {
		return base.Errorf(base.ErrInvalid, "table %s seals no column %q; declare it", table, sealColumn)
	}
	t, err := catalog.Describe(ctx, tx, table)
	switch {
	case err != nil:
		return err
	case !t.Has(sealed.Into) && t.Has(sealColumn):
		return nil
	case !t.Has(sealed.Into):
		return t.ErrNoColumn(sealed.Into)
	}
	recordKey, err := t.Key(declared.Key)
	if err != nil {
		return err
	}
	query := fmt.Sprintf("SELECT %s, %s FROM %s WHERE %[2]s IS NOT NULL", recordKey.SQL(""), pg.Quote(sealed.Into), t.SQL())
	if sample > 0 {
		query += fmt.Sprintf(" ORDER BY random() LIMIT %d", sample)
	}
	var key, envelope []byte
	rows, _ := tx.Query(ctx, query) // the rows report its error
	_, err = pgx.ForEachRow(rows, []any{&key, &envelope}, func() error { return each(string(key), envelope) })
	return err
}

// CheckNothingSealed refuses a database that has been another instance's: new keys would open
// none of its envelopes, and match none of its tokens.
func CheckNothingSealed(ctx context.Context, tx pgx.Tx, home pg.Schema, declared schema.Schema) error {
	for _, name := range slices.Sorted(maps.Keys(declared.Tables)) {
		t, err := catalog.Describe(ctx, tx, name)
		if errors.Is(err, base.ErrNotFound) {
			continue
		} else if err != nil {
			return err
		}
		var columns []string
		for _, sealed := range declared.Tables[name].Seal {
			columns = append(columns, sealed.Into)
		}
		for _, blinded := range declared.Tables[name].Blind {
			columns = append(columns, blinded.Into)
		}
		for _, column := range slices.DeleteFunc(pg.Distinct(columns), func(column string) bool { return !t.Has(column) }) {
			var used bool
			if err := tx.QueryRow(ctx, fmt.Sprintf("SELECT EXISTS (SELECT FROM %s WHERE %s IS NOT NULL)", t.SQL(), pg.Quote(column))).Scan(&used); err != nil {
				return err
			}
			if used {
				return base.Errorf(base.ErrAlreadyExists, "column %q of table %s already holds sealed values, which a new instance could not read; restore schema %q from the same backup",
					column, name, home)
			}
		}
	}
	return nil
}
