package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/store"
)

// Events commit out of the order of their numbers, so a reader that pages by number could pass
// one for good. Appenders therefore share a lock, which a reader takes for itself for a moment.

// AppendEvent implements store.Audit.
func (s *Store) AppendEvent(ctx context.Context, e store.Event) (err error) {
	// A read's event has a transaction to itself, since the lack of its key must refuse no other.
	if e.Trail == store.KeyTrail {
		_, err = s.keyEvents.Do(ctx, e)
	} else {
		_, err = s.appendEvents(ctx, []store.Event{e})
	}
	return err
}

// appendEvents stores events of one trail, all or none.
func (s *Store) appendEvents(ctx context.Context, events []store.Event) ([]struct{}, error) {
	err := s.insertEvents(ctx, events)
	// On a former subscriber that has yet to be searched, the sequence is behind the table.
	if pg.RefusedAs(err, "23505") && s.boot(ctx) == nil {
		err = s.insertEvents(ctx, events)
	}
	return make([]struct{}, len(events)), err
}

func (s *Store) insertEvents(ctx context.Context, events []store.Event) error {
	return s.write(ctx, s.pool, func(tx pgx.Tx) error {
		var batch pgx.Batch
		var envelopes [][]byte
		batch.Queue(`SELECT pg_advisory_xact_lock_shared($1)`, s.schema.Lock(string(events[0].Trail)))
		insert := s.schema.SQL(`
			INSERT INTO {schema}.events (trail, at, action, actor, token_id, route, namespace, corpus, purpose, ids, query, kek_id, tenant, sealed)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)`)
		for _, e := range events {
			envelopes = append(envelopes, e.Sealed)
			batch.Queue(insert, e.Trail, e.Time, e.Action, e.Actor, e.Token, e.Route, e.Namespace, e.Corpus, e.Purpose, e.IDs, e.Query, e.KEK, e.Tenant, e.Sealed)
		}
		if err := s.requireKeys(ctx, tx, envelopes...); err != nil {
			return err
		}
		return tx.SendBatch(ctx, &batch).Close()
	})
}

// Events implements store.Audit.
func (s *Store) Events(ctx context.Context, trail store.Trail, since time.Time, after int64, limit int) (events []store.Event, err error) {
	var settled int64
	if err := s.write(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, s.schema.Lock(string(trail))); err != nil {
			return err
		}
		return tx.QueryRow(ctx, s.schema.SQL(`SELECT coalesce(max(seq), 0) FROM {schema}.events WHERE trail = $1`), trail).Scan(&settled)
	}); err != nil {
		return nil, err
	}
	err = s.read(ctx, s.pool, func() (err error) {
		events, err = pg.Collect(ctx, s.pool, scanEvent, s.schema.SQL(`
			SELECT trail, seq, at, action, actor, token_id, route, namespace, corpus, purpose, ids, query, kek_id, tenant, sealed
			FROM {schema}.events WHERE trail = $1 AND seq > $2 AND seq <= $3 AND at >= $4 ORDER BY seq LIMIT $5`),
			trail, after, settled, since, limit)
		return err
	})
	return events, err
}

// ResealEvents implements store.Audit.
func (s *Store) ResealEvents(ctx context.Context, events []store.Event) error {
	if len(events) == 0 {
		return nil
	}
	return s.write(ctx, s.pool, func(tx pgx.Tx) error {
		var batch pgx.Batch
		var envelopes [][]byte
		for _, e := range events {
			envelopes = append(envelopes, e.Sealed)
			batch.Queue(s.schema.SQL(`UPDATE {schema}.events SET ids = $3, query = $4, tenant = $5, sealed = $6 WHERE trail = $1 AND seq = $2`),
				e.Trail, e.Seq, e.IDs, e.Query, e.Tenant, e.Sealed)
		}
		if err := s.requireKeys(ctx, tx, envelopes...); err != nil {
			return err
		}
		return tx.SendBatch(ctx, &batch).Close()
	})
}

// PruneEvents implements store.Audit.
func (s *Store) PruneEvents(ctx context.Context, trail store.Trail, before time.Time, limit int) (int, error) {
	var pruned int64
	err := s.write(ctx, s.pool, func(tx pgx.Tx) error {
		done, err := tx.Exec(ctx, s.schema.SQL(`
			DELETE FROM {schema}.events WHERE trail = $1 AND at < $2
				AND seq <= (SELECT max(seq) FROM (SELECT seq FROM {schema}.events WHERE trail = $1 ORDER BY seq LIMIT $3) AS first)`),
			trail, before, limit)
		pruned = done.RowsAffected()
		return err
	})
	if err != nil {
		return 0, err
	}
	return int(pruned), nil
}

func scanEvent(row pgx.CollectableRow) (e store.Event, err error) {
	err = row.Scan(&e.Trail, &e.Seq, &e.Time, &e.Action, &e.Actor, &e.Token, &e.Route,
		&e.Namespace, &e.Corpus, &e.Purpose, &e.IDs, &e.Query, &e.KEK, &e.Tenant, &e.Sealed)
	e.Time = e.Time.UTC()
	return e, err
}
