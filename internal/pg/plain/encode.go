package plain

import (
	"bytes"
	"database/sql/driver"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sealdex/sealdex/internal/records"
)

var errUnfit = errors.New("the value does not fit the type")

// codecs holds pgx's conversions, which are not safe for concurrent use.
var codecs = sync.Pool{New: func() any { return pgtype.NewMap() }}

// Encode returns the bytes to seal for a value, or nil for NULL.
func (t Type) Encode(value any) ([]byte, error) {
	t = t.Or(reflect.TypeOf(value))
	encoded, err := t.encode(value)
	if err != nil {
		// The cause may quote the value.
		return nil, fmt.Errorf("this %T is not a valid %s", value, t)
	}
	return encoded, nil
}

func (t Type) encode(value any) ([]byte, error) {
	v := reflect.ValueOf(value)
	if !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, nil
	}
	if own, ok := value.(vector); ok {
		return t.encode(own.Slice())
	}
	isList := (t.array || t.isVector()) && v.Kind() == reflect.Slice && !isBytes(v.Type())
	if valuer, ok := value.(driver.Valuer); ok && !isList {
		inner, err := valuer.Value()
		if err != nil {
			return nil, err
		}
		v = reflect.ValueOf(inner)
	}
	switch {
	case !v.IsValid(), (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.IsNil():
		return nil, nil
	case v.Kind() == reflect.Pointer:
		return t.encode(v.Elem().Interface())
	case t.isVector():
		return encodeVector(v)
	case t.array:
		return t.encodeArray(v)
	}
	text, err := t.text(v)
	if err == nil {
		text, err = t.canonical(text)
	}
	return []byte(text), err
}

// text spells a single value in some form that Postgres would take.
func (t Type) text(v reflect.Value) (string, error) {
	at, isTime := v.Interface().(time.Time)
	switch {
	case isBytes(v.Type()):
		return string(v.Bytes()), nil
	case v.Kind() == reflect.String:
		return v.String(), nil
	case t.isJSON():
		text, err := marshal(v.Interface())
		return string(text), err
	case isTime:
		return at.Truncate(time.Microsecond).Format(time.RFC3339Nano), nil
	case v.Kind() == reflect.Bool:
		return strconv.FormatBool(v.Bool()), nil
	case v.CanInt() && !t.is("interval"):
		return strconv.FormatInt(v.Int(), 10), nil
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10), nil
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits()), nil
	}
	m := codecs.Get().(*pgtype.Map)
	defer codecs.Put(m)
	text, err := m.Encode(t.oid(m), pgtype.TextFormatCode, v.Interface(), nil)
	return string(text), err
}

func (t Type) oid(m *pgtype.Map) uint32 {
	if known, ok := m.TypeForName(t.base); ok {
		return known.OID
	}
	return pgtype.TextOID
}

func encodeVector(v reflect.Value) ([]byte, error) {
	var floats []float32
	switch {
	case v.Kind() == reflect.String:
		if err := json.Unmarshal([]byte("["+strings.Trim(v.String(), "{}[]")+"]"), &floats); err != nil {
			return nil, err
		}
	case v.Kind() == reflect.Slice && reflect.Zero(v.Type().Elem()).CanFloat():
		for _, element := range v.Seq2() {
			floats = append(floats, float32(element.Float()))
		}
	default:
		return nil, errUnfit
	}
	return records.AppendVector([]byte{}, floats), nil
}

// encodeArray gives what to_json does, for a slice or for an array's literal.
func (t Type) encodeArray(v reflect.Value) ([]byte, error) {
	if v.Kind() == reflect.String {
		m := codecs.Get().(*pgtype.Map)
		defer codecs.Put(m)
		var elements []*string
		if err := m.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(v.String()), &elements); err != nil {
			return nil, err
		}
		v = reflect.ValueOf(elements)
	}
	if v.Kind() != reflect.Slice || isBytes(v.Type()) {
		return nil, errUnfit
	}
	elements := make([]json.RawMessage, v.Len())
	for i := range elements {
		var err error
		elements[i], err = t.encodeElement(v.Index(i))
		if err != nil {
			return nil, err
		}
	}
	return marshal(elements)
}

func (t Type) encodeElement(v reflect.Value) ([]byte, error) {
	element := t.element()
	if v.Kind() == reflect.Slice && !isBytes(v.Type()) && !element.isJSON() {
		return t.encodeArray(v)
	}
	text, err := element.encode(v.Interface())
	switch {
	case err != nil || text == nil:
		return nil, err
	case element.is("bytea"):
		return marshal(`\x` + hex.EncodeToString(text))
	case (element.isInteger() || element.isJSON() || element.is("bool", "float8", "numeric")) && json.Valid(text):
		return text, nil
	}
	return marshal(string(text))
}

// marshal leaves <, > and & alone, as Postgres does, so that a search finds the words beside them.
func marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// KeyPart returns a value as it stands in a record key. It reports false for NULL.
func (t Type) KeyPart(value any) (string, bool, error) {
	if _, isText := value.(string); isText && t.is("bytea") {
		return "", false, errors.New("a string may stand for bytea in several ways")
	}
	encoded, err := t.Encode(value)
	if t.is("bytea") {
		return hex.EncodeToString(encoded), encoded != nil, err
	}
	return string(encoded), encoded != nil, err
}

// Literal returns a value as text that SQL can cast to the type, or nil for NULL.
func (t Type) Literal(value any) (*string, error) {
	encoded, err := t.Encode(value)
	if err != nil || encoded == nil {
		return nil, err
	}
	switch {
	case t.is("bytea"):
		return new(`\x` + hex.EncodeToString(encoded)), nil
	case t.array || t.isVector():
		text, err := t.listLiteral(encoded)
		return &text, err
	}
	return new(string(encoded)), nil
}
