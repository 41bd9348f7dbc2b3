package postgres

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/store"
)

// Stage implements store.Indexes.
func (s *Store) Stage(ctx context.Context, ix store.Index, head store.Head, segment store.Segment) error {
	return s.write(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, s.indexLock(ix)); err != nil {
			return err
		}
		if err := s.requireKeys(ctx, tx, segment.Envelope); err != nil {
			return err
		}
		now, err := s.readHead(ctx, tx, ix, "")
		switch {
		case err != nil:
		case now.Head != head || head.Manifest == uuid.Nil:
			err = store.ErrConflict
		case segment.Envelope == nil:
			_, err = tx.Exec(ctx, s.schema.SQL(`DELETE FROM {schema}.index_segments WHERE namespace = $1 AND corpus = $2 AND id = $3`),
				ix.Namespace, ix.Corpus, segment.ID)
		default:
			_, err = tx.Exec(ctx, s.schema.SQL(`INSERT INTO {schema}.index_segments (namespace, corpus, id, envelope) VALUES ($1, $2, $3, $4)`),
				ix.Namespace, ix.Corpus, segment.ID, segment.Envelope)
		}
		return err
	})
}

// Segments implements store.Indexes.
func (s *Store) Segments(ctx context.Context, ix store.Index) (ids []uuid.UUID, err error) {
	if err := s.usable(ctx); err != nil {
		return nil, err
	}
	err = s.read(ctx, s.pool, func() (err error) {
		ids, err = pg.Collect(ctx, s.pool, pgx.RowTo[uuid.UUID],
			s.schema.SQL(`SELECT id FROM {schema}.index_segments WHERE namespace = $1 AND corpus = $2`), ix.Namespace, ix.Corpus)
		return err
	})
	return ids, err
}

// DeletedSince implements store.Erasure. The files are the server's, which vacuums them.
func (*Store) DeletedSince(ctx context.Context) (time.Time, error) { return time.Time{}, ctx.Err() }

// Erase implements store.Erasure.
func (*Store) Erase(ctx context.Context, _ time.Time) error { return ctx.Err() }
