package importer

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"
)

const notText = "this is not UTF-8 text; name the file's encoding, as in --encoding windows-1252 or utf-16le, or save it as CSV"

func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

// lineReader reads numbered lines of bounded length.
type lineReader struct {
	src    *source
	limit  int
	number int
	line   []byte
}

func newLineReader(src *source, limit int) *lineReader { return &lineReader{src: src, limit: limit} }

// next returns a line without its ending. It is good until the following call.
func (l *lineReader) next() ([]byte, error) {
	l.number++
	l.line = l.line[:0]
	for {
		part, err := l.src.ReadSlice('\n')
		if len(l.line)+len(part) > l.limit+len("\n") {
			return nil, tooLong(l.number, l.limit)
		}
		l.line = append(l.line, part...)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case errors.Is(err, io.EOF) && len(l.line) == 0:
			return nil, io.EOF
		case err != nil && !errors.Is(err, io.EOF):
			return nil, readError(l.number, err)
		}
		return bytes.TrimSuffix(l.line, newline), nil
	}
}

// nextFilled passes over blank lines.
func (l *lineReader) nextFilled() ([]byte, error) {
	for {
		line, err := l.next()
		if err != nil {
			return nil, err
		}
		// Files that were joined with cat have a byte-order mark at each seam.
		if line = bytes.TrimPrefix(line, []byte("\uFEFF")); len(bytes.TrimSpace(line)) > 0 {
			return line, nil
		}
	}
}

func tooLong(line, limit int) error {
	return badFile(line, "the row is longer than the limit of %d MiB; split it, or check --format", limit>>20)
}

// plainRows makes each line a record's text.
type plainRows struct{ lines *lineReader }

func (p plainRows) next() (row, error) {
	line, err := p.lines.nextFilled()
	if err != nil {
		return row{}, err
	}
	text := value{kind: cell, text: string(bytes.TrimRight(line, " \t"))}
	if !isText(text.text) {
		return row{}, badRow(p.lines.number, notText)
	}
	return row{line: p.lines.number, size: len(line), fields: []field{{"text", text}}}, nil
}
