package plain

import (
	"bytes"
	"database/sql"
	"database/sql/driver"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sealdex/sealdex/internal/records"
)

// DriverValue returns opened bytes as database/sql would have had them from the plaintext column.
func (t Type) DriverValue(opened []byte) (driver.Value, error) {
	value, err := t.driverValue(opened)
	if err != nil {
		return nil, fmt.Errorf("the opened value is not a valid %s", t)
	}
	return value, nil
}

func (t Type) driverValue(opened []byte) (driver.Value, error) {
	switch {
	case opened == nil:
		return nil, nil
	case t.array || t.isVector():
		return t.listLiteral(opened)
	case t.is("bytea") || t.isJSON():
		return opened, nil
	case t.isInteger():
		return strconv.ParseInt(string(opened), 10, 64)
	case t.is("float4", "float8"):
		return strconv.ParseFloat(string(opened), 64)
	case t.is("bool"):
		return strconv.ParseBool(string(opened))
	case t.isTime() && !isInfinite(string(opened)):
		return parseTime(string(opened))
	}
	return string(opened), nil
}

var quoteElement = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// listLiteral spells an array or a vector as Postgres does.
func (t Type) listLiteral(opened []byte) (string, error) {
	var parts []string
	if t.isVector() {
		floats, ok := records.DecodeVector(opened)
		if !ok {
			return "", errUnfit
		}
		for _, f := range floats {
			parts = append(parts, strconv.FormatFloat(float64(f), 'g', -1, 32))
		}
		if !t.array {
			return "[" + strings.Join(parts, ",") + "]", nil
		}
		return "{" + strings.Join(parts, ",") + "}", nil
	}

	var elements []json.RawMessage
	err := json.Unmarshal(opened, &elements)
	for i := 0; i < len(elements) && err == nil; i++ {
		var part string
		switch element := elements[i]; {
		case string(element) == "null":
			part = "NULL"
		case t.element().isJSON():
			part = `"` + quoteElement.Replace(string(element)) + `"`
		case element[0] == '[':
			part, err = t.listLiteral(element)
		case element[0] == '"':
			err = json.Unmarshal(element, &part)
			part = `"` + quoteElement.Replace(part) + `"`
		case t.element().is("bool"):
			part = string(element[:1])
		default:
			part = string(element)
		}
		parts = append(parts, part)
	}
	return "{" + strings.Join(parts, ",") + "}", err
}

// Decode stores opened bytes in a variable. NULL gives the variable's zero value.
func (t Type) Decode(opened []byte, into reflect.Value) error {
	t = t.Or(into.Type())
	if t.decode(opened, into) != nil {
		// The cause may quote the value.
		return fmt.Errorf("the value, of SQL type %s, does not fit a %s", t, into.Type())
	}
	return nil
}

func (t Type) decode(opened []byte, into reflect.Value) error {
	into.SetZero()
	if opened == nil {
		return nil
	}
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		return t.decode(opened, into.Elem())
	}
	target := into.Addr().Interface()
	if scanner, ok := target.(sql.Scanner); ok {
		return t.scan(opened, scanner)
	}
	switch list := t.array || t.isVector(); {
	case list && into.Kind() == reflect.String:
		text, err := t.listLiteral(opened)
		into.SetString(text)
		return err
	case into.Kind() == reflect.String:
		into.SetString(string(opened))
	case isBytes(into.Type()):
		into.SetBytes(bytes.Clone(opened))
	case list && into.Kind() == reflect.Slice:
		return t.decodeList(opened, into)
	case t.isJSON():
		return json.Unmarshal(opened, target)
	case t.isTime():
		at, err := parseTime(string(opened))
		if err != nil || !reflect.TypeOf(at).ConvertibleTo(into.Type()) {
			return errUnfit
		}
		into.Set(reflect.ValueOf(at.UTC()).Convert(into.Type()))
	default:
		if whole, fraction, _ := bytes.Cut(opened, []byte(".")); t.is("numeric") && into.CanInt() && len(bytes.Trim(fraction, "0")) == 0 {
			opened = whole
		}
		m := codecs.Get().(*pgtype.Map)
		defer codecs.Put(m)
		return m.Scan(t.oid(m), pgtype.TextFormatCode, opened, target)
	}
	return nil
}

func (t Type) scan(opened []byte, scanner sql.Scanner) error {
	value, err := t.driverValue(opened)
	if err != nil {
		return err
	}
	err = scanner.Scan(value)
	if text, ok := value.(string); ok && err != nil {
		// A Scanner of JSON often writes a string and reads only bytes.
		return scanner.Scan([]byte(text))
	}
	return err
}

func (t Type) decodeList(opened []byte, into reflect.Value) error {
	if t.isVector() {
		floats, ok := records.DecodeVector(opened)
		if !ok || !reflect.Zero(into.Type().Elem()).CanFloat() {
			return errUnfit
		}
		into.Set(reflect.MakeSlice(into.Type(), len(floats), len(floats)))
		for i, f := range floats {
			into.Index(i).SetFloat(float64(f))
		}
		return nil
	}
	var elements []json.RawMessage
	if err := json.Unmarshal(opened, &elements); err != nil {
		return err
	}
	into.Set(reflect.MakeSlice(into.Type(), len(elements), len(elements)))
	for i, element := range elements {
		if err := t.decodeElement(element, into.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (t Type) decodeElement(element []byte, into reflect.Value) error {
	switch {
	case string(element) == "null":
		return nil
	case t.element().isJSON():
	case element[0] == '[':
		return t.decode(element, into)
	case element[0] == '"':
		var text string
		err := json.Unmarshal(element, &text)
		element = []byte(text)
		if err == nil && t.element().is("bytea") {
			element, err = hex.DecodeString(strings.TrimPrefix(text, `\x`))
		}
		if err != nil {
			return err
		}
	}
	return t.element().decode(element, into)
}
