package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/tracked"
	"github.com/sealdex/sealdex/internal/store"
)

// A cursor's position is the snapshot in which the log was last read. What it had not seen is
// what the transactions running then, and those begun since, have written: so a late commit is
// never skipped, and dead rows kept by an old snapshot are never visited. Transaction IDs lose
// their meaning at a restart or a restore; the epoch then changes, and the whole log is read.

// head is what the freshness check finds.
type head struct {
	store.Head
	tracked.Installed
	outdated  bool // this store's declaration has been superseded
	booted    bool
	logged    bool   // there are entries that the position had not seen
	unsettled bool   // a tracked table has changes that are not in the log yet
	untracked string // a table that has lost its triggers
}

// unchanged reports whether a reader at the cursor has nothing to learn.
func (h head) unchanged(since store.Cursor) bool {
	return h.Head == since.Head && since.Position != "" && !h.logged && !h.unsettled && h.untracked == ""
}

// followed fails if an index could be missing changes that nothing has recorded.
func (h head) followed() error {
	if h.untracked == "" {
		return nil
	}
	return base.Errorf(base.ErrInvalid, "%w: %s lacks its triggers, as after it is copied, renamed or given a child; run sealdex upgrade", store.ErrUntracked, h.untracked)
}

// readHead runs the freshness check. With no position it does not look at the log.
func (s *Store) readHead(ctx context.Context, q pg.Querier, ix store.Index, position string) (h head, err error) {
	var manifest pgtype.UUID
	var hidden string
	// The server plans one record faster than a row of columns.
	if err := q.QueryRow(ctx, s.headSQL, ix.Namespace, ix.Corpus, pgtype.Text{String: position, Valid: position != ""}).Scan(pgtype.CompositeFields{
		&manifest, &h.Generation, &h.Epoch, &h.booted, &h.Declaration, &h.Superseded, &h.Conversion, &h.Placed, &h.logged,
		&h.unsettled, &h.untracked, &hidden,
	}); err != nil {
		return h, restoring(err)
	}
	if hidden != "" {
		return h, s.tracked.Forget(ix.Corpus, pg.ErrHidden(hidden))
	}
	h.Manifest = manifest.Bytes
	h.outdated, err = s.tracked.Compare(ix.Corpus, h.Installed)
	if h.outdated {
		// No stored manifest has this generation, so the replica searches a copy of its own.
		h.Generation += " superseded"
	}
	return h, err
}

// Changes implements store.Indexes.
func (s *Store) Changes(ctx context.Context, ix store.Index, since store.Cursor) (changes store.Changes, err error) {
	if err := s.usable(ctx); err != nil {
		return changes, err
	}
	err = s.read(ctx, s.pool, func() error {
		var h head
		if err := s.quickly(ctx, func(q pg.Querier) (err error) {
			h, err = s.readHead(ctx, q, ix, since.Position)
			return err
		}); err != nil {
			return err
		}
		if err := h.followed(); err != nil {
			return err
		}
		if h.unchanged(since) {
			changes = store.Changes{Cursor: since}
			return nil
		}
		if h.unsettled {
			if err := s.tracked.Settle(ctx, s.pool, ix.Corpus); err != nil {
				return err
			}
		}
		if !h.booted {
			if err := s.boot(ctx); err != nil {
				return err
			}
		}
		return pgx.BeginTxFunc(ctx, s.pool, snapshot, func(tx pgx.Tx) (err error) {
			changes, err = s.readLog(ctx, tx, ix, since)
			return err
		})
	})
	return changes, err
}

// settle brings a tracked corpus's log up to date, if it needs that.
func (s *Store) settle(ctx context.Context, corpus string) error {
	h, err := s.readHead(ctx, s.pool, store.Index{Corpus: corpus}, "")
	if err != nil || !h.unsettled || h.untracked != "" {
		return err
	}
	return s.tracked.Settle(ctx, s.pool, corpus)
}

// boot fills the table that a crash empties, unless the database or the role only reads. Logical
// replication leaves that table empty too, so this is also the first sight of a subscriber.
func (s *Store) boot(ctx context.Context) error {
	err := s.write(ctx, s.pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, s.schema.SQL(`SELECT {schema}.advance_sequences(); INSERT INTO {schema}.boot DEFAULT VALUES ON CONFLICT DO NOTHING`))
		return err
	})
	if pg.RefusedAs(err, "25006") || pg.RefusedAs(err, "42501") {
		return nil
	}
	return err
}

const (
	wholeLogSQL = `SELECT seq, id FROM {schema}.changes WHERE namespace = $1 AND corpus = $2 ORDER BY seq`
	// The upper bound leaves out what a restore has brought from a cluster with later IDs.
	newLogSQL = `
		SELECT seq, id FROM {schema}.changes WHERE namespace = $1 AND corpus = $2
			AND xid >= pg_snapshot_xmax($3::text::pg_snapshot) AND xid < pg_snapshot_xmax(pg_current_snapshot())
		UNION ALL
		SELECT late.* FROM pg_snapshot_xip($3::text::pg_snapshot) running, LATERAL (
			SELECT seq, id FROM {schema}.changes WHERE namespace = $1 AND corpus = $2 AND xid = running OFFSET 0) late
		ORDER BY seq`
)

// readLog reads head, manifest, log and logged rows in the transaction's one snapshot.
func (s *Store) readLog(ctx context.Context, tx pgx.Tx, ix store.Index, since store.Cursor) (c store.Changes, err error) {
	h, err := s.readHead(ctx, tx, ix, "")
	if err != nil {
		return c, err
	}
	c.Cursor.Head, c.Reset = h.Head, h.Head != since.Head || since.Position == ""

	var batch pgx.Batch
	// The log's statistics are nearly always wrong, since it keeps filling and emptying.
	batch.Queue(`SELECT pg_current_snapshot()::text, set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)`).
		QueryRow(func(row pgx.Row) error { return row.Scan(&c.Cursor.Position, nil, nil) })
	entries := func(rows pgx.Rows) (err error) {
		c.Entries, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (e store.Entry, err error) {
			err = row.Scan(&e.Seq, &e.ID)
			return e, err
		})
		return err
	}
	if c.Reset {
		batch.Queue(s.schema.SQL(`SELECT (SELECT envelope FROM {schema}.index_manifests WHERE namespace = $1 AND corpus_name = $2)`),
			ix.Namespace, ix.Corpus).QueryRow(func(row pgx.Row) error { return row.Scan(&c.Manifest) })
		batch.Queue(s.schema.SQL(wholeLogSQL), ix.Namespace, ix.Corpus).Query(entries)
	} else {
		batch.Queue(s.schema.SQL(newLogSQL), ix.Namespace, ix.Corpus, since.Position).Query(entries)
	}
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return c, err
	}

	var r reader = s.own
	if s.tracked.Has(ix.Corpus) {
		r, err = s.tracked.Reader(ctx, tx, ix.Corpus, h.Installed)
	}
	if err != nil || len(c.Entries) == 0 {
		return c, err
	}
	ids := make([]string, len(c.Entries))
	for i, e := range c.Entries {
		ids[i] = e.ID
	}
	ids = pg.Distinct(ids)
	if len(ids) > maxLoggedRows {
		c.Overflow = true
		return c, nil
	}
	c.Rows, c.Overflow, err = r.Get(ctx, tx, ix, ids, true)
	if c.Overflow {
		c.Rows = nil
	}
	return c, s.tracked.Forget(ix.Corpus, err)
}

// maxLoggedRows is the most rows that come with a reading of the log.
const maxLoggedRows = 4096
