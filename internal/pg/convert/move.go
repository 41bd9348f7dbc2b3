package convert

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/batch"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/store"
)

// Move sets the column that says whose a row is, and in the same statement gives the row that
// tenant's envelopes and tokens. It is an edit like the host's own, so the host's triggers fire.
func (v *Converter) Move(ctx context.Context, t *Target, key []string, to string) error {
	owner, err := t.ownerColumn()
	if err != nil {
		return err
	}
	keyset, err := t.Keyset()
	if err != nil {
		return err
	}
	if len(key) != len(keyset.Key) {
		return base.Errorf(base.ErrInvalid, "the record key of %s is (%s); give one value for each part", t, strings.Join(t.Spec.Key, ", "))
	}
	m := move{Converter: v, table: t, keyset: keyset, owner: owner, key: key, to: to}
	for _, c := range t.Treated {
		if c.State > Plain {
			m.columns = append(m.columns, c)
		}
	}
	// The conversion's rules are for writers that know of only one of a value's columns.
	begin := "BEGIN ISOLATION LEVEL READ COMMITTED;" + pg.ScanSettings + "SET LOCAL sealdex.migrating = 'on';" + v.Locks.LockTimeoutSQL()
	err = v.Locks.Retry(ctx, func() error {
		return pgx.BeginTxFunc(ctx, v.Pool, pgx.TxOptions{BeginQuery: begin}, func(tx pgx.Tx) error { return m.run(ctx, tx) })
	})
	if fault, ok := errors.AsType[*batch.Fault](err); ok {
		kind := base.ErrInvalid
		if fault.Damaged {
			kind = base.ErrCorrupt
		}
		return base.Errorf(kind, "the row was not moved: %s", strings.TrimPrefix(fault.Purpose+": "+fault.Reason, ": "))
	}
	return err
}

// ownerColumn returns the one column that a move must set.
func (t *Target) ownerColumn() (*catalog.Column, error) {
	sources := t.tenantSources()
	if sources == nil {
		return nil, base.Errorf(base.ErrInvalid, "the rows of %s have no tenant; enable [tenants], and declare the table's tenant", t)
	}
	owner := t.Column(sources[0])
	if owner == nil || !owner.HasText() || owner.Generated || !slices.Equal(t.ColumnsOf(sources...), []string{owner.Name}) {
		return nil, base.Errorf(base.ErrInvalid, "the tenant and namespace of %s are not one column, so only the host knows what a move must set; "+
			"open the row, and write it back in one UPDATE, sealed for its new tenant", t)
	}
	return owner, nil
}

type move struct {
	*Converter
	table   *Target
	keyset  batch.Keyset
	columns []*TreatedColumn
	owner   *catalog.Column
	key     []string
	to      string
}

// fromText is SQL that gives a column's canonical text, as a value of that column. It goes by
// way of json_to_record, so that a value which is too long is refused and not cut short.
func fromText(c *catalog.Column, text string) string {
	if c.Is("bytea") {
		return "decode(" + text + ", 'hex')"
	}
	return fromBytesSQL(c, "convert_to("+text+", 'UTF8')")
}

func (m move) run(ctx context.Context, tx pgx.Tx) error {
	args, where := []any{m.to}, []string{}
	for i, c := range m.keyset.Key {
		args = append(args, m.key[i])
		where = append(where, c.SQL(batch.Alias)+" = "+fromText(c, fmt.Sprintf("$%d::text", len(args))))
	}
	found := strings.Join(where, " AND ")
	before, after, err := m.read(ctx, tx, found, args)
	if err != nil {
		return err
	}
	if err := m.table.checkTenant(after.Tenant); err != nil {
		return err
	}
	err = setValues(after, m.columns, func(c cell) (cell, error) { return m.remake(ctx, before, after, c) })
	if err != nil {
		return err
	}
	if err := m.write(ctx, tx, after.Values); err != nil {
		return err
	}
	return m.Audit(ctx, store.Event{Action: "move", IDs: []string{ShowKey(before.Key)}})
}

// write goes through write_batch as a job does, since the row may still have its plaintext. That takes
// every value as bytes.
func (m move) write(ctx context.Context, tx pgx.Tx, parts [][]byte) error {
	var values [][]byte
	add := func(value []byte) string {
		values = append(values, value)
		return fmt.Sprintf("$3[%d]", len(values))
	}
	var set, where []string
	for _, c := range m.columns {
		for _, into := range c.Into() {
			set = append(set, pg.Quote(into)+" = "+add(parts[len(set)]))
		}
	}
	text := func(value string) string { return "convert_from(" + add([]byte(value)) + ", 'UTF8')" }
	set = append(set, m.owner.SQL("")+" = "+fromText(m.owner, text(m.to)))
	for i, c := range m.keyset.Key {
		where = append(where, c.SQL(batch.Alias)+" = "+fromText(c, text(m.key[i])))
	}
	update := fmt.Sprintf("UPDATE %s %s SET %s WHERE %s RETURNING true", m.table.SQL(), batch.Alias, strings.Join(set, ", "), strings.Join(where, " AND "))
	updated, err := tx.Exec(ctx, "SELECT FROM "+m.table.home.Object("write_batch")+"($1, NULL, NULL, $2) written(done boolean)", update, values)
	if err == nil && updated.RowsAffected() != 1 {
		return base.Errorf(base.ErrInvalid, "a trigger or rule of %s kept the row from being updated; move it in the host", m.table)
	}
	return err
}

// read locks the row, and returns it with the key and tenant that it has, and with those that it will have.
func (m move) read(ctx context.Context, tx pgx.Tx, found string, args []any) (before, after *batch.Row, err error) {
	moved := []string{fromText(m.owner, "$1::text") + " AS " + m.owner.SQL("")}
	for _, c := range m.keyset.Key {
		if c.Name != m.owner.Name {
			moved = append(moved, c.SQL(batch.Alias))
		}
	}
	sql := fmt.Sprintf("SELECT %s, %s, %s, %s, ARRAY[%s]::bytea[] FROM %s %s, LATERAL (SELECT %s) sealdex_moved WHERE %s FOR UPDATE OF %[7]s",
		m.keyset.Key.SQL(batch.Alias), m.keyset.Tenant, m.keyset.Key.SQL("sealdex_moved"), m.table.tenantSQL("sealdex_moved"),
		strings.Join(newJob(m.columns).Read, ", "), m.table.SQL(), batch.Alias, strings.Join(moved, ", "), found)
	rows, err := pg.Collect(ctx, tx, pgx.RowToStructByPos[struct {
		Key       []byte
		Tenant    string
		NewKey    []byte
		NewTenant string
		Cells     [][]byte
	}], sql, args...)
	switch {
	case err != nil:
		return nil, nil, err
	case len(rows) == 0:
		return nil, nil, base.Errorf(base.ErrNotFound, "%s has no row with that key; check it", m.table)
	case len(rows) > 1:
		return nil, nil, base.Errorf(base.ErrInvalid, "%d rows of %s have that key; make the record key unique", len(rows), m.table)
	}
	r := rows[0]
	return &batch.Row{Key: string(r.Key), Tenant: r.Tenant}, &batch.Row{Key: string(r.NewKey), Tenant: r.NewTenant, Cells: r.Cells}, nil
}

// remake returns every part of a cell as it must be after the move.
func (m move) remake(ctx context.Context, before, after *batch.Row, c cell) (made cell, err error) {
	made.TreatedColumn = c.TreatedColumn
	value, err := c.plain()
	if c.envelope != nil {
		value, err = m.openMatching(ctx, before, c)
	}
	scope := m.Ring.For(after.Tenant)
	if err == nil && c.envelope != nil {
		made.envelope, err = scope.Seal(ctx, c.Seal.Class, c.Seal.Purpose, after.Key, value)
	}
	switch {
	case err != nil || c.token == nil:
	case before.Tenant == after.Tenant || !m.table.tenantsToken(c.TreatedColumn):
		made.token = c.token
	case value == nil:
		err = &batch.Fault{Purpose: c.Blind.Purpose, Reason: "its token has no sealed copy to be made from; move the row in the host, which can work the value out"}
	default:
		made.token, err = scope.Blind(ctx, c.Blind.Purpose, value)
	}
	return made, err
}
