package importer

import (
	"strings"
	"time"
)

// row is one line of a table, or one JSON object.
type row struct {
	place
	size   int // in bytes
	fields []field
	later  time.Duration // than its time says, to keep its place among rows with that time
}

type field struct {
	name string
	value
}

// value is a scalar's text, or the JSON of an array or object.
type value struct {
	kind valueKind
	text string
}

type valueKind uint8

const (
	absent valueKind = iota
	null
	cell    // of a table, where nothing has a type
	quoted  // a JSON string
	literal // a JSON number or boolean
	array
	object
)

func (v value) nested() bool { return v.kind == array || v.kind == object }

func (v value) blank() bool { return strings.TrimSpace(v.text) == "" }

// label is a scalar as an ID, a namespace or a tag value. Spaces around a cell are an accident
// of typing, and 12.0 is how data frames write a column of whole numbers that has a gap.
func (v value) label() string {
	switch v.kind {
	case cell:
		return strings.TrimSpace(v.text)
	case literal:
		return strings.TrimSuffix(v.text, ".0")
	}
	return v.text
}

// list returns the elements of an array, which in a table is JSON within a cell.
func (v value) list() ([]value, bool) {
	if v.kind == array || v.kind == cell && strings.HasPrefix(strings.TrimSpace(v.text), "[") {
		return elements(v.text)
	}
	return nil, false
}

func sameName(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b)) }

// find returns a field's value, preferring the exact name.
func find(fields []field, name string) value {
	for _, f := range fields {
		if f.name == name {
			return f.value
		}
	}
	for _, f := range fields {
		if sameName(f.name, name) {
			return f.value
		}
	}
	if outer, inner, ok := strings.Cut(name, "."); ok {
		if v := find(fields, outer); v.kind == object {
			return find(members(v.text), inner)
		}
	}
	return value{}
}
