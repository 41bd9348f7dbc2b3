package importer

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

// headerWithin is how many lines of titles and notes may stand above a header.
const headerWithin = 20

// maxSeparators bounds the memory that a line of empty cells takes.
const maxSeparators = 1 << 20

type header struct {
	names     []string
	separator rune
}

// findHeader reads line as a header if some separator gives it a column for the text.
func findHeader(line string, opts Options) header {
	wanted := append(slices.Clone(opts.textFields()), opts.Vector)
	var best header
	for _, separator := range ",;\t|" {
		if strings.Count(line, string(separator)) >= maxFields {
			continue
		}
		h := header{separator: separator}
		h.names, _ = h.parser(strings.NewReader(line)).Read()
		if len(h.names) > len(best.names) && slices.ContainsFunc(wanted, h.has) {
			best = h
		}
	}
	return best
}

func (h header) parser(r io.Reader) *csv.Reader {
	p := csv.NewReader(r)
	p.Comma, p.TrimLeadingSpace, p.FieldsPerRecord, p.ReuseRecord = h.separator, h.separator != '\t', -1, true
	return p
}

func (h header) has(name string) bool { return name != "" && h.count(sameName, name) > 0 }

func (h header) count(equal func(a, b string) bool, name string) (n int) {
	for _, column := range h.names {
		if equal(column, name) {
			n++
		}
	}
	return n
}

// check refuses a header that lacks a column that the options name, or has one of them twice.
func (h header) check(line int, opts Options) error {
	for _, name := range opts.named() {
		if !h.has(name) {
			return badFile(line, "the header has no column named %q; check the spelling", name)
		}
	}
	exact := func(a, b string) bool { return a == b }
	for _, name := range opts.read() {
		if h.count(sameName, name) > 1 && h.count(exact, name) != 1 {
			return badFile(line, "the header has more than one column named %q; rename all but one", name)
		}
	}
	return nil
}

// table reads CSV and TSV.
type table struct {
	header
	preamble   int
	noQuotes   bool
	quotedCell *regexp.Regexp
	feed       lineFeed
	csv        *csv.Reader
	fields     []field
}

func openTable(src *source, opts Options) (*table, error) {
	lines := newLineReader(src, tableLimit)
	t := &table{noQuotes: opts.NoQuotes, feed: lineFeed{lines: lines}}
	for ; t.preamble <= headerWithin; t.preamble++ {
		line, err := lines.nextFilled()
		if errors.Is(err, io.EOF) && t.preamble > 0 {
			break
		} else if err != nil {
			return nil, err
		}
		if !isText(string(line)) {
			return nil, badFile(lines.number, notText)
		}
		if t.header = findHeader(string(line), opts); t.names == nil {
			continue
		}
		t.csv = t.parser(&t.feed)
		t.quotedCell = regexp.MustCompile(`(^|[` + string(t.separator) + `])[\pZ\s]*"`)
		return t, t.check(lines.number, opts)
	}
	return nil, badFile(1, "no header at the top of the file has a column named %q; name the column to search with --text, or add a header",
		opts.textFields()[0])
}

func (t *table) next() (row, error) {
	for {
		line, err := t.feed.lines.nextFilled()
		if err != nil {
			return row{}, err
		}
		r := row{line: t.feed.lines.number, fields: t.fields[:0]}
		cells, err := t.split(line)
		if err != nil {
			return row{}, err
		}
		filled := len(cells)
		for filled > 0 && strings.TrimSpace(cells[filled-1]) == "" {
			filled--
		}
		if filled == 0 {
			continue
		}
		if filled > len(t.names) || slices.ContainsFunc(t.names[min(len(cells), len(t.names)):], isNamed) {
			return row{}, badRow(r.line, "the header has %d columns and this row has %d; put quotes around any cell that holds a %q or a line break, or remove the row",
				len(t.names), len(cells), t.separator)
		}
		for i, text := range cells[:min(len(cells), len(t.names))] {
			if !isText(text) {
				return row{}, badRow(r.line, notText)
			}
			r.size += len(text)
			r.fields = append(r.fields, field{t.names[i], value{cell, text}})
		}
		t.fields = r.fields
		return r, nil
	}
}

func isNamed(column string) bool { return strings.TrimSpace(column) != "" }

// split returns the cells of the row that begins with line.
func (t *table) split(line []byte) ([]string, error) {
	first := t.feed.lines.number
	if bytes.Count(line, []byte{byte(t.separator)}) > maxSeparators {
		return nil, badRow(first, "the line holds %q more than %d times; split it, or import it as JSON", t.separator, maxSeparators)
	}
	if t.noQuotes {
		return strings.Split(string(line), string(t.separator)), nil
	}
	// Unless a cell opens with a quotation mark, one within a cell (a 5" disk) can only be text.
	t.csv.LazyQuotes = !t.quotedCell.Match(line)
	t.feed.start(line)
	cells, err := t.csv.Read()
	if errors.Is(t.feed.err, errTooLong) {
		return nil, tooLong(first, tableLimit)
	}
	if _, ok := errors.AsType[*csv.ParseError](err); ok && t.feed.err == nil {
		bad := badRow(first, `a quotation mark is out of place or never closed; write one inside a quoted cell as "", or add --no-quotes if this file never quotes its cells`)
		bad.final = t.feed.lines.number > first
		return nil, bad
	}
	return cells, cmp.Or(t.feed.err, err)
}

// lineFeed gives the CSV parser a line at a time, so that it takes no more than one row.
type lineFeed struct {
	lines   *lineReader
	pending bytes.Buffer
	taken   int
	err     error
}

func (f *lineFeed) start(line []byte) {
	f.taken = 0
	f.push(line)
}

func (f *lineFeed) push(line []byte) {
	f.pending.Write(line)
	f.pending.WriteByte('\n')
	f.taken += len(line) + 1
}

func (f *lineFeed) Read(p []byte) (int, error) {
	if f.pending.Len() == 0 {
		line, err := f.lines.next()
		if err == nil && f.taken+len(line) > tableLimit {
			err = errTooLong
		}
		if err != nil {
			if !errors.Is(err, io.EOF) {
				f.err = err
			}
			return 0, err
		}
		f.push(line)
	}
	return f.pending.Read(p)
}
