package fuzz_test

import (
	"bytes"
	"database/sql"
	"reflect"
	"testing"
	"time"

	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/plain"
)

// sealedColumns pair an SQL type with a Go type that a host would read it into, and a value as it is sealed.
var sealedColumns = []struct {
	column catalog.Column
	into   reflect.Type
	sound  string
}{
	{catalog.Column{Base: "text"}, reflect.TypeFor[sql.NullString](), "café"},
	{catalog.Column{Base: "int4"}, reflect.TypeFor[*int32](), "-12"},
	{catalog.Column{Base: "float8"}, reflect.TypeFor[float64](), "1.5e+20"},
	{catalog.Column{Base: "numeric", Type: "numeric(8,2)"}, reflect.TypeFor[string](), "12.50"},
	{catalog.Column{Base: "bool"}, reflect.TypeFor[bool](), "true"},
	{catalog.Column{Base: "inet"}, reflect.TypeFor[string](), "10.0.0.1/8"},
	{catalog.Column{Base: "uuid"}, reflect.TypeFor[string](), "6ba7b810-9dad-11d1-80b4-00c04fd430c8"},
	{catalog.Column{Base: "date"}, reflect.TypeFor[time.Time](), "2024-02-29"},
	{catalog.Column{Base: "timestamptz"}, reflect.TypeFor[time.Time](), "2024-02-29T09:30:00.25+00:00"},
	{catalog.Column{Base: "jsonb"}, reflect.TypeFor[map[string][]int](), `{"a": [1]}`},
	{catalog.Column{Base: "text", Array: true}, reflect.TypeFor[[]*string](), `["a\"b",null]`},
	{catalog.Column{Base: "int8", Array: true}, reflect.TypeFor[[][]int64](), `[[1,2],[3,4]]`},
	{catalog.Column{Base: "bytea", Array: true}, reflect.TypeFor[[][]byte](), `["\\x00ff"]`},
	{catalog.Column{Base: "vector"}, reflect.TypeFor[[]float32](), "\x00\x00\x80\x3f"},
}

// FuzzColumnValue reads arbitrary opened bytes into a host's variable, and saves that again, as an ORM
// does. Once a value has been saved, further rounds must leave its bytes alone, or its token would change.
func FuzzColumnValue(f *testing.F) {
	for i, c := range sealedColumns {
		f.Add([]byte(c.sound), uint8(i))
	}
	f.Fuzz(func(t *testing.T, opened []byte, which uint8) {
		c := sealedColumns[int(which)%len(sealedColumns)]
		sqlType := plain.TypeOf(&c.column)
		resave := func(opened []byte) ([]byte, error) {
			variable := reflect.New(c.into).Elem()
			if err := sqlType.Decode(opened, variable); err != nil {
				return nil, err
			}
			return sqlType.Encode(variable.Interface())
		}
		_, _ = sqlType.DriverValue(opened) // it may refuse, but not panic
		saved, err := resave(opened)
		if err != nil {
			if string(opened) == c.sound {
				t.Fatal(err)
			}
			return
		}
		if again, err := resave(saved); err != nil || !bytes.Equal(again, saved) {
			t.Fatalf("the %s %q was saved as %q, and then as %q: %v", sqlType, opened, saved, again, err)
		}
	})
}
