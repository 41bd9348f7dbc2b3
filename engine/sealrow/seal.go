package sealrow

import (
	"cmp"
	"context"
	"reflect"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg/hostrow"
	"github.com/sealdex/sealdex/internal/pg/plain"
)

func (t *table) seal(ctx context.Context, rows []reflect.Value) error {
	described, err := t.describe(ctx, rows)
	if err != nil {
		return err
	}
	for _, fields := range t.layout.treated {
		if err := t.checkWritable(described.Treatment(fields.column), fields); err != nil {
			return err
		}
	}
	if err := t.generateKeys(ctx, described, rows); err != nil {
		return err
	}
	ids, err := t.identify(ctx, described, rows)
	if err != nil {
		return err
	}
	for _, fields := range t.layout.treated {
		c := described.Treatment(fields.column)
		store := t.sealValue
		if c.Seal == nil {
			store = t.blindValue
		}
		for i, row := range rows {
			if err := store(ctx, c, fields, ids[i], row); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkWritable refuses a struct that would change one of a column's parts and leave another stale.
func (t *table) checkWritable(c *hostrow.Column, fields treated) error {
	var missing string
	switch {
	case c.Seal != nil && !fields.value.exists():
		missing = c.Seal.Into
	case c.Blind != nil && !fields.token.exists():
		missing = c.Blind.Into
	case c.Seal != nil && c.Seal.ClearInto != "" && !fields.clear.exists():
		missing = c.Seal.ClearInto
	case c.Blind != nil && (c.Seal == nil || c.TakesPlaintext()) && !fields.old.exists():
		missing = c.Name
	default:
		return nil
	}
	return base.Errorf(base.ErrInvalid, "%s has no field for the column %q, which a write of %s needs; add one", t.layout.goType, missing, c)
}

func (t *table) sealValue(ctx context.Context, c *hostrow.Column, fields treated, id hostrow.Identity, row reflect.Value) error {
	cell, value := fields.value.parts(row)
	if cell.state == unset || cell.state == scanned {
		if fields.old.exists() && !fields.old.in(row).IsZero() {
			return base.Errorf(base.ErrInvalid, "%s.%s holds plaintext; open a row that was read, and put a new value in %s", t.layout.goType, fields.old.name, fields.value.name)
		}
		if cell.state == scanned {
			return nil // its envelope is written back as it was read
		}
	}
	var encoded []byte
	if cell.present {
		var err error
		encoded, err = c.Type.Or(value.Type()).Encode(value.Interface())
		if err != nil {
			return c.Invalid(err)
		}
	}
	stored, err := c.Store(ctx, t.by, id, encoded)
	if err != nil {
		return err
	}

	// Until a conversion is enforced, the plaintext's index is what keeps a blind value unique.
	var old []byte
	if c.Blind != nil && c.TakesPlaintext() {
		old = encoded
	}
	if err := cmp.Or(fill(fields.old, row, c.Type, old), fill(fields.token, row, plain.Bytes, stored.Token), fill(fields.clear, row, plain.JSON, stored.Clear)); err != nil {
		return c.Invalid(err)
	}
	cell.envelope, cell.present = stored.Envelope, encoded != nil
	if cell.state != opened {
		cell.state = sealed
	}
	return nil
}

// blindValue makes the token of a column that has no sealed copy. A row that was read has its token
// and cannot have its value, so an empty field leaves a token alone.
func (t *table) blindValue(ctx context.Context, c *hostrow.Column, fields treated, id hostrow.Identity, row reflect.Value) error {
	value := fields.old.in(row)
	if value.IsZero() && !fields.token.in(row).IsZero() {
		return nil
	}
	encoded, err := c.Type.Or(value.Type()).Encode(value.Interface())
	if err != nil {
		return c.Invalid(err)
	}
	stored, err := c.Store(ctx, t.by, id, encoded)
	if err != nil {
		return err
	}
	if err := fill(fields.token, row, plain.Bytes, stored.Token); err != nil {
		return c.Invalid(err)
	}
	return nil
}

// fill sets a field, if the struct has it.
func fill(f field, row reflect.Value, as plain.Type, value []byte) error {
	if !f.exists() {
		return nil
	}
	return as.Decode(value, f.in(row))
}
