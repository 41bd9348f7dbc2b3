package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
)

const (
	diskFull      = "53100"
	tempFileLimit = "53400"
	// fullFor is how long a write that found no room counts against health. The probe cannot see a
	// provider's quota, nor a tablespace that is full on its own.
	fullFor = 30 * time.Second
)

// A write to a page that exists succeeds on a full disk, so the probe makes the server spill some
// 200 kB to a temporary file. That takes no rights, and leaves nothing in the WAL or in any table.
const healthSQL = `BEGIN; SET LOCAL work_mem = '64kB'; SELECT {schema}.on_primary() FROM (SELECT count(*) FROM {schema}.descriptor) readable`

// Health implements store.Maintenance.
func (s *Store) Health(ctx context.Context) error {
	if err := s.usable(ctx); err != nil {
		return err
	}
	var readOnly bool
	err := s.read(ctx, s.pool, func() error {
		err := pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{BeginQuery: s.schema.SQL(healthSQL)}, func(tx pgx.Tx) error {
			if err := tx.QueryRow(ctx, `SELECT current_setting('transaction_read_only')::boolean`).Scan(&readOnly); err != nil {
				return err
			}
			_, err := tx.Exec(ctx, `SELECT count(*) FROM unnest(array_fill(repeat('x', 1000), ARRAY[200]))`)
			return err
		})
		if pg.RefusedAs(err, tempFileLimit) {
			return nil
		}
		return restoring(err)
	})
	switch {
	case err != nil:
		return err
	case readOnly:
		s.pool.Reset()
		s.keyPool.Reset()
		return base.Errorf(base.ErrUnavailable, "the database takes no writes, since default_transaction_read_only is on; turn it off, or see whether the provider did so for want of space")
	case time.Since(time.Unix(0, s.fullAt.Load())) < fullFor:
		return base.Errorf(base.ErrUnavailable, "a write has just found the database out of space; free some, or raise its quota")
	}
	return nil
}
