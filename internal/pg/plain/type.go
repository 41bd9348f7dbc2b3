// Package plain converts between Go values and the bytes that a column's envelope holds.
//
// Backfill makes those bytes in SQL, with catalog.Column.PlainSQL. A host makes them here, and the
// two must agree: on what opens, so that old rows can be read, and on every byte of a blinded
// column, so that a lookup finds them. No error quotes a value.
package plain

import (
	"database/sql/driver"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// Type is the SQL type of a plaintext column. The zero Type is that of a column which never
// existed, and a Go type then stands in for it.
type Type struct {
	base  string // as in pg_type, under any domain and array
	array bool
	// digits is how many a number or a time keeps after its point, if fixed says that it is limited.
	digits int
	fixed  bool
}

// The types of tokens and of clear keys, and the one that any value can be read as.
var (
	Bytes = Type{base: "bytea"}
	JSON  = Type{base: "jsonb"}
	Text  = Type{base: "text"}
)

var modifier = regexp.MustCompile(`\((\d+)(?:,(\d+))?\)`)

// TypeOf returns a column's type.
func TypeOf(c *catalog.Column) Type {
	t := Type{base: c.Base, array: c.Array}
	if c.Category == "E" {
		t.base = "text" // an enum is spelt as its label
	}
	switch m := modifier.FindStringSubmatch(c.Type); {
	case m == nil:
	case t.base == "numeric":
		t.digits, _ = strconv.Atoi(m[2])
		t.fixed = true
	case t.isTime():
		t.digits, _ = strconv.Atoi(m[1])
		t.fixed = true
	}
	return t
}

// A vector is an embedding in a type of its own, as pgvector's are.
type vector interface{ Slice() []float32 }

var named = map[reflect.Type]string{
	reflect.TypeFor[time.Time]():        "timestamptz",
	reflect.TypeFor[pgtype.Date]():      "date",
	reflect.TypeFor[pgtype.Timestamp](): "timestamp",
}

// Or returns t, or the type that a Go type stands for when t is the zero Type.
func (t Type) Or(goType reflect.Type) Type {
	if t.base != "" || goType == nil {
		return t
	}
	for goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	if base, ok := named[goType]; ok {
		return Type{base: base}
	}
	zero := reflect.New(goType)
	switch valuer := zero.Interface().(type) {
	case vector:
		return Type{base: "vector"}
	case driver.Valuer:
		return valuerType(valuer, zero.Elem())
	}
	switch kind := goType.Kind(); {
	case kind == reflect.Bool:
		return Type{base: "bool"}
	case zero.Elem().CanInt(), zero.Elem().CanUint():
		return Type{base: "int8"}
	case zero.Elem().CanFloat():
		return Type{base: "float" + strconv.Itoa(goType.Bits()/8)}
	case kind == reflect.String:
		return Type{base: "text"}
	case isBytes(goType):
		return Type{base: "bytea"}
	case kind == reflect.Slice && goType.Elem().Kind() == reflect.Float32:
		return Type{base: "float4", array: true}
	}
	return Type{base: "json"}
}

// valuerType judges a type by what it gives a driver when it is empty.
func valuerType(valuer driver.Valuer, zero reflect.Value) Type {
	switch zero.Kind() {
	case reflect.Slice:
		zero.Set(reflect.MakeSlice(zero.Type(), 0, 0))
	case reflect.Struct:
		if valid := zero.FieldByName("Valid"); valid.Kind() == reflect.Bool {
			valid.SetBool(true)
		}
	}
	value, _ := valuer.Value()
	switch {
	case value == nil:
		return Type{base: "text"}
	case value == "{}" && zero.Kind() == reflect.Slice:
		return Type{base: Type{}.Or(zero.Type().Elem()).base, array: true}
	}
	return Type{}.Or(reflect.TypeOf(value))
}

// Exact reports whether equal values of the type always give backfill's bytes, as a token needs.
func (t Type) Exact() bool {
	return t.base == "" || t.isText() || t.isTime() || t.isInteger() ||
		t.is("bytea", "json", "bool", "float4", "float8", "numeric", "uuid", "inet", "cidr", "macaddr")
}

func (t Type) String() string {
	if t.array {
		return t.base + "[]"
	}
	return t.base
}

func (t Type) is(bases ...string) bool { return !t.array && slices.Contains(bases, t.base) }
func (t Type) isText() bool            { return t.is("text", "varchar", "bpchar", "citext") }
func (t Type) isInteger() bool         { return t.is("int2", "int4", "int8") }
func (t Type) isTime() bool            { return t.is("date", "timestamp", "timestamptz") }
func (t Type) isJSON() bool            { return t.is("json", "jsonb") }
func (t Type) isVector() bool          { return t.array && t.base == "float4" || t.is("vector", "halfvec") }

func (t Type) element() Type { return Type{base: t.base} }

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}
