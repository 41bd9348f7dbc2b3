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
	"unicode/utf8"
)

// headerWithin is how many lines of titles and notes may stand above a header.
const headerWithin = 20

// maxSeparators bounds the memory that a row of empty cells takes.
const maxSeparators = 1 << 20

type header struct {
	names     []string
	separator rune
}

// findHeader reads line as a header if some separator gives it a column for the text.
func findHeader(line string, opts Options) header {
	wanted := append(opts.searched(), opts.Vector)
	return widest(line, func(h header) bool { return slices.ContainsFunc(wanted, h.has) })
}

// anyHeader reads line as a header if some separator cuts it into what could all be names.
func anyHeader(line string) header {
	return widest(line, func(h header) bool {
		return !slices.ContainsFunc(h.names, func(name string) bool { return isNamed(name) && !likeName.MatchString(strings.TrimSpace(name)) })
	})
}

func widest(line string, fits func(header) bool) (best header) {
	for _, separator := range ",;\t|" {
		if strings.Count(line, string(separator)) >= maxFields {
			continue
		}
		h := header{separator: separator}
		h.names, _ = h.parser(strings.NewReader(line)).Read()
		if len(h.names) > len(best.names) && fits(h) {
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
			return badFile(line, "the header has no column named %q; check the spelling%s", name, fieldList(h.names))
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

// table reads CSV, TSV and the text of COPY.
type table struct {
	header
	preamble        int
	noQuotes        bool
	copy, mayBeCopy bool
	timeColumn      string
	quotedCell      *regexp.Regexp
	feed            lineFeed
	csv             *csv.Reader
	fields          []field
}

func openTable(src *source, opts Options) (*table, error) {
	t := &table{copy: opts.Format == Copy, timeColumn: cmp.Or(opts.Time, "time"), feed: lineFeed{lines: newLineReader(src, tableLimit)}}
	if err := t.readHeader(opts); err != nil {
		return nil, err
	}
	t.noQuotes = opts.NoQuotes || t.copy
	t.mayBeCopy = opts.Format == "" && t.separator == '\t'
	t.feed.separator = []byte{byte(t.separator)}
	t.csv = t.parser(&t.feed)
	t.quotedCell = regexp.MustCompile(`(^|[` + string(t.separator) + `])[\pZ\s]*"`)
	if opts.JQ != "" {
		return t, nil // the options name the fields of its results
	}
	return t, t.check(t.feed.lines.number, opts)
}

func (t *table) readHeader(opts Options) error {
	lines := t.feed.lines
	var likeliest []field
	for ; t.preamble <= headerWithin; t.preamble++ {
		line, err := lines.nextFilled()
		if errors.Is(err, io.EOF) && t.preamble > 0 {
			break
		} else if err != nil {
			return err
		}
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return badFile(lines.number, notText)
		}
		t.header = findHeader(string(line), opts)
		if opts.JQ != "" {
			t.header = widest(string(line), func(header) bool { return true })
		}
		if t.names != nil {
			if t.copy {
				t.header = header{strings.Split(string(line), "\t"), '\t'}
			}
			return nil
		}
		// Only the first row with several cells can be the header. Those below it are content.
		cells := widest(string(line), func(header) bool { return true }).names
		if likeliest == nil && len(slices.DeleteFunc(cells, func(name string) bool { return !isNamed(name) })) > 1 {
			likeliest = []field{}
			for _, name := range anyHeader(string(line)).names {
				likeliest = append(likeliest, field{name, value{kind: cell}})
			}
		}
	}
	return badFile(1, "no header at the top of the file has a column named %q; %s, or add a header%s",
		opts.searched()[0], suggestText(likeliest, opts), fieldList(namesOf(likeliest)))
}

func (t *table) next() (row, error) {
	for {
		line, err := t.feed.lines.nextFilled()
		if err != nil {
			return row{}, err
		}
		if t.copy && string(line) == copyEnd {
			continue
		}
		r := row{place: place{line: t.feed.lines.number}, fields: t.fields[:0]}
		cells, err := t.split(line)
		if err != nil {
			return row{}, err
		}
		filled := len(cells)
		for filled > 0 && strings.TrimSpace(cells[filled-1]) == "" {
			filled--
		}
		if filled == 0 || len(cells) > 1 && slices.EqualFunc(cells, t.names, sameName) { // cat repeats the header
			continue
		}
		if filled > len(t.names) || slices.ContainsFunc(t.names[min(len(cells), len(t.names)):], isNamed) {
			return row{}, badRow(r.line, "the header has %d columns and this row has %d; put quotes around any cell that holds a %q or a line break, or remove the row",
				len(t.names), len(cells), t.separator)
		}
		for i, text := range cells[:min(len(cells), len(t.names))] {
			if !utf8.ValidString(text) {
				return row{}, badRow(r.line, notText)
			}
			r.size += len(text)
			v := value{cell, text}
			if t.copy {
				v = copyValue(text)
			}
			r.fields = append(r.fields, field{t.names[i], v})
		}
		t.fields = r.fields
		if t.mayBeCopy {
			return r, t.checkBackslashes(r)
		}
		return r, nil
	}
}

func isNamed(column string) bool { return strings.TrimSpace(column) != "" }

// split returns the cells of the row that begins with line.
func (t *table) split(line []byte) ([]string, error) {
	if err := t.feed.start(line); err != nil {
		return nil, err
	}
	if t.noQuotes {
		return strings.Split(string(line), string(t.separator)), nil
	}
	// Unless a cell opens with a quotation mark, one within a cell (a 5" disk) can only be text.
	t.csv.LazyQuotes = !t.quotedCell.Match(line)
	cells, err := t.csv.Read()
	if _, ok := errors.AsType[*csv.ParseError](err); ok && t.feed.err == nil {
		bad := badRow(t.feed.first, `a quotation mark is out of place or never closed; write one inside a quoted cell as "", or add --no-quotes if this file never quotes its cells`)
		bad.final = t.feed.lines.number > t.feed.first
		return nil, bad
	}
	return cells, cmp.Or(t.feed.err, err)
}

// lineFeed gives the CSV parser a line at a time, so that it takes no more than one row.
type lineFeed struct {
	lines     *lineReader
	separator []byte
	pending   bytes.Buffer
	err       error

	first, size, separators int // of the row so far
}

func (f *lineFeed) start(line []byte) error {
	f.pending.Reset()
	f.first, f.size, f.separators = f.lines.number, 0, 0
	return f.push(line)
}

func (f *lineFeed) push(line []byte) error {
	f.size += len(line) + len(newline)
	if f.size > tableLimit {
		return tooLong(f.first, tableLimit)
	}
	f.separators += bytes.Count(line, f.separator)
	if f.separators > maxSeparators {
		return badFile(f.first, "the row holds %q more than %d times; look for a quotation mark that is never closed, or import it as JSON", f.separator, maxSeparators)
	}
	f.pending.Write(line)
	f.pending.Write(newline)
	return nil
}

func (f *lineFeed) Read(p []byte) (int, error) {
	if f.pending.Len() == 0 {
		line, err := f.lines.next()
		if errors.Is(err, io.EOF) {
			return 0, err
		} else if err == nil {
			err = f.push(line)
		}
		if err != nil {
			f.err = err
			return 0, err
		}
	}
	return f.pending.Read(p)
}
