package tracked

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

// Problems describes whatever keeps a tracked table's changes from reaching its indexes.
func (s *Set) Problems(ctx context.Context, tx pgx.Tx) (problems []string, err error) {
	present, err := s.installed(ctx, tx)
	if err != nil {
		return nil, err
	}
	for _, corpus := range slices.Sorted(maps.Keys(present)) {
		if !s.Has(corpus) {
			problems = append(problems, fmt.Sprintf("corpus %q is tracked and not declared; declare its table, or run sealdex upgrade", corpus))
		}
	}
	for _, corpus := range s.Corpora() {
		var found []string
		// The savepoint lets the other tables be checked after one whose declaration is refused.
		err := pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
			l, err := resolve(ctx, tx, s.declared[corpus])
			if err != nil || l.awaitsExpand() && !present[corpus].Declaration.Valid {
				return err
			}
			if err := s.checkMarker(l.declaration, present[corpus].Conversion); err != nil {
				return err
			}
			found, err = l.problems(ctx, tx, present[corpus])
			return err
		})
		if safe := pg.Failure(err); errors.Is(safe, base.ErrInvalid) || errors.Is(safe, base.ErrCorrupt) {
			found = []string{safe.Error()}
		} else if err != nil {
			return nil, err
		}
		problems = append(problems, found...)
	}
	return problems, nil
}

// problems compares the database with what install makes.
func (l *layout) problems(ctx context.Context, tx pgx.Tx, in Installed) ([]string, error) {
	if in.Declaration.String != l.digest {
		return []string{fmt.Sprintf("table %s is not tracked as declared; run sealdex upgrade", l.name)}, nil
	}
	wanted := []string{l.named("write"), l.named("update"), l.named("truncate")}
	if in.Conversion != nil && len(l.plaintext()) > 0 {
		wanted = append(wanted, l.named("plaintext"))
	}
	problems, err := pg.Collect(ctx, tx, pgx.RowTo[string], `
		SELECT format('table %s: trigger %s is %s; run sealdex upgrade, and sealdex reindex if rows have changed',
			member.oid::regclass, wanted, CASE WHEN tgenabled IS NULL THEN 'missing' ELSE 'not always enabled' END)
		FROM (`+treeSQL("$1")+`) member CROSS JOIN unnest($2::text[]) wanted
		LEFT JOIN pg_trigger ON tgrelid = member.oid AND tgname = wanted
		WHERE tgenabled IS DISTINCT FROM 'A' AND relkind <> 'f' ORDER BY 1`, l.OID, wanted)
	if err != nil {
		return nil, err
	}
	var current, unplaced bool
	if err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_proc WHERE oid = to_regprocedure($1) AND prosecdef AND prosrc = $2)`,
		l.home.Object(l.named("log"))+"()", "\n"+l.rowFunction()+"\n").Scan(&current); err != nil {
		return nil, err
	}
	if !current {
		problems = append(problems, fmt.Sprintf("table %s: its trigger function is not the one declared; run sealdex upgrade", l.name))
	}
	if l.placed() {
		err = tx.QueryRow(ctx, "SELECT EXISTS ("+l.unplacedSQL()+")").Scan(&unplaced)
	}
	if unplaced {
		problems = append(problems, fmt.Sprintf("table %s has rows that were written with its triggers off; run sealdex upgrade and sealdex reindex", l.name))
	}
	return problems, err
}
