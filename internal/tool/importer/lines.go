package importer

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"
)

const notText = "this is not UTF-8 text; name the file's encoding, as in --encoding windows-1252 or utf-16le, or save it as CSV"

var byteOrderMark = []byte("\uFEFF")

// lineReader reads numbered lines of bounded length.
type lineReader struct {
	scanner *bufio.Scanner
	limit   int
	number  int
}

func newLineReader(src *source, limit int) *lineReader {
	scanner := bufio.NewScanner(src)
	scanner.Buffer(make([]byte, headSize), limit+len(newline))
	searched := 0 // bufio.ScanLines would search a long line from its start after every read
	scanner.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		// What a failed read leaves of a line is not a line.
		whole := bytes.Contains(data[searched:], newline) || atEnd && scanner.Err() == nil
		if !whole {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEnd)
	})
	return &lineReader{scanner: scanner, limit: limit}
}

// next returns a line without its ending. It is good until the following call.
func (l *lineReader) next() ([]byte, error) {
	l.number++
	if l.scanner.Scan() {
		return l.scanner.Bytes(), nil
	}
	switch err := l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, tooLong(l.number, l.limit)
	case err != nil:
		return nil, readError(l.number, err)
	}
	return nil, io.EOF
}

// nextFilled passes over blank lines.
func (l *lineReader) nextFilled() ([]byte, error) {
	for {
		line, err := l.next()
		if err != nil {
			return nil, err
		}
		// Files that were joined with cat have a byte-order mark at each seam.
		line = bytes.TrimPrefix(line, byteOrderMark)
		if len(bytes.TrimSpace(line)) > 0 {
			return line, nil
		}
	}
}

func tooLong(line, limit int) error {
	return badFile(line, "the row is longer than the limit of %d MiB; split it, or check --format", limit>>20)
}

// plainRows makes each line a record's text.
type plainRows struct {
	lines   *lineReader
	guessed bool // no option named the format
}

func (p plainRows) next() (row, error) {
	line, err := p.lines.nextFilled()
	if err != nil {
		return row{}, err
	}
	if err := checkPlain(p.lines.number, line); err != nil {
		return row{}, err
	}
	if p.guessed && whatsAppStart.Match(line) {
		return row{}, badFile(p.lines.number, "this line is like a WhatsApp message, and the first is not; remove what stands above the first message, or add --format lines")
	}
	text := value{kind: cell, text: string(bytes.TrimRight(line, " \t"))}
	return row{place: place{line: p.lines.number}, size: len(line), fields: []field{{"text", text}}}, nil
}

func checkPlain(number int, line []byte) error {
	if !utf8.Valid(line) {
		return badRow(number, notText)
	}
	if bytes.IndexByte(line, 0) >= 0 {
		return badRow(number, "the line holds a NUL byte; remove it, or if the file is UTF-16, add --encoding utf-16le")
	}
	return nil
}
