package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/store"
)

// pageBytes is where a page of rows is cut. The row that passes it still comes.
const pageBytes = 8 << 20

// A reader reads the live rows of a corpus: the engine's own, or a tracked table's.
type reader struct {
	// The statements' first parameter is the namespace, and a scan's second is its limit.
	get, boundedGet, firstPage, nextPage string

	// The arguments are nil when no row could match.
	getArgs  func(ix store.Index, ids []string) []any
	scanArgs func(ix store.Index, after string, limit int) []any
	// scanner returns where a result's columns are to be scanned, and what makes a row of them.
	scanner func() (columns []any, row func() store.Row)

	host *hostRows // nil for the engine's own records
}

func ownReader(schema pg.Schema) *reader {
	const rows = `SELECT id, envelope FROM {schema}.records WHERE namespace = $1 AND corpus = `
	// One probe for each ID, whatever the planner believes about the size of the namespace.
	get := schema.SQL(`SELECT found.* FROM unnest($3::text[]) wanted, LATERAL (` + rows + `$2 AND id = wanted OFFSET 0) found`)
	page := bounded(schema.SQL(rows+`$3 AND id > $4 ORDER BY id LIMIT $2`), "envelope")
	return &reader{
		get: get, boundedGet: bounded(get, "envelope"), firstPage: page, nextPage: page,
		getArgs: func(ix store.Index, ids []string) []any {
			return []any{ix.Namespace, ix.Corpus, slices.DeleteFunc(distinct(ids), func(id string) bool {
				_, ok := textKey.input(id)
				return !ok
			})}
		},
		scanArgs: func(ix store.Index, after string, limit int) []any {
			return []any{ix.Namespace, limit, ix.Corpus, after}
		},
		scanner: func() ([]any, func() store.Row) {
			var row store.Row
			return []any{&row.ID, &row.Envelope}, func() store.Row { return row }
		},
	}
}

func distinct(ids []string) []string {
	ids = slices.Clone(ids)
	slices.Sort(ids)
	return slices.Compact(ids)
}

// bounded cuts a query's rows at pageBytes of the given columns, without reading those that it
// leaves out. It adds a last column, the bytes so far.
func bounded(query string, columns ...string) string {
	sizes := make([]string, len(columns))
	for i, column := range columns {
		sizes[i] = "coalesce(octet_length(" + column + "), 0)"
	}
	return fmt.Sprintf(`
		SELECT * FROM (SELECT *, sum(%[2]s) OVER (ROWS UNBOUNDED PRECEDING) AS through FROM (%[1]s) page) running
		WHERE through - (%[2]s) < %[3]d`, query, strings.Join(sizes, " + "), pageBytes)
}

// read runs one of the reader's statements, and reports whether a bounded one reached its bound.
func (r *reader) read(ctx context.Context, q pg.Querier, statement string, args []any) (found []store.Row, cut bool, err error) {
	if args == nil {
		return nil, false, nil
	}
	columns, row := r.scanner()
	var through int64
	if statement != r.get {
		columns = append(columns, &through)
	}
	rows, _ := q.Query(ctx, statement, args...) // the rows report its error
	if _, err = pgx.ForEachRow(rows, columns, func() error {
		found = append(found, row())
		return nil
	}); err != nil {
		return nil, false, err
	}
	return found, through >= pageBytes, nil
}

// Get implements store.Records.
func (s *Store) Get(ctx context.Context, ix store.Index, ids []string) (rows []store.Row, err error) {
	err = s.withReader(ctx, ix.Corpus, func(r *reader) error {
		return s.quickly(ctx, func(q pg.Querier) (err error) {
			rows, _, err = r.read(ctx, q, r.get, r.getArgs(ix, ids))
			return err
		})
	})
	return rows, err
}

// Scan implements store.Records.
func (s *Store) Scan(ctx context.Context, ix store.Index, after string, limit int) (rows []store.Row, err error) {
	err = s.withReader(ctx, ix.Corpus, func(r *reader) (err error) {
		statement := r.nextPage
		if after == "" {
			statement = r.firstPage
		}
		rows, _, err = r.read(ctx, s.pool, statement, r.scanArgs(ix, after, limit))
		if err == nil && len(rows) == 0 && after == "" {
			// A tracked corpus that this store has not declared must not pass for an empty one.
			_, err = s.readHead(ctx, s.pool, ix, "")
		}
		return err
	})
	return rows, err
}

func (s *Store) listTracked(ctx context.Context, corpus string) (all []store.Index, err error) {
	err = s.withReader(ctx, corpus, func(r *reader) (err error) {
		all, err = pg.Collect(ctx, s.pool, pgx.RowToStructByPos[store.Index], r.host.listSQL(), corpus)
		return err
	})
	if errors.Is(err, base.ErrNotInitialised) {
		return nil, nil
	}
	return all, err
}

// withReader runs work, which only reads, with the corpus's reader.
func (s *Store) withReader(ctx context.Context, corpus string, work func(*reader) error) error {
	if err := s.usable(ctx); err != nil {
		return err
	}
	return s.read(ctx, s.pool, func() error {
		if _, tracked := s.tracked[corpus]; !tracked {
			return work(s.own)
		}
		// While the table has a plaintext column, the marker may come or go at any time.
		if r := s.heldReader(corpus); r != nil && !r.host.convertible {
			return s.forgetReader(corpus, work(r))
		}
		var r *reader
		if err := pgx.BeginTxFunc(ctx, s.pool, snapshot, func(tx pgx.Tx) error {
			h, err := s.readHead(ctx, tx, store.Index{Corpus: corpus}, "")
			if err == nil {
				r, err = s.readerFor(ctx, tx, corpus, h.installed)
			}
			return err
		}); err != nil {
			return err
		}
		return s.forgetReader(corpus, work(r))
	})
}

func (s *Store) heldReader(corpus string) *reader {
	held, _ := s.readers.Load(corpus)
	r, _ := held.(*reader)
	return r
}

// readerFor returns the reader that suits the corpus as it is installed.
func (s *Store) readerFor(ctx context.Context, tx pgx.Tx, corpus string, in installed) (*reader, error) {
	t, tracked := s.tracked[corpus]
	if !tracked {
		return s.own, nil
	}
	if r := s.heldReader(corpus); r != nil && bytes.Equal(r.host.marker, in.conversion) {
		return r, nil
	}
	converting, err := s.converting(t, in.conversion)
	if err != nil {
		return nil, err
	}
	l, err := resolve(ctx, tx, t)
	if err != nil {
		return nil, err
	}
	r := hostReader(l, in.conversion, converting)
	s.readers.Store(corpus, r)
	return r, nil
}

// forgetReader has the table described again when err says that it has changed. It returns err.
func (s *Store) forgetReader(corpus string, err error) error {
	if pg.RefusedAs(err, "42") {
		s.readers.Delete(corpus)
	}
	return err
}
