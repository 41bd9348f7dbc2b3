package postgres

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"reflect"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/store"
)

// KeyState implements store.Keys.
func (s *Store) KeyState(ctx context.Context) (state store.KeyState, err error) {
	err = s.read(ctx, s.keyPool, func() error {
		return pgx.BeginTxFunc(ctx, s.keyPool, snapshot, func(tx pgx.Tx) (err error) {
			state, err = s.readKeys(ctx, tx, "")
			return err
		})
	})
	return state, restoring(err)
}

func (s *Store) readKeys(ctx context.Context, tx pgx.Tx, lock string) (state store.KeyState, err error) {
	var history []byte
	d := &state.Descriptor
	err = tx.QueryRow(ctx, s.schema.SQL(`
		SELECT instance, format, kek_id, kek_check, oldest_release, destroyed, history FROM {schema}.descriptor `)+lock,
	).Scan(&d.Instance, &d.Format, &d.KEK, &d.Check, &d.OldestRelease, &d.Destroyed, &history)
	described := !errors.Is(err, pgx.ErrNoRows)
	if err != nil && described {
		return state, err
	}
	if d.Format > store.Format {
		return state, base.Errorf(base.ErrNewerFormat, "the instance has format %d and this release reads %d; upgrade Sealdex", d.Format, store.Format)
	}
	state.Keys, err = pg.Collect(ctx, tx, scanKey, s.schema.SQL(`
		SELECT id, purpose_class, wrapped_key, kek_id, created_at, retire_after, seal_count, status
		FROM {schema}.content_keys ORDER BY created_at, id `)+lock)
	switch {
	case err != nil:
		return state, err
	case !described && len(state.Keys) > 0:
		return state, base.Errorf(base.ErrRecoveryRequired, "schema %q has data keys and no descriptor; restore it from a backup", s.cfg.Schema)
	case !described:
		return state, s.errNoInstance()
	case json.Unmarshal(history, &d.History) != nil:
		return state, base.Errorf(base.ErrCorrupt, "the descriptor's history is malformed; restore it from a backup")
	}
	return state, nil
}

func scanKey(row pgx.CollectableRow) (k store.Key, err error) {
	err = row.Scan(&k.ID, &k.Class, &k.Wrapped, &k.KEK, &k.CreatedAt, &k.RetireAfter, &k.SealCount, &k.Status)
	k.CreatedAt, k.RetireAfter = k.CreatedAt.UTC(), k.RetireAfter.UTC()
	return k, err
}

// UpdateKeys implements store.Keys. Locking the descriptor excludes other updates.
func (s *Store) UpdateKeys(ctx context.Context, change func(*store.KeyState) error) error {
	var refused error // the caller's own, which is not to be scrubbed
	err := s.write(ctx, s.keyPool, func(tx pgx.Tx) error {
		state, err := s.readKeys(ctx, tx, "FOR UPDATE")
		if err != nil {
			return err
		}
		before := make(map[uuid.UUID]store.Key, len(state.Keys))
		for _, k := range state.Keys {
			k.Wrapped = bytes.Clone(k.Wrapped)
			before[k.ID] = k
		}
		refused = change(&state)
		if refused != nil {
			return refused
		}
		return s.writeKeys(ctx, tx, state, before)
	})
	if refused != nil {
		return refused
	}
	return restoring(err)
}

// writeKeys stores the descriptor, and how the keys differ from before, which it empties.
func (s *Store) writeKeys(ctx context.Context, tx pgx.Tx, state store.KeyState, before map[uuid.UUID]store.Key) error {
	d := state.Descriptor
	history, err := json.Marshal(d.History)
	if err != nil {
		return err
	}
	var batch pgx.Batch
	batch.Queue(s.schema.SQL(`
		INSERT INTO {schema}.descriptor VALUES (true, $1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (only_row) DO UPDATE SET
			instance = $1, format = $2, kek_id = $3, kek_check = $4, oldest_release = $5, destroyed = $6, history = $7`),
		d.Instance, d.Format, d.KEK, d.Check, d.OldestRelease, d.Destroyed, history)
	for _, k := range state.Keys {
		if !reflect.DeepEqual(before[k.ID], k) {
			batch.Queue(s.schema.SQL(`
				INSERT INTO {schema}.content_keys VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
				ON CONFLICT (id) DO UPDATE SET
					purpose_class = $2, wrapped_key = $3, kek_id = $4, created_at = $5, retire_after = $6, seal_count = $7, status = $8`),
				k.ID, k.Class, k.Wrapped, k.KEK, k.CreatedAt, k.RetireAfter, k.SealCount, k.Status)
		}
		delete(before, k.ID)
	}
	for id := range before {
		batch.Queue(s.schema.SQL(`DELETE FROM {schema}.content_keys WHERE id = $1`), id)
	}
	return tx.SendBatch(ctx, &batch).Close()
}

var errSchemaMissing = base.Errorf(base.ErrUnavailable, "part of the engine's schema is missing; if a restore is running, try again after it")

// restoring explains an error from a schema that was whole when the store was opened.
func restoring(err error) error {
	// Undefined table, function or schema; or ON CONFLICT before the primary key is back.
	if pg.RefusedAs(err, "42P01") || pg.RefusedAs(err, "42883") || pg.RefusedAs(err, "3F000") || pg.RefusedAs(err, "42P10") {
		return errSchemaMissing
	}
	return err
}
