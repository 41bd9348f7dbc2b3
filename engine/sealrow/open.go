package sealrow

import (
	"context"
	"reflect"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg/hostrow"
)

// A slot is one Value of one row, while it is being opened.
type slot struct {
	column *hostrow.Column
	fields treated
	row    reflect.Value
}

func (t *table) open(ctx context.Context, rows []reflect.Value) error {
	described, err := t.describe(ctx, rows)
	if err != nil {
		return err
	}
	// A row with nothing to open, such as the empty side of an outer join, may have no key either.
	var needy []reflect.Value
	var slots, nulls []slot
	var owners []int // of each slot, in needy
	for _, row := range rows {
		before := len(slots)
		for _, fields := range t.layout.treated {
			s := slot{described.Treatment(fields.column), fields, row}
			switch {
			case !s.awaitsOpen():
			case s.isNull():
				nulls = append(nulls, s)
			default:
				slots, owners = append(slots, s), append(owners, len(needy))
			}
		}
		if len(slots) > before {
			needy = append(needy, row)
		}
	}
	for _, s := range nulls {
		if s.column.TakesPlaintext() && !s.fields.old.exists() {
			return base.Errorf(base.ErrInvalid, "%s is being converted, so a row without an envelope may have plaintext; select that too, into a field of %s for the column %q",
				s.column, t.layout.goType, s.column.Name)
		}
	}
	ids, err := t.identify(ctx, described, needy)
	if err != nil {
		return err
	}
	cells := make([]engine.Cell, len(slots))
	for i, s := range slots {
		cells[i], err = s.cell(t.by, ids[owners[i]])
		if err != nil {
			return err
		}
	}
	values, err := engine.OpenCells(ctx, cells)
	if err != nil {
		return err
	}

	// No row changes until every value is known to fit its field.
	decoded := make([]reflect.Value, len(slots))
	for i, s := range slots {
		_, value := s.fields.value.parts(s.row)
		decoded[i] = reflect.New(value.Type()).Elem()
		if err := s.column.Type.Decode(values[i], decoded[i]); err != nil {
			return s.column.Invalid(err)
		}
	}
	for i, s := range slots {
		cell, value := s.fields.value.parts(s.row)
		value.Set(decoded[i])
		cell.state, cell.present = opened, true
		if s.fields.old.exists() {
			s.fields.old.in(s.row).SetZero()
		}
	}
	for _, s := range nulls {
		cell, _ := s.fields.value.parts(s.row)
		cell.state = opened
	}
	return nil
}

func (s slot) awaitsOpen() bool {
	if !s.fields.value.exists() {
		return false
	}
	cell, _ := s.fields.value.parts(s.row)
	return cell.state == scanned
}

// isNull takes the zero value of the plaintext's field for NULL, which is how a pointer, a slice or
// a sql.NullString holds that.
func (s slot) isNull() bool {
	cell, _ := s.fields.value.parts(s.row)
	return cell.envelope.IsNull() && (!s.fields.old.exists() || s.fields.old.in(s.row).IsZero())
}

func (s slot) cell(by hostrow.Access, id hostrow.Identity) (engine.Cell, error) {
	scanned, _ := s.fields.value.parts(s.row)
	cell, err := s.column.Cell(by, id, scanned.envelope)
	if err != nil || !scanned.envelope.IsNull() {
		return cell, err
	}
	if err := s.column.CheckPlaintext(); err != nil {
		return cell, err
	}
	cell.Plain, err = s.column.Type.Encode(s.fields.old.in(s.row).Interface())
	if err != nil {
		return cell, s.column.Invalid(err)
	}
	return cell, nil
}
