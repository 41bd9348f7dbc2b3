package guard

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/store"
)

// CountTenantValues reads each table whose rows have tenants, and counts one tenant's values by whose
// key they are under. With "" it counts those of every tenant that has not been erased.
func CountTenantValues(ctx context.Context, tx pgx.Tx, home pg.Schema, declared schema.Schema, tenant string) (counts []store.TenantValues, err error) {
	err = eachTable(ctx, tx, declared, func(name string, t *catalog.Table) error {
		if !pg.Tenanted(declared, declared.Tables[name]) {
			return nil
		}
		if err := home.CheckVisible(ctx, tx, t.SQL()); err != nil {
			return err
		}
		// An expression may name only what the triggers could.
		if _, err := tx.Exec(ctx, "SET LOCAL bytea_output = hex; SET LOCAL search_path = "+pg.SafePath); err != nil {
			return err
		}
		of := TenantSQL(t, declared, name, "sealdex_row")
		where := of + " = $1"
		if tenant == "" {
			where = fmt.Sprintf("%s NOT IN (SELECT $1::text UNION ALL SELECT name FROM %s WHERE tombstone IS NOT NULL)", of+` COLLATE "C"`, home.Object("tenants"))
		}
		moved, unmoved := countsSQL(t, declared.Tables[name])
		found := store.TenantValues{Name: name}
		err := tx.QueryRow(ctx, fmt.Sprintf("SELECT %s, %s FROM %s sealdex_row WHERE %s", moved, unmoved, t.SQL(), where), tenant).Scan(&found.Moved, &found.Unmoved)
		counts = append(counts, found)
		return err
	})
	return counts, err
}

// countsSQL goes by a value's first byte, which for a tenant's envelope is 0x82 and for its token 0x02.
func countsSQL(t *catalog.Table, spec schema.Table) (moved, unmoved string) {
	under, outside := []string{"0"}, []string{"0"}
	count := func(column, tenants string) {
		if t.Has(column) {
			const format = "count(*) FILTER (WHERE substr(%s, 1, 1) %s decode('%s', 'hex'))"
			under = append(under, fmt.Sprintf(format, pg.Quote(column), "=", tenants))
			outside = append(outside, fmt.Sprintf(format, pg.Quote(column), "<>", tenants))
		}
	}
	plaintext := append([]string{}, spec.Drop...)
	for column, sealed := range spec.Seal {
		count(sealed.Into, "82")
		plaintext = append(plaintext, column)
	}
	for column, blinded := range spec.Blind {
		if !blinded.AcrossTenants {
			count(blinded.Into, "02")
		}
		plaintext = append(plaintext, column)
	}
	for _, column := range pg.Distinct(plaintext) {
		if t.Has(column) {
			outside = append(outside, "count("+pg.Quote(column)+")")
		}
	}
	return strings.Join(under, " + "), strings.Join(outside, " + ")
}
