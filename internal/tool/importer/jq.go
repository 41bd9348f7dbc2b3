package importer

import (
	"bytes"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/itchyny/gojq"

	"github.com/sealdex/sealdex/internal/base"
)

// CheckJQ refuses an expression that is not one of jq's.
func CheckJQ(expression string) error {
	_, err := newJQ(context.Background(), expression, false)
	return err
}

// jq makes rows of the results of an expression.
type jq struct {
	ctx  context.Context
	code *gojq.Code
	// path is the start of the expression, which the reader of a stream follows in place of code.
	path []step
	// byElement says that the expression wants an object, so a list at the top is taken apart for it.
	byElement bool
	input     func() (line int, value any, err error)

	line, count int
	current     any
	results     gojq.Iter
	queued      []any // the rest of a result that was a list
	objectParser
}

// step is .name, or [] when the name is empty.
type step struct{ name string }

func newJQ(ctx context.Context, expression string, stream bool) (*jq, error) {
	query, err := gojq.Parse(expression)
	j := &jq{ctx: ctx}
	if err == nil {
		first := query
		for first.Op == gojq.OpPipe && first.Patterns == nil {
			first = first.Left
		}
		j.byElement = wantsObject(first)
		if stream && first.Term != nil {
			j.path = takePath(first.Term)
		}
		j.code, err = gojq.Compile(query, gojq.WithFunction("input_line_number", 0, 0, func(any, []any) any { return j.line }))
	}
	if err != nil {
		return nil, base.Errorf(base.ErrInvalid, "--jq is not a jq expression (%w); put it in single quotes, like '.messages[]'", err)
	}
	return j, nil
}

func wantsObject(q *gojq.Query) bool {
	for q.Left != nil {
		q = q.Left
	}
	t := q.Term
	return t != nil && (t.Type == gojq.TermTypeObject || t.Type == gojq.TermTypeIndex && t.Index.Name != "" ||
		t.Type == gojq.TermTypeFunc && t.Func.Name == "select")
}

// takePath removes from a term such as .chats.list[].messages[].body the steps up to its last [],
// and returns them. A file can then be read one message at a time, however large it is.
func takePath(t *gojq.Term) (path []step) {
	suffixes := t.SuffixList
	if t.Type == gojq.TermTypeIndex {
		suffixes = slices.Concat([]*gojq.Suffix{{Index: t.Index}}, suffixes)
	} else if t.Type != gojq.TermTypeIdentity {
		return nil
	}
	if slices.ContainsFunc(suffixes, func(s *gojq.Suffix) bool { return !s.Iter && (s.Index == nil || s.Index.Name == "") }) {
		return nil
	}
	end := len(suffixes)
	for end > 0 && !suffixes[end-1].Iter {
		end--
	}
	for _, s := range suffixes[:end] {
		if s.Iter {
			path = append(path, step{})
		} else {
			path = append(path, step{s.Index.Name})
		}
	}
	if end > 0 {
		*t = gojq.Term{Type: gojq.TermTypeIdentity, SuffixList: suffixes[end:]}
	}
	return path
}

// readJSON gives the expression the values of a JSON file.
func (j *jq) readJSON(from jsonValues) {
	j.input = func() (line int, value any, err error) {
		line, raw, err := from.nextValue()
		if err != nil {
			return 0, nil, err
		}
		if !utf8.Valid(raw) {
			return 0, nil, badRow(line, notText)
		}
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber() // a long ID keeps its digits
		if decoder.Decode(&value) != nil || len(bytes.TrimSpace(raw[decoder.InputOffset():])) > 0 {
			return 0, nil, badRow(line, "this is not one valid JSON value; look for a missing or extra comma, quote or bracket")
		}
		return line, value, nil
	}
}

// readRows gives the expression each row of another format, as an object of strings.
func (j *jq) readRows(from rows) {
	j.input = func() (int, any, error) {
		r, err := from.next()
		object := make(map[string]any, len(r.fields))
		for _, f := range r.fields {
			if f.kind != null {
				object[strings.TrimSpace(f.name)] = f.text
			}
		}
		return r.line, object, err
	}
}

func (j *jq) next() (row, error) {
	for len(j.queued) == 0 {
		if err := j.advance(); err != nil {
			return row{}, err
		}
	}
	result := j.queued[0]
	j.queued = j.queued[1:]
	j.count++
	switch text := result.(type) {
	case map[string]any:
	case string:
		result = map[string]any{"text": text}
	default:
		return row{}, badRow(j.line, "--jq gives %s here, and a record is an object or a text; correct the expression%s", gojq.TypeOf(result), j.fieldList())
	}
	raw, err := gojq.Marshal(result)
	if err != nil {
		return row{}, err
	}
	r, err := j.parse(j.line, raw)
	r.result = j.count
	return r, err
}

// gojq's errors begin with what went wrong, and go on to quote the values.
var jqCause = regexp.MustCompile(`^[a-z_ ]*[a-z]`)

// advance queues the next result, if the current input has one, and otherwise reads the next input.
func (j *jq) advance() (err error) {
	if j.results == nil {
		if j.line, j.current, err = j.input(); err != nil {
			return err
		}
		j.results = j.code.RunWithContext(j.ctx, j.current)
	}
	result, more := j.results.Next()
	switch result := result.(type) {
	case error:
		j.results = nil
		if j.ctx.Err() != nil {
			return j.ctx.Err()
		}
		return badRow(j.line, "--jq fails here (%s ...); correct the expression%s", jqCause.FindString(result.Error()), j.fieldList())
	case []any:
		j.queued = result
	default:
		if more {
			j.queued = []any{result}
		} else {
			j.results = nil
		}
	}
	return nil
}

func (j *jq) fieldList() string {
	object, _ := j.current.(map[string]any)
	var names []string
	for name := range object {
		names = append(names, name)
	}
	slices.Sort(names)
	return fieldList(names)
}
