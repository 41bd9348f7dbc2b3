package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
)

// CheckTracking describes whatever keeps a tracked table's changes from reaching its indexes.
func (s *Store) CheckTracking(ctx context.Context) (problems []string, err error) {
	if err := s.usable(ctx); err != nil {
		return nil, err
	}
	var present map[string]installed
	if err := s.read(ctx, s.pool, func() (err error) {
		present, err = s.installedCorpora(ctx, s.pool)
		return err
	}); err != nil {
		return nil, err
	}
	for _, corpus := range slices.Sorted(maps.Keys(present)) {
		if s.tracked[corpus] == nil {
			problems = append(problems, fmt.Sprintf("corpus %q is tracked and not declared; declare its table, or run sealdex upgrade", corpus))
		}
	}
	for _, corpus := range slices.Sorted(maps.Keys(s.tracked)) {
		var found []string
		err := s.read(ctx, s.pool, func() error {
			return pgx.BeginTxFunc(ctx, s.pool, unhurried, func(tx pgx.Tx) error {
				l, err := resolve(ctx, tx, s.tracked[corpus])
				if err != nil || l.awaitsExpand() && !present[corpus].declaration.Valid {
					return err
				}
				if _, err := s.converting(l.tracking, present[corpus].conversion); err != nil {
					return err
				}
				found, err = triggers{l, s.schema}.problems(ctx, tx, present[corpus])
				return err
			})
		})
		if errors.Is(err, base.ErrInvalid) || errors.Is(err, base.ErrCorrupt) {
			found = []string{err.Error()}
		} else if err != nil {
			return nil, err
		}
		problems = append(problems, found...)
	}
	return problems, nil
}

func (s *Store) installedCorpora(ctx context.Context, q pg.Querier) (map[string]installed, error) {
	var corpus string
	var in installed
	present := map[string]installed{}
	rows, _ := q.Query(ctx, s.schema.SQL(`SELECT corpus, declaration, superseded, conversion FROM {schema}.tracked`))
	_, err := pgx.ForEachRow(rows, []any{&corpus, &in.declaration, &in.superseded, &in.conversion}, func() error {
		present[corpus] = in
		return nil
	})
	return present, err
}

// problems compares the database with what install makes.
func (t triggers) problems(ctx context.Context, tx pgx.Tx, in installed) ([]string, error) {
	if in.declaration.String != t.declaration {
		return []string{fmt.Sprintf("table %s is not tracked as declared; run sealdex upgrade", t.name)}, nil
	}
	wanted := []string{t.named("write"), t.named("update"), t.named("truncate")}
	if in.conversion != nil && len(t.plaintext()) > 0 {
		wanted = append(wanted, t.named("plaintext"))
	}
	problems, err := pg.Collect(ctx, tx, pgx.RowTo[string], `
		SELECT format('table %s: trigger %s is %s; run sealdex upgrade, and sealdex reindex if rows have changed',
			member.oid::regclass, wanted, CASE WHEN tgenabled IS NULL THEN 'missing' ELSE 'not always enabled' END)
		FROM (`+treeSQL("$1")+`) member CROSS JOIN unnest($2::text[]) wanted
		LEFT JOIN pg_trigger ON tgrelid = member.oid AND tgname = wanted
		WHERE tgenabled IS DISTINCT FROM 'A' AND relkind <> 'f' ORDER BY 1`, t.OID, wanted)
	if err != nil {
		return nil, err
	}
	var current, unplaced bool
	if err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_proc WHERE oid = to_regprocedure($1) AND prosecdef AND prosrc = $2)`,
		t.schema.Object(t.named("log"))+"()", "\n"+t.rowFunction()+"\n").Scan(&current); err != nil {
		return nil, err
	}
	if !current {
		problems = append(problems, fmt.Sprintf("table %s: its trigger function is not the one declared; run sealdex upgrade", t.name))
	}
	if t.placed() {
		err = tx.QueryRow(ctx, "SELECT EXISTS ("+t.unplacedSQL()+")").Scan(&unplaced)
	}
	if unplaced {
		problems = append(problems, fmt.Sprintf("table %s has rows that were written with its triggers off; run sealdex upgrade and sealdex reindex", t.name))
	}
	return problems, err
}
