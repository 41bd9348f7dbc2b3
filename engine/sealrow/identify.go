package sealrow

import (
	"context"
	"encoding/hex"
	"reflect"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg/hostrow"
	"github.com/sealdex/sealdex/internal/pg/plain"
)

// describe returns the table as it is now, having checked that there are rows to work on.
func (t *table) describe(ctx context.Context, rows []reflect.Value) (*hostrow.Table, error) {
	if len(rows) == 1 && !rows[0].IsValid() {
		return nil, base.Errorf(base.ErrInvalid, "the row is nil; pass a pointer to a struct")
	}
	return t.set.Table(ctx, t.declared)
}

// identify returns each row's key and tenant.
func (t *table) identify(ctx context.Context, described *hostrow.Table, rows []reflect.Value) ([]hostrow.Identity, error) {
	ids := make([]hostrow.Identity, len(rows))
	for _, c := range described.RecordKey {
		f := find(t.layout.plain, c.Name)
		for i, row := range rows {
			text, err := hostrow.Spell(c, f.in(row).Interface())
			if err != nil {
				return nil, err
			}
			ids[i].Key = append(ids[i].Key, text)
		}
	}
	tenants, err := t.tenants(ctx, described, rows)
	for i, tenant := range tenants {
		ids[i].Tenant = tenant
	}
	return ids, err
}

func (t *table) tenants(ctx context.Context, described *hostrow.Table, rows []reflect.Value) ([]string, error) {
	switch {
	case described.Tenant == nil && t.tenant != "" && t.set.Declared.Tenants.Enabled:
		return nil, base.Errorf(base.ErrInvalid, "the rows of %s belong to no tenant; declare its tenant, or leave out Table.For", t.declared)
	case described.Tenant == nil || len(rows) == 0:
		return nil, nil
	case t.tenant != "":
		return slices.Repeat([]string{t.tenant}, len(rows)), nil
	}
	inputs := make([][]any, len(rows))
	for _, c := range described.Tenant.Inputs {
		f, err := t.layout.needed(c.Name)
		if err != nil {
			return nil, err
		}
		for i, row := range rows {
			inputs[i] = append(inputs[i], f.in(row).Interface())
		}
	}
	return described.Tenant.Of(ctx, t.set.Query, inputs)
}

// generateKeys gives new rows the keys that the database would have.
func (t *table) generateKeys(ctx context.Context, described *hostrow.Table, rows []reflect.Value) error {
	for _, c := range described.RecordKey {
		if !described.Generates(c) {
			continue
		}
		f := find(t.layout.plain, c.Name)
		lacking := slices.DeleteFunc(slices.Clone(rows), func(row reflect.Value) bool { return !f.in(row).IsZero() || t.wasRead(row) })
		if len(lacking) == 0 {
			continue
		}
		texts, err := described.Generate(ctx, t.set.Query, c, len(lacking))
		if err != nil {
			return err
		}
		for i, row := range lacking {
			value := []byte(texts[i])
			if c.Is("bytea") {
				value, _ = hex.DecodeString(texts[i])
			}
			if err := plain.TypeOf(c).Decode(value, f.in(row)); err != nil {
				return base.Errorf(base.ErrInvalid, "%s.%s cannot take a generated key: %w; change its type", t.layout.goType, f.name, err)
			}
		}
	}
	return nil
}

// wasRead reports whether a row came from the database, so that a key of zero is its own.
func (t *table) wasRead(row reflect.Value) bool {
	return slices.ContainsFunc(t.layout.treated, func(fields treated) bool {
		if !fields.value.exists() {
			return false
		}
		cell, _ := fields.value.parts(row)
		return cell.state == scanned || cell.state == opened
	})
}
