package importer

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Rows are checked for UTF-8 as a whole. What this option still admits is half of a surrogate
// pair, which a JavaScript program leaves when it cuts an emoji in two.
var lenient = jsontext.AllowInvalidUTF8(true)

var spansLines = regexp.MustCompile(`^\s*(\[|\{[ \t]*\n)`)

var newline = []byte("\n")

func openJSON(src *source) rows {
	if spansLines.Match(src.head) {
		s := &jsonStream{input: meter{src: src}}
		s.decoder = jsontext.NewDecoder(&s.input, lenient, jsontext.AllowDuplicateNames(true))
		return s
	}
	return &jsonLines{lines: &lineReader{src: src, limit: jsonLimit}}
}

// jsonLines reads an object from each line, so a bad line spoils no other.
type jsonLines struct {
	lines *lineReader
	objectParser
}

func (j *jsonLines) next() (row, error) {
	line, err := j.lines.nextFilled()
	if err != nil {
		return row{}, err
	}
	return j.parse(j.lines.number, line)
}

// jsonStream reads arrays of objects, and objects that are printed over several lines.
type jsonStream struct {
	input   meter
	decoder *jsontext.Decoder
	objectParser
}

func (j *jsonStream) next() (row, error) {
	for {
		j.input.taken = 0
		if k := j.decoder.PeekKind(); k == ']' || k == '[' && j.decoder.StackDepth() == 0 {
			if _, err := j.decoder.ReadToken(); err != nil {
				return row{}, j.explain(err)
			}
			continue
		}
		raw, err := j.decoder.ReadValue()
		if err != nil {
			return row{}, j.explain(err)
		}
		return j.parse(j.lineAt(j.decoder.InputOffset())-bytes.Count(raw, newline), raw)
	}
}

// lineAt returns the line of an offset that the decoder has not passed.
func (j *jsonStream) lineAt(offset int64) int {
	unread := j.decoder.UnreadBuffer()
	unread = unread[min(max(offset-j.decoder.InputOffset(), 0), int64(len(unread))):]
	return 1 + j.input.lines - bytes.Count(unread, newline)
}

func (j *jsonStream) explain(err error) error {
	switch syntax, ok := errors.AsType[*jsontext.SyntacticError](err); {
	case errors.Is(j.input.err, errTooLong):
		return tooLong(j.lineAt(0), jsonLimit)
	case j.input.err != nil && !errors.Is(j.input.err, io.EOF):
		return readError(j.input.lines+1, j.input.err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return badFile(j.lineAt(0), "the JSON ends before its last bracket is closed; the file may have been cut short")
	case ok:
		return badFile(j.lineAt(syntax.ByteOffset), "this is not valid JSON; look for a missing or extra comma, quote or bracket")
	}
	return err
}

// meter counts the lines that a decoder has taken, and bounds the bytes of one value.
type meter struct {
	src          *source
	lines, taken int
	err          error
}

func (m *meter) Read(p []byte) (n int, err error) {
	if m.taken > jsonLimit {
		m.err = errTooLong
		return 0, m.err
	}
	// Small reads keep short the unread text that lineAt counts for every row.
	n, m.err = m.src.Read(p[:min(len(p), max(4096, m.taken))])
	m.taken += n
	m.lines += bytes.Count(p[:n], newline)
	return n, m.err
}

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
	return row{line: line, size: len(raw), fields: p.fields}, nil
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
