package tracked

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
)

// Upgrade says what UpgradeSQL is to do.
type Upgrade struct {
	// Migration is the last that the engine's tables have had, or 0 if there are none.
	Migration int
	// All has the statements for every table, and not only for those that need them.
	All bool
	// Untrack names the corpora that are no longer to be tracked.
	Untrack []string
}

// UpgradeSQL returns the statements that make the tracked tables as declared. It creates a view and
// takes it away again, so tx must not be read-only.
func (s *Set) UpgradeSQL(ctx context.Context, tx pgx.Tx, u Upgrade) (script string, err error) {
	present, err := s.installed(ctx, tx, u.Migration)
	if err != nil {
		return "", err
	}
	if script, err = s.untrackSQL(present, u.Untrack); err != nil {
		return "", err
	}
	for _, corpus := range s.Corpora() {
		in := present[corpus]
		l, err := resolve(ctx, tx, s.declared[corpus], in)
		if err != nil {
			return "", err
		}
		if due, err := l.due(ctx, tx, in, u); err != nil {
			return "", err
		} else if !due {
			continue
		}
		install, err := l.installSQL(ctx, tx)
		if err != nil {
			return "", err
		}
		script += "\n-- A tracked table\n" + install
		if in.Conversion != nil && len(l.plaintext()) > 0 {
			script += l.watchPlaintext()
		}
	}
	return script, nil
}

// untrackSQL acts only on a name, since a corpus may be missing merely because the configuration is old.
func (s *Set) untrackSQL(present map[string]Installed, untrack []string) (script string, err error) {
	for _, corpus := range slices.Sorted(maps.Keys(present)) {
		if !s.Has(corpus) && !slices.Contains(untrack, corpus) {
			return "", base.Errorf(base.ErrInvalid, "the database tracks a table as corpus %q and the configuration does not; "+
				"use the configuration that declares it, or stop tracking it with sealdex upgrade --untrack %[1]q", corpus)
		}
	}
	for _, corpus := range untrack {
		switch {
		case s.Has(corpus):
			return "", base.Errorf(base.ErrInvalid, "corpus %q is still declared; remove its table's index block first", corpus)
		case present[corpus].Conversion != nil:
			return "", base.Errorf(base.ErrInUse, "the table of corpus %q is being converted; declare it again, and enforce or revert the conversion first", corpus)
		}
		// Any other name may be a corpus of the engine's own, whose indexes are to stay.
		if present[corpus].Declaration.Valid {
			script += "\n-- A corpus that is no longer tracked\n" + UninstallSQL(s.home, corpus)
		}
	}
	return script, nil
}

// due reports whether an upgrade should install the table's triggers. One whose rows may be in
// plaintext waits for expand, which alone can make the marker that lets them be found.
func (l *layout) due(ctx context.Context, tx pgx.Tx, in Installed, u Upgrade) (bool, error) {
	if l.awaitsExpand() {
		return false, nil
	}
	if in.Declaration.Valid && !u.All {
		problems, err := l.problems(ctx, tx, in)
		return len(problems) > 0, err
	}
	if in.Declaration.Valid {
		return true, nil
	}
	if u.Migration > 0 {
		if err := l.checkUnused(ctx, tx); err != nil {
			return false, err
		}
	}
	unmarked, err := l.needsMarker(ctx, tx)
	return !unmarked, err
}

// checkUnused refuses to hide records that Put has stored behind a tracked table.
func (l *layout) checkUnused(ctx context.Context, tx pgx.Tx) error {
	var used bool
	err := tx.QueryRow(ctx, l.home.SQL(`SELECT EXISTS (SELECT FROM {schema}.records WHERE corpus = $1)`), l.index.Corpus).Scan(&used)
	if used {
		return base.Errorf(base.ErrInvalid, "corpus %q already holds records of its own; track the table under another name, or drop them", l.index.Corpus)
	}
	return err
}
