package sealrow

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg/hostrow"
)

// A layout says which field of a struct holds which column.
type layout struct {
	goType  reflect.Type
	plain   []field // every exported field that is not a Value
	treated []treated
}

// A field is found by its index. The zero field is absent.
type field struct {
	index  []int
	name   string
	column string // from its tag
}

// treated has the fields for one sealed or blind column.
type treated struct {
	column                   string
	value, old, token, clear field
}

func newLayout(goType reflect.Type, t *hostrow.Table) (*layout, error) {
	if goType.Kind() != reflect.Struct {
		return nil, base.Errorf(base.ErrInvalid, "%s is not a struct; give For the type of one row", goType)
	}
	l := &layout{goType: goType}
	var values []field
	for _, f := range reflect.VisibleFields(goType) {
		if !f.IsExported() || f.Anonymous && f.Type.Kind() == reflect.Struct || behindPointer(goType, f.Index) {
			continue
		}
		tag, _, _ := strings.Cut(cmp.Or(f.Tag.Get("sealdex"), f.Tag.Get("db")), ",")
		found := field{f.Index, f.Name, strings.TrimPrefix(tag, "-")}
		switch mark := reflect.TypeFor[marked](); {
		case f.Type.Implements(mark):
			return nil, base.Errorf(base.ErrInvalid, "%s.%s is a pointer; make it a Value, which can be NULL by itself", goType, f.Name)
		case reflect.PointerTo(f.Type).Implements(mark):
			values = append(values, found)
		default:
			l.plain = append(l.plain, found)
		}
	}

	for _, c := range t.Treated {
		fields := treated{column: c.Name, old: find(l.plain, c.Name)}
		if c.Blind != nil {
			fields.token = find(l.plain, c.Blind.Into)
		}
		if c.Seal != nil {
			fields.value, fields.clear = find(values, c.Seal.Into, c.Name), find(l.plain, c.Seal.ClearInto)
			values = slices.DeleteFunc(values, func(f field) bool { return slices.Equal(f.index, fields.value.index) })
			if unmarked := find(l.plain, c.Seal.Into, c.Name); unmarked.exists() && !fields.value.exists() {
				return nil, base.Errorf(base.ErrInvalid, "%s is sealed, and %s.%s is not marked; make it a sealrow.Value", c, goType, unmarked.name)
			}
		}
		if fields.value.exists() || fields.token.exists() {
			l.treated = append(l.treated, fields)
		}
	}
	if len(values) > 0 {
		return nil, base.Errorf(base.ErrInvalid, "%s.%s matches no sealed column of %s; declare the column, or name it in a sealdex tag", goType, values[0].name, t.Name)
	}
	if len(l.treated) == 0 {
		return nil, base.Errorf(base.ErrInvalid, "%s has no field for an envelope or a token of %s; add a sealrow.Value", goType, t.Name)
	}
	for _, c := range t.RecordKey {
		if _, err := l.needed(c.Name); err != nil {
			return nil, err
		}
	}
	return l, nil
}

func behindPointer(goType reflect.Type, index []int) bool {
	for n := 1; n < len(index); n++ {
		if goType.FieldByIndex(index[:n]).Type.Kind() == reflect.Pointer {
			return true
		}
	}
	return false
}

// find returns the field for the first of the columns that has one. Names match as they do in pgx.
func find(fields []field, columns ...string) field {
	for _, column := range columns {
		for _, f := range fields {
			byName := strings.EqualFold(strings.ReplaceAll(f.name, "_", ""), strings.ReplaceAll(column, "_", ""))
			if f.column == "" && byName || f.column != "" && f.column == column {
				return f
			}
		}
	}
	return field{}
}

// needed finds a column without which nothing can be sealed or opened.
func (l *layout) needed(column string) (field, error) {
	f := find(l.plain, column)
	if !f.exists() {
		return f, base.Errorf(base.ErrInvalid, "%s has no field for the column %q, to which its values are bound; add one, and name the column in its queries", l.goType, column)
	}
	return f, nil
}

func (f field) exists() bool                       { return f.index != nil }
func (f field) in(row reflect.Value) reflect.Value { return row.FieldByIndex(f.index) }

func (f field) parts(row reflect.Value) (*cell, reflect.Value) {
	return f.in(row).Addr().Interface().(marked).parts()
}
