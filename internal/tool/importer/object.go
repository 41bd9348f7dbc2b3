package importer

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// objectParser turns JSON objects into rows, reusing its memory.
type objectParser struct {
	text    bytes.Buffer
	decoder jsontext.Decoder
	fields  []field
}

func (p *objectParser) parse(line int, raw []byte) (row, error) {
	if !utf8.Valid(raw) {
		return row{}, badRow(line, notText)
	}
	p.text = *bytes.NewBuffer(raw)
	p.decoder.Reset(&p.text, lenient)
	if p.decoder.PeekKind() != '{' {
		return row{}, badRow(line, `a record must be a JSON object, such as {"text": "hello"}; correct or remove this, or check --format`)
	}
	var err error
	p.fields, err = appendMembers(p.fields[:0], &p.decoder)
	switch syntax, ok := errors.AsType[*jsontext.SyntacticError](err); {
	case errors.Is(err, errTooWide):
		return row{}, badRow(line, "the object has more than %d fields; remove some", maxFields)
	case errors.Is(err, jsontext.ErrDuplicateName):
		return row{}, badRow(line, "the object has two fields of the same name; remove one")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return row{}, badRow(line, "the line ends before its JSON object does; keep each object on one line, and check that the file is whole")
	case ok:
		return row{}, badRow(line, "this is not valid JSON at byte %d; look for a missing or extra comma, quote or bracket", syntax.ByteOffset+1)
	case err != nil:
		return row{}, err
	case len(bytes.TrimSpace(raw[p.decoder.InputOffset():])) > 0:
		return row{}, badRow(line, "something follows the JSON object; put one object on each line, with no comma after it")
	}
	return row{place: place{line: line}, size: len(raw), fields: p.fields}, nil
}

// maxFields bounds the members of an object, the columns of a table and the elements of an
// array, so that a row of tiny values cannot take many times its size in memory.
const maxFields = 1 << 16

var errTooWide = errors.New("too many fields")

func appendMembers(fields []field, d *jsontext.Decoder) ([]field, error) {
	if _, err := d.ReadToken(); err != nil {
		return fields, err
	}
	for {
		token, err := d.ReadToken()
		if err != nil || token.Kind() == '}' {
			return fields, err
		}
		if len(fields) == maxFields {
			return fields, errTooWide
		}
		f := field{name: token.String()}
		if f.value, err = readValue(d); err != nil {
			return fields, err
		}
		fields = append(fields, f)
	}
}

func readValue(d *jsontext.Decoder) (value, error) {
	if d.PeekKind() == '"' {
		token, err := d.ReadToken()
		if err != nil {
			return value{}, err
		}
		return value{quoted, token.String()}, nil
	}
	raw, err := d.ReadValue()
	switch raw.Kind() {
	case 'n':
		return value{kind: null}, err
	case '[':
		return value{array, string(raw)}, err
	case '{':
		return value{object, string(raw)}, err
	}
	return value{literal, string(raw)}, err
}

// members returns the fields of an object whose syntax has been checked.
func members(text string) []field {
	fields, _ := appendMembers(nil, jsontext.NewDecoder(strings.NewReader(text), lenient))
	return fields
}

// elements returns the values of an array, if text is one. It stops after maxFields, which is
// past the limit of every list that a record holds.
func elements(text string) ([]value, bool) {
	d := jsontext.NewDecoder(bytes.NewBufferString(text), lenient)
	if token, err := d.ReadToken(); err != nil || token.Kind() != '[' {
		return nil, false
	}
	var values []value
	for d.PeekKind() != ']' {
		if len(values) == maxFields {
			return values, true
		}
		v, err := readValue(d)
		if err != nil {
			return nil, false
		}
		values = append(values, v)
	}
	_, err := d.ReadToken()
	return values, err == nil && strings.TrimSpace(text[d.InputOffset():]) == ""
}

// firstElements returns up to n values of an array whose syntax has been checked.
func firstElements(text string, n int) (values []value) {
	d := jsontext.NewDecoder(strings.NewReader(text), lenient)
	_, err := d.ReadToken()
	for err == nil && len(values) < n && d.PeekKind() != ']' {
		var v value
		v, err = readValue(d)
		values = append(values, v)
	}
	return values
}
