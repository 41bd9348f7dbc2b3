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
func (s *Store) ScanColumn(ctx context.Context, column store.Column, sample int, each func(store.SealedValue) error) error {
	if err := s.usable(ctx); err != nil {
		return err
	}
	// Closing a result reads the rest of it, unless its context has ended.
	reading, stop := context.WithCancel(ctx)
	defer stop()
	var refused error // the caller's own, which is not to be scrubbed
	err := pgx.BeginTxFunc(reading, s.pool, unhurried, func(tx pgx.Tx) error {
		return guard.Scan(reading, tx, s.schema, s.cfg.Declared, column, sample, func(value store.SealedValue) error {
			refused = each(value)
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
	err = s.inspect(ctx, unhurried, func(tx pgx.Tx) (err error) {
		if problems, err = s.tracked.Problems(ctx, tx); err != nil || len(s.cfg.Declared.Tables) == 0 {
			return err
		}
		if err := pg.CheckEncoding(ctx, tx); errors.Is(err, base.ErrInvalid) {
			problems = append(problems, err.Error())
		}
		if s.cfg.unguarded {
			return nil
		}
		unguarded, err := guard.Problems(ctx, tx, s.schema, s.cfg.Declared)
		problems = append(problems, unguarded...)
		return err
	})
	return problems, err
}

// CountTenantValues implements store.HostTables.
func (s *Store) CountTenantValues(ctx context.Context, tenant string) (counts []store.TenantValues, err error) {
	err = s.inspect(ctx, unhurried, func(tx pgx.Tx) (err error) {
		counts, err = guard.CountTenantValues(ctx, tx, s.schema, s.cfg.Declared, tenant)
		return err
	})
	return counts, err
}

// DropSegments implements store.HostTables.
func (s *Store) DropSegments(ctx context.Context, ix store.Index) error {
	if !s.tracked.Has(ix.Corpus) {
		return base.Errorf(base.ErrInvalid, "corpus %q tracks no table; drop its index with its records", ix.Corpus)
	}
	return s.drop(ctx, ix)
}

// CountUnindexed counts the rows of a declared table that have content and are in no index, though
// its declaration does not leave them out.
func (s *Store) CountUnindexed(ctx context.Context, table string) (rows int64, err error) {
	if index := s.cfg.Declared.Tables[table].Index; index != nil {
		err = s.inspect(ctx, unhurried, func(tx pgx.Tx) (err error) {
			rows, err = s.tracked.CountUnindexed(ctx, tx, index.Corpus)
			return err
		})
	}
	return rows, err
}

// ConversionSQL returns the statements that begin or end the conversion of a declared table, or ""
// when it is not tracked.
func (s *Store) ConversionSQL(ctx context.Context, table string, converting bool) (script string, err error) {
	if index := s.cfg.Declared.Tables[table].Index; index != nil {
		err = s.inspect(ctx, planning, func(tx pgx.Tx) (err error) {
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

// inspect runs work, which changes nothing, in a transaction.
func (s *Store) inspect(ctx context.Context, options pgx.TxOptions, work func(pgx.Tx) error) error {
	if err := s.usable(ctx); err != nil {
		return err
	}
	return s.read(ctx, s.pool, func() error { return pgx.BeginTxFunc(ctx, s.pool, options, work) })
}
