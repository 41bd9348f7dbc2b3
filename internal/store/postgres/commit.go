package postgres

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/store"
)

// indexLock orders the commits and drops of one index. No writer of records takes it.
func (s *Store) indexLock(ix store.Index) int64 {
	return s.schema.Lock(ix.Namespace + "\x00" + ix.Corpus)
}

// Commit implements store.Indexes.
func (s *Store) Commit(ctx context.Context, ix store.Index, c store.Commit) error {
	return s.write(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, s.indexLock(ix)); err != nil {
			return err
		}
		switch now, err := s.readHead(ctx, tx, ix, ""); {
		case err != nil:
			return err
		case now.untracked != "":
			return now.followed()
		case now.Head != c.Base:
			return store.ErrConflict
		case now.outdated:
			return base.Errorf(base.ErrInUse, "corpus %q has been upgraded to another declaration; finish the deploy", ix.Corpus)
		}
		envelopes := [][]byte{c.Manifest}
		for _, segment := range c.Add {
			envelopes = append(envelopes, segment.Envelope)
		}
		if err := s.requireKeys(ctx, tx, envelopes...); err != nil {
			return err
		}
		return tx.SendBatch(ctx, s.commitBatch(ix, c)).Close()
	})
}

func (s *Store) commitBatch(ix store.Index, c store.Commit) *pgx.Batch {
	batch := &pgx.Batch{}
	queue := func(statement string, args ...any) {
		batch.Queue(s.schema.SQL(statement), append([]any{ix.Namespace, ix.Corpus}, args...)...)
	}
	queue(`INSERT INTO {schema}.index_manifests VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (namespace, corpus_name) DO UPDATE SET id = $3, generation = $4, due = $5, envelope = $6`,
		c.ManifestID, c.Base.Generation, pgtype.Timestamptz{Time: c.Due, Valid: !c.Due.IsZero()}, c.Manifest)
	queue(`DELETE FROM {schema}.index_segments WHERE namespace = $1 AND corpus = $2 AND id <> ALL ($3)`,
		append([]uuid.UUID{}, c.Keep...))
	var watermark pgtype.Int8
	if len(c.Consumed) > 0 {
		watermark = pgtype.Int8{Int64: slices.Max(c.Consumed), Valid: true}
		// IS TRUE makes this one pass over the index's log, rather than one for each number.
		queue(`DELETE FROM {schema}.changes WHERE namespace = $1 AND corpus = $2 AND (seq = ANY ($3)) IS TRUE`, c.Consumed)
	}
	for _, segment := range c.Add {
		queue(`INSERT INTO {schema}.index_segments (namespace, corpus, id, through_watermark, envelope) VALUES ($1, $2, $3, $4, $5)`,
			segment.ID, watermark, segment.Envelope)
	}
	return batch
}

// Segment implements store.Indexes.
func (s *Store) Segment(ctx context.Context, ix store.Index, id uuid.UUID) (sealed []byte, err error) {
	if err := s.usable(ctx); err != nil {
		return nil, err
	}
	err = s.read(ctx, s.pool, func() error {
		err := s.pool.QueryRow(ctx, s.schema.SQL(`SELECT envelope FROM {schema}.index_segments WHERE namespace = $1 AND corpus = $2 AND id = $3`),
			ix.Namespace, ix.Corpus, id).Scan(&sealed)
		if errors.Is(err, pgx.ErrNoRows) {
			return base.Errorf(base.ErrNotFound, "there is no segment %s; read the manifest again", id)
		}
		return err
	})
	return sealed, err
}

// Backlogs implements store.Indexes. It leaves out a corpus that is tracked under a declaration
// other than this store's, since only a replica that has that one can tend it.
func (s *Store) Backlogs(ctx context.Context) (backlogs []store.Backlog, err error) {
	if err := s.usable(ctx); err != nil {
		return nil, err
	}
	for _, corpus := range s.tracked.Corpora() {
		// A corpus that cannot be settled says why to its searches, and must not hold up the others.
		_ = s.settle(ctx, corpus)
	}
	err = s.read(ctx, s.pool, func() (err error) {
		backlogs, err = pg.Collect(ctx, s.pool, scanBacklog, s.schema.SQL(`
			WITH log AS (SELECT namespace, corpus, count(*) AS entries, min(logged_at) AS oldest FROM {schema}.changes GROUP BY 1, 2),
			generation AS (SELECT corpus, string_agg(id::text, ' ' ORDER BY id) AS ids FROM {schema}.generations GROUP BY 1),
			manifest AS (
				SELECT namespace, corpus_name AS corpus, due, generation <> coalesce(ids, '') AS outdated
				FROM {schema}.index_manifests LEFT JOIN generation ON corpus = corpus_name)
			SELECT namespace, corpus, coalesce(entries, 0), oldest, due, outdated IS TRUE
			FROM log FULL JOIN manifest USING (namespace, corpus)
			LEFT JOIN {schema}.tracked_tables USING (corpus)
			WHERE (entries > 0 OR due IS NOT NULL OR outdated)
			AND declaration IS NOT DISTINCT FROM ($2::text[])[array_position($1::text[], corpus)]
			ORDER BY 1, 2`), s.tracked.Corpora(), s.tracked.Digests())
		return err
	})
	return backlogs, err
}

func scanBacklog(row pgx.CollectableRow) (b store.Backlog, err error) {
	var oldest, due pgtype.Timestamptz
	err = row.Scan(&b.Index.Namespace, &b.Index.Corpus, &b.Entries, &oldest, &due, &b.Outdated)
	b.Oldest, b.Due = pg.Time(oldest), pg.Time(due)
	return b, err
}
