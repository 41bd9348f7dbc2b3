package importer

import (
	"cmp"
	"context"
	"errors"
	"io"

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
	line   int
	size   int
	target Target
	record search.Record
	bad    *LineError
}

// reader parses ahead of the store, by at most one batch.
type reader struct {
	opts   Options
	mapper *mapper
	items  chan item
	ahead  *semaphore.Weighted // bytes in items

	// These may be read once items is closed.
	format   Format
	preamble int
	err      error
}

func newReader(opts Options, ids *idMaker) *reader {
	return &reader{
		opts:   opts,
		mapper: &mapper{opts: opts, ids: ids, missing: opts.named(), seen: map[string]bool{}},
		items:  make(chan item, batchRecords),
		ahead:  semaphore.NewWeighted(batchBytes),
	}
}

func (in *reader) run(ctx context.Context, r io.Reader, name string) {
	defer close(in.items)
	parser, err := in.open(r, name)
	for err == nil {
		err = in.forward(ctx, parser)
	}
	if !errors.Is(err, io.EOF) {
		in.err = err
	}
}

func (in *reader) open(r io.Reader, name string) (rows, error) {
	src, err := openSource(r, in.opts.Encoding)
	if err != nil {
		return nil, err
	}
	in.format = cmp.Or(in.opts.Format, formatOf(name, src, in.opts))
	switch in.format {
	case JSON:
		return openJSON(src), nil
	case CSV, TSV:
		t, err := openTable(src, in.opts)
		if err != nil {
			return nil, err
		}
		in.preamble = t.preamble
		return t, nil
	}
	if len(in.opts.named()) > 0 {
		return nil, badFile(1, "plain lines have no fields; leave out the options that name one, or give another --format")
	}
	return plainRows{&lineReader{src: src, limit: plainLimit}}, nil
}

func (in *reader) forward(ctx context.Context, parser rows) error {
	var it item
	r, err := parser.next()
	if err == nil {
		it, err = in.mapper.item(ctx, r)
	}
	if bad, ok := errors.AsType[*LineError](err); ok && !bad.final && in.opts.Skip != nil {
		it = item{bad: bad}
	} else if err != nil {
		return err
	}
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

func (in *reader) release(it item) { in.ahead.Release(weight(it)) }

func weight(it item) int64 { return int64(min(it.size, batchBytes)) }

func (in *reader) describe(s *Summary) {
	s.Format, s.Preamble = in.format, in.preamble
	s.Unused, s.Missing = in.mapper.unusedAndMissing()
}
