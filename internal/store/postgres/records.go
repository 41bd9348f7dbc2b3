package postgres

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/guard"
	"github.com/sealdex/sealdex/internal/pg/tracked"
	"github.com/sealdex/sealdex/internal/store"
)

// writeSQL writes nothing to a tracked corpus, nor under a key that the store lacks. It returns both
// facts rather than raise an error, which would spoil a transaction of the host's. Deleting what is
// not there logs nothing, and so makes no index.
const writeSQL = `
	WITH refused AS (
		SELECT EXISTS (SELECT FROM {schema}.tracked_tables WHERE corpus = $2) AS tracked,
			EXISTS (SELECT FROM unnest($5::bytea[]) header WHERE NOT {schema}.has_key(header)) AS key_missing),
	written AS (
		SELECT id, envelope FROM refused, unnest($3::text[], $4::bytea[]) AS w (id, envelope) WHERE NOT tracked AND NOT key_missing),
	put AS (
		INSERT INTO {schema}.records SELECT $1, $2, id, envelope FROM written WHERE envelope IS NOT NULL
		ON CONFLICT (namespace, corpus, id) DO UPDATE SET envelope = excluded.envelope),
	deleted AS (
		DELETE FROM {schema}.records WHERE namespace = $1 AND corpus = $2
		AND id = ANY (ARRAY(SELECT id FROM written WHERE envelope IS NULL)) RETURNING id),
	logged AS (
		INSERT INTO {schema}.changes (namespace, corpus, id)
		SELECT $1, $2, id FROM written WHERE envelope IS NOT NULL UNION ALL SELECT $1, $2, id FROM deleted)
	SELECT tracked, key_missing FROM refused`

// Write implements store.Records.
func (s *Store) Write(ctx context.Context, ix store.Index, writes []store.Write) error {
	if err := s.tracked.CheckUntracked(ix.Corpus); err != nil {
		return err
	}
	return s.write(ctx, s.pool, func(tx pgx.Tx) error {
		return s.apply(ctx, tx, pgx.QueryExecModeCacheDescribe, ix, writes, guard.KeyNames(envelopesOf(writes)))
	})
}

// WriteTx is Write inside the host's transaction, which decides whether it lasts.
func (s *Store) WriteTx(ctx context.Context, tx pgx.Tx, ix store.Index, writes []store.Write) error {
	if err := cmp.Or(s.usable(ctx), s.tracked.CheckUntracked(ix.Corpus)); err != nil {
		return err
	}
	if tx == nil {
		return base.Errorf(base.ErrInvalid, "the transaction is nil; begin one, or use Put or Delete")
	}
	// Inside a transaction this mode suits any pooler, and asks nothing of the connection's caches.
	const mode = pgx.QueryExecModeDescribeExec
	keys := guard.KeyNames(envelopesOf(writes))
	err := s.apply(ctx, tx, mode, ix, writes, keys)
	// The host's snapshot may be older than the key.
	if errors.Is(err, store.ErrUnknownKey) && s.requireKeys(ctx, s.pool, envelopesOf(writes)...) == nil {
		err = s.apply(ctx, tx, mode, ix, writes, nil)
	}
	return s.failure(ctx, err)
}

func (s *Store) apply(ctx context.Context, tx pgx.Tx, mode pgx.QueryExecMode, ix store.Index, writes []store.Write, keys [][]byte) error {
	ids, envelopes := lastWrites(writes)
	var isTracked, keyMissing bool
	err := tx.QueryRow(ctx, s.schema.SQL(writeSQL), mode, ix.Namespace, ix.Corpus, ids, envelopes, keys).Scan(&isTracked, &keyMissing)
	switch {
	case isTracked:
		return tracked.ErrUndeclared(ix.Corpus)
	case keyMissing:
		return store.ErrUnknownKey
	}
	return err
}

func envelopesOf(writes []store.Write) (envelopes [][]byte) {
	for _, w := range writes {
		envelopes = append(envelopes, w.Envelope)
	}
	return envelopes
}

// lastWrites returns the last write to each ID. They are sorted, so that batches lock rows in one order.
func lastWrites(writes []store.Write) (ids []string, envelopes [][]byte) {
	last := make(map[string][]byte, len(writes))
	for _, w := range writes {
		last[w.ID] = w.Envelope
	}
	ids, envelopes = slices.Sorted(maps.Keys(last)), make([][]byte, len(last))
	for i, id := range ids {
		envelopes[i] = last[id]
	}
	return ids, envelopes
}

// Swap implements store.Records.
func (s *Store) Swap(ctx context.Context, ix store.Index, swaps []store.Swap) (applied int, err error) {
	if err := s.tracked.CheckUntracked(ix.Corpus); err != nil {
		return 0, err
	}
	replace := s.schema.SQL(`UPDATE {schema}.records SET envelope = $5 WHERE namespace = $1 AND corpus = $2 AND id = $3 AND envelope = $4`)
	remove := s.schema.SQL(`
		WITH deleted AS (
			DELETE FROM {schema}.records WHERE namespace = $1 AND corpus = $2 AND id = $3 AND envelope = $4
			RETURNING namespace, corpus, id)
		INSERT INTO {schema}.changes (namespace, corpus, id) SELECT * FROM deleted`)
	var batch pgx.Batch
	var envelopes [][]byte
	for _, swap := range slices.SortedStableFunc(slices.Values(swaps), func(a, b store.Swap) int { return cmp.Compare(a.ID, b.ID) }) {
		if swap.New == nil {
			batch.Queue(remove, ix.Namespace, ix.Corpus, swap.ID, swap.Old)
		} else {
			batch.Queue(replace, ix.Namespace, ix.Corpus, swap.ID, swap.Old, swap.New)
			envelopes = append(envelopes, swap.New)
		}
	}
	if err := s.write(ctx, s.pool, func(tx pgx.Tx) error {
		if err := s.requireKeys(ctx, tx, envelopes...); err != nil {
			return err
		}
		results := tx.SendBatch(ctx, &batch)
		for range swaps {
			done, _ := results.Exec() // Close reports the first error
			applied += int(done.RowsAffected())
		}
		return results.Close()
	}); err != nil {
		return 0, err
	}
	return applied, nil
}

// Drop implements store.Records.
func (s *Store) Drop(ctx context.Context, ix store.Index) error {
	if err := s.tracked.CheckUntracked(ix.Corpus); err != nil {
		return err
	}
	return s.drop(ctx, ix)
}

func (s *Store) drop(ctx context.Context, ix store.Index) error {
	return s.write(ctx, s.pool, func(tx pgx.Tx) error {
		// Records and log go in one snapshot, so a write that races with the drop stays whole.
		var batch pgx.Batch
		batch.Queue(`SELECT pg_advisory_xact_lock($1)`, s.indexLock(ix))
		batch.Queue(s.schema.SQL(`
			WITH manifest AS (DELETE FROM {schema}.index_manifests WHERE namespace = $1 AND corpus_name = $2),
			segments AS (DELETE FROM {schema}.index_segments WHERE namespace = $1 AND corpus = $2),
			log AS (DELETE FROM {schema}.changes WHERE namespace = $1 AND corpus = $2)
			DELETE FROM {schema}.records WHERE namespace = $1 AND corpus = $2`), ix.Namespace, ix.Corpus)
		return tx.SendBatch(ctx, &batch).Close()
	})
}

// List implements store.Records.
func (s *Store) List(ctx context.Context) (all []store.Index, err error) {
	if err := s.usable(ctx); err != nil {
		return nil, err
	}
	if err := s.read(ctx, s.pool, func() (err error) {
		// The recursion takes one step through the primary key for each index, whatever its size.
		all, err = pg.Collect(ctx, s.pool, pgx.RowToStructByPos[store.Index], s.schema.SQL(`
			WITH RECURSIVE own AS (
				(SELECT namespace, corpus FROM {schema}.records ORDER BY 1, 2 LIMIT 1)
				UNION ALL
				SELECT next.* FROM own, LATERAL (
					SELECT namespace, corpus FROM {schema}.records
					WHERE (namespace, corpus) > (own.namespace, own.corpus) ORDER BY 1, 2 LIMIT 1) next)
			SELECT * FROM own
			UNION SELECT namespace, corpus FROM {schema}.changes
			UNION SELECT namespace, corpus_name FROM {schema}.index_manifests`))
		return err
	}); err != nil {
		return nil, err
	}
	for _, corpus := range s.tracked.Corpora() {
		listed, err := s.listTracked(ctx, corpus)
		if err != nil {
			return nil, err
		}
		all = append(all, listed...)
	}
	slices.SortFunc(all, func(a, b store.Index) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Corpus, b.Corpus))
	})
	return slices.Compact(all), nil
}
