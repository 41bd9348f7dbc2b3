package postgres

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/tracked"
	"github.com/sealdex/sealdex/internal/store"
)

// A reader reads the live rows of a corpus: the engine's own, or a tracked table's.
type reader interface {
	// Get reports whether it stopped short, which only a bounded one does.
	Get(ctx context.Context, q pg.Querier, ix store.Index, ids []string, bounded bool) (rows []store.Row, cut bool, err error)
	Page(ctx context.Context, q pg.Querier, ix store.Index, after string, limit int) ([]store.Row, error)
}

// ownReader reads the table records.
type ownReader struct{ get, page pg.Select }

func newOwnReader(schema pg.Schema) *ownReader {
	rows := schema.SQL(`SELECT id, envelope FROM {schema}.records WHERE namespace = $1 AND corpus = $2`)
	return &ownReader{
		// One probe for each ID, whatever the planner believes about the size of the namespace.
		get:  pg.Select{SQL: `SELECT found.* FROM unnest($3::text[]) wanted, LATERAL (` + rows + ` AND id = wanted OFFSET 0) found`}.OnPrimary(schema),
		page: pg.Select{SQL: rows + ` AND id > $3 ORDER BY id LIMIT $4`}.OnPrimary(schema).Bounded("envelope"),
	}
}

func (r *ownReader) Get(ctx context.Context, q pg.Querier, ix store.Index, ids []string, bounded bool) ([]store.Row, bool, error) {
	query := r.get
	if bounded {
		query = query.Bounded("envelope")
	}
	ids = slices.DeleteFunc(pg.Distinct(ids), func(id string) bool { return !pg.IsText(id) })
	return readOwn(ctx, q, query, ix.Namespace, ix.Corpus, ids)
}

func (r *ownReader) Page(ctx context.Context, q pg.Querier, ix store.Index, after string, limit int) ([]store.Row, error) {
	rows, _, err := readOwn(ctx, q, r.page, ix.Namespace, ix.Corpus, after, limit)
	return rows, err
}

func readOwn(ctx context.Context, q pg.Querier, query pg.Select, args ...any) ([]store.Row, bool, error) {
	var row store.Row
	return query.Read(ctx, q, args, []any{&row.ID, &row.Envelope}, func() store.Row { return row })
}

// Get implements store.Records.
func (s *Store) Get(ctx context.Context, ix store.Index, ids []string) (rows []store.Row, err error) {
	err = s.withReader(ctx, ix.Corpus, func(r reader) error {
		return s.quickly(ctx, func(q pg.Querier) (err error) {
			rows, _, err = r.Get(ctx, q, ix, ids, false)
			return err
		})
	})
	return rows, err
}

// Scan implements store.Records.
func (s *Store) Scan(ctx context.Context, ix store.Index, after string, limit int) (rows []store.Row, err error) {
	err = s.withReader(ctx, ix.Corpus, func(r reader) (err error) {
		if host, ok := r.(*tracked.Reader); ok && host.Placed() && after == "" {
			if err := s.settle(ctx, ix.Corpus); err != nil {
				return err
			}
		}
		rows, err = r.Page(ctx, s.pool, ix, after, limit)
		if err == nil && len(rows) == 0 && after == "" {
			// A tracked corpus that this store has not declared must not pass for an empty one.
			_, err = s.readHead(ctx, s.pool, ix, "")
		}
		return err
	})
	return rows, err
}

func (s *Store) listTracked(ctx context.Context, corpus string) (all []store.Index, err error) {
	err = s.withReader(ctx, corpus, func(r reader) (err error) {
		all, err = r.(*tracked.Reader).List(ctx, s.pool)
		return err
	})
	if errors.Is(err, base.ErrNotInitialised) {
		return nil, nil
	}
	return all, err
}

// withReader runs work, which only reads, with the corpus's reader.
func (s *Store) withReader(ctx context.Context, corpus string, work func(reader) error) error {
	if err := s.usable(ctx); err != nil {
		return err
	}
	return s.read(ctx, s.pool, func() error {
		if !s.tracked.Has(corpus) {
			return work(s.own)
		}
		r := s.tracked.Held(corpus)
		if r == nil {
			err := pgx.BeginTxFunc(ctx, s.pool, snapshot, func(tx pgx.Tx) error {
				h, err := s.readHead(ctx, tx, store.Index{Corpus: corpus}, "")
				if err == nil {
					r, err = s.tracked.Reader(ctx, tx, corpus, h.Installed)
				}
				return err
			})
			if err != nil {
				return err
			}
		}
		return s.tracked.Forget(corpus, work(r))
	})
}
