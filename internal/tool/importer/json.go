package importer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
)

// Rows are checked for UTF-8 as a whole. What this option still admits is half of a surrogate
// pair, which a JavaScript program leaves when it cuts an emoji in two.
var lenient = jsontext.AllowInvalidUTF8(true)

var spansLines = regexp.MustCompile(`^\s*(\[|\{[ \t]*\n)`)

var newline = []byte("\n")

// jsonValues yields JSON texts, each good until the following call.
type jsonValues interface {
	nextValue() (line int, raw []byte, err error)
}

func openJSON(ctx context.Context, src *source, expression string) (rows, error) {
	// A first line that runs past the head may be a whole export, which jq's path lets us take in parts.
	streamed := spansLines.Match(src.head) || expression != "" && len(src.head) == headSize && !bytes.Contains(src.head, newline)
	var stream *jsonStream
	var values jsonValues
	if streamed {
		stream = &jsonStream{input: meter{src: src}, byElement: true}
		stream.decoder = jsontext.NewDecoder(&stream.input, lenient, jsontext.AllowDuplicateNames(true))
		values = stream
	} else {
		values = jsonLines{newLineReader(src, jsonLimit)}
	}
	if expression == "" {
		return &jsonRows{values: values}, nil
	}
	j, err := newJQ(ctx, expression, streamed)
	if err != nil {
		return nil, err
	}
	if streamed {
		stream.path, stream.byElement, stream.passed = j.path, j.byElement, make([]passed, len(j.path))
	}
	j.readJSON(values)
	return j, nil
}

// jsonRows makes a row of each value.
type jsonRows struct {
	values jsonValues
	objectParser
}

func (j *jsonRows) next() (row, error) {
	line, raw, err := j.values.nextValue()
	if err != nil {
		return row{}, err
	}
	return j.parse(line, raw)
}

// jsonLines reads a value from each line, so a bad line spoils no other.
type jsonLines struct{ lines *lineReader }

func (j jsonLines) nextValue() (int, []byte, error) {
	raw, err := j.lines.nextFilled()
	return j.lines.number, raw, err
}

// jsonStream reads arrays, and values that are printed over several lines. It goes down a path
// token by token, and reads whole only the values at its end. With the path .messages[], at depth 1
// it skips each member but "messages", and at depth 2 it yields every element.
type jsonStream struct {
	input   meter
	decoder *jsontext.Decoder

	byElement bool // an array at the top stands for its elements
	outer     int  // 1 while within such an array
	path      []step
	passed    []passed // for each step
}

// passed is what has been read of the object in which a step looks for its name.
type passed struct {
	names []string
	found bool
}

func (j *jsonStream) nextValue() (int, []byte, error) {
	for {
		j.input.taken = 0
		raw, err := j.advance()
		if _, ours := errors.AsType[*LineError](err); ours {
			return 0, nil, err
		} else if err != nil {
			return 0, nil, j.explain(err)
		}
		if raw != nil {
			return j.lineAt(j.decoder.InputOffset()) - bytes.Count(raw, newline), raw, nil
		}
	}
}

// advance reads a value at the end of the path, or else takes one step towards one and returns nil.
func (j *jsonStream) advance() (raw []byte, err error) {
	d := j.decoder
	if d.StackDepth() == 0 {
		j.outer = 0
	}
	depth, kind := d.StackDepth()-j.outer, d.PeekKind()
	within, tokens := d.StackIndex(d.StackDepth())
	switch {
	case kind == '[' && d.StackDepth() == 0 && j.byElement:
		j.outer = 1
		_, err = d.ReadToken()
	case kind == '}' || kind == ']' || kind == 0:
		_, err = d.ReadToken()
		if err == nil && depth > 0 && j.path[depth-1].name != "" && !j.passed[depth-1].found {
			return nil, badRow(j.lineAt(0), "--jq finds no field named %q; correct the expression%s", j.path[depth-1].name, fieldList(j.passed[depth-1].names))
		}
	case within == '{' && tokens%2 == 0:
		err = j.readName(j.path[depth-1].name, &j.passed[depth-1])
	case depth == len(j.path):
		return d.ReadValue()
	case kind == '{' || kind == '[' && j.path[depth].name == "":
		j.passed[depth] = passed{}
		_, err = d.ReadToken()
	default:
		if err := d.SkipValue(); err != nil {
			return nil, err
		}
		return nil, badRow(j.lineAt(0), "the path that --jq begins with does not fit this value; correct the expression, or put ? after the step that may fail")
	}
	return nil, err
}

// readName reads the name of a member, and skips its value if the step wants another.
func (j *jsonStream) readName(want string, so *passed) error {
	token, err := j.decoder.ReadToken()
	if err != nil {
		return err
	}
	if want == "" || token.String() == want {
		so.found = true
		return nil
	}
	if len(so.names) < namesShown {
		so.names = append(so.names, token.String())
	}
	return j.decoder.SkipValue()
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
		return badFile(j.lineAt(0), "one value is longer than the limit of %d MiB; if it holds a list of records, name that, as in --jq '.messages[]'", jsonLimit>>20)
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
