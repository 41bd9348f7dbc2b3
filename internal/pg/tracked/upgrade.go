package tracked

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
)

// UpgradeSQL returns the statements that make the tracked tables as declared: for all of them, or
// for those that need it. The engine's tables may be missing unless migrated is set.
func (s *Set) UpgradeSQL(ctx context.Context, tx pgx.Tx, migrated, all bool) (script string, err error) {
	present := map[string]Installed{}
	if migrated {
		if present, err = s.installed(ctx, tx); err != nil {
			return "", err
		}
	}
	for _, corpus := range slices.Sorted(maps.Keys(present)) {
		if s.declared[corpus] == nil {
			script += "\n-- A corpus that is no longer tracked\n" + UninstallSQL(s.home, corpus)
		}
	}
	for _, corpus := range s.Corpora() {
		l, err := resolve(ctx, tx, s.declared[corpus])
		if err != nil {
			return "", err
		}
		if l.awaitsExpand() {
			continue
		}
		in := present[corpus]
		if migrated && !in.Declaration.Valid {
			if err := s.checkUnused(ctx, tx, corpus); err != nil {
				return "", err
			}
		}
		if !all {
			if problems, err := l.problems(ctx, tx, in); err != nil {
				return "", err
			} else if len(problems) == 0 {
				continue
			}
		}
		script += "\n-- A tracked table\n" + l.install()
		if in.Conversion != nil && len(l.plaintext()) > 0 {
			script += l.watchPlaintext()
		}
	}
	return script, nil
}

// checkUnused refuses to hide records that Put has stored behind a tracked table.
func (s *Set) checkUnused(ctx context.Context, tx pgx.Tx, corpus string) error {
	var used bool
	err := tx.QueryRow(ctx, s.home.SQL(`SELECT EXISTS (SELECT FROM {schema}.records WHERE corpus = $1)`), corpus).Scan(&used)
	if used {
		return base.Errorf(base.ErrInvalid, "corpus %q already holds records of its own; track the table under another name, or drop them", corpus)
	}
	return err
}
