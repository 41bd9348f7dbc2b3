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
	"github.com/sealdex/sealdex/internal/store"
)

// Problems describes whatever keeps a tracked table's rows or changes from reaching its indexes.
func (s *Set) Problems(ctx context.Context, tx pgx.Tx) (problems []string, err error) {
	present, err := s.installed(ctx, tx, store.Format)
	if err != nil {
		return nil, err
	}
	for _, corpus := range slices.Sorted(maps.Keys(present)) {
		if !s.Has(corpus) {
			problems = append(problems, fmt.Sprintf("corpus %q is tracked and not declared; declare its table, or run sealdex upgrade --untrack %[1]q", corpus))
		}
	}
	for _, corpus := range s.Corpora() {
		var found []string
		// The savepoint lets the other tables be checked after one whose declaration is refused.
		err := pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) (err error) {
			found, err = s.problemsOf(ctx, tx, s.declared[corpus], present[corpus])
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

func (s *Set) problemsOf(ctx context.Context, tx pgx.Tx, d *declaration, in Installed) ([]string, error) {
	l, err := resolve(ctx, tx, d, in)
	if err != nil || l.awaitsExpand() && !in.Declaration.Valid {
		return nil, err
	}
	if err := s.checkMarker(d, in.Conversion); err != nil {
		return nil, err
	}
	if in.Conversion == nil && !l.awaitsExpand() {
		if unmarked, err := l.needsMarker(ctx, tx); err != nil {
			return nil, err
		} else if unmarked {
			return []string{fmt.Sprintf("table %s has or takes plaintext that searches do not find; run sealdex migrate expand", l.name)}, nil
		}
	}
	problems, err := l.problems(ctx, tx, in)
	if err != nil {
		return nil, err
	}
	rows, err := l.countUnindexed(ctx, tx)
	if rows > 0 {
		problems = append(problems, fmt.Sprintf("table %s has rows that are in no index, since their namespace or ID is NULL, empty or too long: %d; "+
			"give them one, as with coalesce in the declaration, or declare that they are left out with the index's where", l.name, rows))
	}
	return problems, err
}

// problems compares the database with what installSQL makes.
func (l *layout) problems(ctx context.Context, tx pgx.Tx, in Installed) (problems []string, err error) {
	var tables, prefixes []string
	var current, unplaced bool
	needed := l.functionName("settle")
	if l.holdsTenant() {
		needed = l.functionName("2_tenant") // which an upgrade from before there were tenants did not make
	}
	if in.Declaration.String == l.digest {
		err = tx.QueryRow(ctx, l.home.SQL(`
			SELECT tables, triggers, to_regprocedure($4) IS NOT NULL AND EXISTS (SELECT FROM pg_proc WHERE oid = to_regprocedure($2) AND prosecdef AND prosrc = $3)
			FROM {schema}.tracked_tables WHERE corpus = $1`),
			l.index.Corpus, l.functionName("log"), "\n"+l.rowFunction()+"\n", needed).Scan(&tables, &prefixes, &current)
	}
	if err != nil || tables == nil {
		return []string{fmt.Sprintf("table %s is not tracked as declared; run sealdex upgrade", l.name)}, err
	}
	for i, table := range tables {
		wanted := []string{prefixes[i] + "write", prefixes[i] + "update", prefixes[i] + "truncate"}
		if i == 0 && in.Conversion != nil && len(l.plaintext()) > 0 {
			wanted = append(wanted, l.named("plaintext"))
		}
		missing, err := pg.MissingTriggers(ctx, tx, table, wanted)
		if err != nil {
			return nil, err
		}
		problems = append(problems, missing...)
	}
	if !current {
		problems = append(problems, fmt.Sprintf("table %s: its trigger function is not the one declared; run sealdex upgrade", l.name))
	}
	if l.placed {
		err = tx.QueryRow(ctx, "SELECT "+l.unplacedSQL()).Scan(&unplaced)
	}
	if unplaced {
		problems = append(problems, fmt.Sprintf("table %s has rows that were written with its triggers off; run sealdex upgrade", l.name))
	}
	return problems, err
}

// CountUnindexed counts the rows of a declared corpus's table that have content and meet its where,
// and that no search can find, for want of a namespace or an ID.
func (s *Set) CountUnindexed(ctx context.Context, tx pgx.Tx, corpus string) (int64, error) {
	l, err := resolve(ctx, tx, s.declared[corpus], Installed{})
	if err != nil {
		return 0, err
	}
	return l.countUnindexed(ctx, tx)
}

func (l *layout) countUnindexed(ctx context.Context, tx pgx.Tx) (rows int64, err error) {
	if err := l.home.CheckVisible(ctx, tx, l.SQL()); err != nil {
		return 0, err
	}
	content := slices.DeleteFunc(slices.Concat(l.sealed(), l.envelopes()), func(column string) bool { return !l.Has(column) })
	err = tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*) FROM %s WHERE %s AND (%s) AND (%s AND %s <> '') IS NOT TRUE",
		l.SQL(), l.live, pg.Each(content, "% IS NOT NULL", " OR "), nameable(l.namespace), idSQL(l.id, ""))).Scan(&rows)
	return rows, err
}
