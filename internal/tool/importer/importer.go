// Package importer reads records from files as people save them, and writes the lines that
// it reads back unchanged. Start with [New] and [Export].
//
// Input passes through four steps: bytes become text (source.go), text becomes rows of named
// values (json.go, table.go, lines.go, whatsapp.go, and then jq.go), a row becomes a record
// (mapper.go), and records are compared with those in the store (replace.go) and stored in batches
// (batch.go). No error quotes a value from the input.
package importer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
)

// Target names an index.
type Target struct{ Namespace, Corpus string }

// Store is where records go. It must be safe for concurrent use.
type Store interface {
	// Put stores the records durably, or none of them.
	Put(ctx context.Context, to Target, records []search.Record) error
	// GetAll yields the records among ids. One that does not open is its ID with an error, and any
	// other error has no ID.
	GetAll(ctx context.Context, from Target, ids []string) iter.Seq2[search.Record, error]
	// Tokens returns a digest of value, of at least 16 bytes, under the key of a namespace's tenant or
	// of the instance. A second is the one that it gave before the instance had tenants.
	Tokens(ctx context.Context, namespace string, value []byte) ([][]byte, error)
}

// Summary says what an import did, whether or not it reached the end.
type Summary struct {
	Format  Format
	Records int // stored, or found to be there already
	Line    int // where the last of them began
	// Unsure is set when the store failed: rows after Line, up to this line, may have been stored.
	Unsure  int
	Indexes map[Target]int // records stored in each

	Skipped   int // bad rows
	Unchanged int // records that were there already
	Replaced  int // records that took the place of another
	Untimed   int // records that were given the time of the import
	Empty     int // records with neither a text nor a vector
	Parts     int // images, tool calls and other parts of a text that are no text
	Preamble  int // lines above a table's header

	TimeField string   // the field that was taken unasked for the time, unless it is named so
	Unused    []string // fields that no option named
	Missing   []string // fields that an option named and no row had
}

// LineError is a fault in the input.
type LineError struct {
	Line    int
	Problem string // the cause and the fix
	final   bool   // where the next row begins cannot be told
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Problem) }

func (e *LineError) Unwrap() error { return base.ErrInvalid }

func badRow(line int, format string, args ...any) *LineError {
	return &LineError{Line: line, Problem: fmt.Sprintf(format, args...)}
}

func badFile(line int, format string, args ...any) *LineError {
	return &LineError{Line: line, Problem: fmt.Sprintf(format, args...), final: true}
}

// linger is the longest that a row from a slow pipe waits for its batch to fill.
const linger = 250 * time.Millisecond

// Importer reads one or more files into a store.
type Importer struct {
	to   Store
	opts Options
	ids  idMaker
}

// New returns an Importer for one run. Identical rows stay distinct across all of its files.
func New(to Store, opts Options) *Importer {
	return &Importer{to: to, opts: opts, ids: idMaker{tokens: to.Tokens, seen: newOccurrences(1 << 18)}}
}

// Close removes any temporary file.
func (im *Importer) Close() error { return im.ids.close() }

// Import stores the records in r, in order. name is only a hint of the format. After an error
// the Summary says how far it got, one Read of r may be outstanding, and the Importer is spent.
func (im *Importer) Import(ctx context.Context, r io.Reader, name string) (Summary, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// Parsing runs beside sealing, and a stalled pipe cannot hold up cancellation.
	in := newReader(im.opts, &im.ids)
	go in.run(ctx, r, name)

	b := newBatch(im.to, im.opts)
	ticker := time.NewTicker(linger)
	defer ticker.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return b.summary, ctx.Err()
		case <-ticker.C:
			err = b.flush(ctx)
		case it, more := <-in.items:
			if !more {
				err = b.flush(ctx)
				in.describe(&b.summary)
				return b.summary, cmp.Or(err, in.err)
			}
			in.release(it)
			err = b.add(ctx, it)
		}
		if err != nil {
			return b.summary, err
		}
	}
}
