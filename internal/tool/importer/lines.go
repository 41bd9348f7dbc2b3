package importer

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"
)

const notText = "this is not UTF-8 text; name the file's encoding, as in --encoding windows-1252 or utf-16le, or save it as CSV"

// lineReader reads numbered lines of bounded length.
type lineReader struct {
	src    *source
	limit  int
	number int
}

// next returns a line without its ending. It is good until the following call.
func (l *lineReader) next() ([]byte, error) {
	l.number++
	var parts [][]byte // joined only once the line is known to fit
	for size := 0; ; {
		part, err := l.src.ReadSlice('\n')
		size += len(part)
		switch {
		case size > l.limit+len(newline):
			return nil, tooLong(l.number, l.limit)
		case errors.Is(err, bufio.ErrBufferFull):
			parts = append(parts, bytes.Clone(part))
			continue
		case errors.Is(err, io.EOF) && size == 0:
			return nil, io.EOF
		case err != nil && !errors.Is(err, io.EOF):
			return nil, readError(l.number, err)
		case parts != nil:
			part = bytes.Join(append(parts, part), nil)
		}
		return bytes.TrimSuffix(part, newline), nil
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
		line = bytes.TrimPrefix(line, []byte("\uFEFF"))
		if len(bytes.TrimSpace(line)) > 0 {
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
	if !utf8.Valid(line) {
		return row{}, badRow(p.lines.number, notText)
	}
	if bytes.IndexByte(line, 0) >= 0 {
		return row{}, badRow(p.lines.number, "the line holds a NUL byte; remove it, or if the file is UTF-16, add --encoding utf-16le")
	}
	text := value{kind: cell, text: string(bytes.TrimRight(line, " \t"))}
	return row{line: p.lines.number, size: len(line), fields: []field{{"text", text}}}, nil
}
