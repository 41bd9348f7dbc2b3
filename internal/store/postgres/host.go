package postgres

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/pg/guard"
	"github.com/sealdex/sealdex/internal/pg/tracked"
	"github.com/sealdex/sealdex/internal/store"
)

// The store lends its connections to the packages under internal/pg, which know the host's tables.

// Columns implements store.HostTables.
func (s *Store) Columns() (columns []store.Column) {
	for _, table := range slices.Sorted(maps.Keys(s.cfg.Declared.Tables)) {
		for name, sealed := range s.cfg.Declared.Tables[table].Seal {
			columns = append(columns, store.Column{Table: table, Name: name, Purpose: sealed.Purpose})
		}
	}
	return columns
}

// ScanColumn implements store.HostTables.
func (s *Store) ScanColumn(ctx context.Context, table, column string, sample int, each func(recordKey string, envelope []byte) error) error {
	if err := s.usable(ctx); err != nil {
		return err
	}
	// Closing a result reads the rest of it, unless its context has ended.
	reading, stop := context.WithCancel(ctx)
	defer stop()
	var refused error // the caller's own, which is not to be scrubbed
	err := pgx.BeginTxFunc(reading, s.pool, unhurried, func(tx pgx.Tx) error {
		return guard.Scan(reading, tx, table, s.cfg.Declared.Tables[table], column, sample, func(key string, envelope []byte) error {
			refused = each(key, envelope)
			if refused != nil {
				stop()
			}
			return refused
		})
	})
	return cmp.Or(refused, s.failure(ctx, err))
}

// CheckTracking implements store.HostTables.
func (s *Store) CheckTracking(ctx context.Context) (problems []string, err error) {
	err = s.inspect(ctx, func(tx pgx.Tx) (err error) {
		problems, err = s.tracked.Problems(ctx, tx)
		return err
	})
	return problems, err
}

// ConversionSQL returns the statements that begin or end the conversion of a declared table, or ""
// when it is not tracked.
func (s *Store) ConversionSQL(ctx context.Context, table string, converting bool) (script string, err error) {
	if index := s.cfg.Declared.Tables[table].Index; index != nil {
		err = s.inspect(ctx, func(tx pgx.Tx) (err error) {
			script, err = s.tracked.ConversionSQL(ctx, tx, index.Corpus, converting)
			return err
		})
	}
	return script, err
}

// UntrackSQL returns the statements that stop tracking a declared table and remove its indexes, or
// "" when it is not tracked. After them nothing depends on its envelope columns.
func (s *Store) UntrackSQL(table string) string {
	if index := s.cfg.Declared.Tables[table].Index; index != nil {
		return tracked.UninstallSQL(s.schema, index.Corpus)
	}
	return ""
}

// inspect runs work, which may read whole tables, in one snapshot.
func (s *Store) inspect(ctx context.Context, work func(pgx.Tx) error) error {
	if err := s.usable(ctx); err != nil {
		return err
	}
	return s.read(ctx, s.pool, func() error { return pgx.BeginTxFunc(ctx, s.pool, unhurried, work) })
}
