package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/sealdex/sealdex/engine/search"
)

// rows is one format's parser. next returns io.EOF after the last row, and a row is good only
// until the following call.
type rows interface {
	next() (row, error)
}

// item is a record on its way to the store, or a bad row to be reported in its turn.
type item struct {
	place
	size   int
	target Target
	record search.Record
	bad    *LineError

	madeID, untimed bool
	formerID        string // what a made ID was before the instance had tenants
	parts           int    // of its text, that were no text
	change          change
}

// place is where a row came from.
type place struct {
	line   int
	result int // its number among the results of a jq expression, if there is one
}

func (p place) fault(format string, args ...any) *LineError {
	if p.result > 0 {
		return badRow(p.line, "result %d of --jq: %s", p.result, fmt.Sprintf(format, args...))
	}
	return badRow(p.line, format, args...)
}

// reader parses ahead of the store, by at most one batch.
type reader struct {
	opts   Options
	mapper *mapper
	items  chan *item
	ahead  *semaphore.Weighted // bytes in items

	// A row may lack its text or time, but a whole file that does has the wrong options. So rows
	// are held back until one has shown each field, and nothing is stored if none does.
	held      []*item
	heldBytes int

	// These may be read once items is closed.
	format   Format
	preamble int
	err      error
}

func newReader(opts Options, ids *idMaker) *reader {
	return &reader{
		opts:   opts,
		mapper: &mapper{opts: opts, ids: ids, missing: opts.named(), seen: map[string]bool{}, timeField: opts.Time},
		items:  make(chan *item, batchRecords),
		ahead:  semaphore.NewWeighted(batchBytes),
	}
}

func (in *reader) run(ctx context.Context, r io.Reader, name string) {
	defer close(in.items)
	parser, err := in.open(ctx, r, name)
	for err == nil {
		err = in.forward(ctx, parser)
	}
	if !errors.Is(err, io.EOF) {
		in.err = err
	} else if lacking := in.mapper.lacking(); lacking != nil {
		in.err = lacking
	}
}

func (in *reader) open(ctx context.Context, r io.Reader, name string) (rows, error) {
	src, err := openSource(r, in.opts.Encoding)
	if err != nil {
		return nil, err
	}
	in.format = cmp.Or(in.opts.Format, formatOf(name, src, in.opts))
	if in.format == JSON {
		return openJSON(ctx, src, in.opts.JQ)
	}
	parser, err := in.openText(src)
	if err != nil || in.opts.JQ == "" {
		return parser, err
	}
	expression, err := newJQ(ctx, in.opts.JQ, false)
	if err != nil {
		return nil, err
	}
	expression.readRows(parser)
	return expression, nil
}

func (in *reader) openText(src *source) (rows, error) {
	switch in.format {
	case CSV, TSV, Copy:
		t, err := openTable(src, in.opts)
		if err != nil {
			return nil, err
		}
		in.preamble = t.preamble
		return t, nil
	case WhatsApp:
		in.mapper.opts.Tags = append(slices.Clip(in.opts.Tags), whatsAppAuthor)
		return &whatsApp{lines: newLineReader(src, plainLimit)}, nil
	}
	if len(in.opts.named()) > 0 && in.opts.JQ == "" {
		return nil, badFile(1, "plain lines have no fields; leave out the options that name one, or give another --format")
	}
	return plainRows{newLineReader(src, plainLimit), in.opts.Format == ""}, nil
}

func (in *reader) forward(ctx context.Context, parser rows) error {
	var it *item
	r, err := parser.next()
	if err == nil {
		it, err = in.mapper.item(ctx, r)
	}
	if bad, ok := errors.AsType[*LineError](err); ok && !bad.final && in.opts.Skip != nil {
		it = &item{bad: bad}
	} else if err != nil {
		return err
	}
	in.held = append(in.held, it)
	in.heldBytes += it.size
	if lacking := in.mapper.lacking(); lacking != nil {
		if len(in.held) > batchRecords || in.heldBytes > batchBytes {
			return lacking
		}
		return nil
	}
	for _, it := range in.held {
		if err := in.send(ctx, it); err != nil {
			return err
		}
	}
	clear(in.held)
	in.held, in.heldBytes = in.held[:0], 0
	return nil
}

func (in *reader) send(ctx context.Context, it *item) error {
	if err := in.ahead.Acquire(ctx, weight(it)); err != nil {
		return err
	}
	select {
	case in.items <- it:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (in *reader) release(it *item) { in.ahead.Release(weight(it)) }

func weight(it *item) int64 { return int64(min(it.size, batchBytes)) }

func (in *reader) describe(s *Summary) {
	s.Format, s.Preamble = in.format, in.preamble
	s.Unused, s.Missing = in.mapper.unusedAndMissing()
	if in.opts.Time == "" && in.mapper.timeField != "time" {
		s.TimeField = in.mapper.timeField
	}
}
