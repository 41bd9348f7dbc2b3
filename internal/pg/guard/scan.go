package guard

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/store"
)

// Scan calls each with the envelopes of a declared column: all of them, or a random sample of so
// many. A column that a conversion has yet to add has none.
func Scan(ctx context.Context, tx pgx.Tx, home pg.Schema, declared schema.Schema, column store.Column, sample int, each func(store.SealedValue) error) error {
	spec := declared.Tables[column.Table]
	sealed, ok := spec.Seal[column.Name]
	if !ok {
		return base.Errorf(base.ErrInvalid, "table %s seals no column %q; declare it", column.Table, column.Name)
	}
	t, err := catalog.Describe(ctx, tx, column.Table)
	switch {
	case err != nil:
		return err
	case !t.Has(sealed.Into) && t.Has(column.Name):
		return nil
	case !t.Has(sealed.Into):
		return t.ErrNoColumn(sealed.Into)
	}
	recordKey, err := t.Key(spec.Key)
	if err != nil {
		return err
	}
	if err := home.CheckVisible(ctx, tx, t.SQL()); err != nil {
		return err
	}
	envelope := t.Column(sealed.Into).SQL("sealdex_row")
	neighbours, err := NeighboursSQL(ctx, tx, home, t, envelope)
	if err != nil {
		return err
	}
	query := fmt.Sprintf(`
		SELECT %[1]s, %[2]s, %[3]s, CASE WHEN octet_length(%[3]s) < 45 OR get_byte(%[3]s, 0) NOT IN (1, 2) THEN false
			ELSE substr(%[3]s, 2, 16) NOT IN (SELECT uuid_send(id) FROM %[4]s) END, %[5]s,
			CASE WHEN octet_length(%[3]s) < 45 OR get_byte(%[3]s, 0) <> 130 THEN false
			ELSE (%[2]s COLLATE "C" <> (SELECT sealdex_root.tenant FROM %[7]s sealdex_root WHERE sealdex_root.id = encode(substr(%[3]s, 2, 16), 'hex')::uuid)) IS TRUE END
		FROM %[6]s sealdex_row WHERE %[3]s IS NOT NULL`,
		recordKey.SQL("sealdex_row"), TenantSQL(t, declared, column.Table, "sealdex_row"), envelope, home.Object("content_keys"), neighbours, t.SQL(), home.Object("tenant_roots"))
	if sample > 0 {
		query += fmt.Sprintf(" ORDER BY random() LIMIT %d", sample)
	}
	var key []byte
	var value store.SealedValue
	rows, _ := tx.Query(ctx, query) // the rows report its error
	_, err = pgx.ForEachRow(rows, []any{&key, &value.Tenant, &value.Envelope, &value.KeyMissing, &value.OtherInstance, &value.OtherTenant}, func() error {
		value.RecordKey = string(key)
		return each(value)
	})
	return err
}

// NeighboursSQL returns the condition that an envelope of the table is another instance's. It is
// "false" unless one shares the table.
func NeighboursSQL(ctx context.Context, q pg.Querier, home pg.Schema, t *catalog.Table, envelope string) (string, error) {
	var shared bool
	err := q.QueryRow(ctx, home.SQL(`SELECT EXISTS (SELECT FROM {schema}.neighbours($1::oid))`), t.OID).Scan(&shared)
	if !shared {
		return "false", err
	}
	return fmt.Sprintf("%s(%s, %s)", home.Object("neighbour_has_key"), pg.Literal(t.SQL()), envelope), nil
}
