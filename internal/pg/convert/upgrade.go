package convert

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// UpgradeSQL returns the statements that give today's triggers to each conversion that stored
// format 1 left half done. It reads only the catalogue, and so needs no KEK.
func UpgradeSQL(ctx context.Context, tx pgx.Tx, declared schema.Schema, home pg.Schema) (string, error) {
	var script strings.Builder
	for _, name := range slices.Sorted(maps.Keys(declared.Tables)) {
		found, err := catalog.Read(ctx, tx, catalog.Named(name))
		if err != nil {
			return "", err
		}
		for _, table := range found {
			sql, err := New(table, name, declared, home).upgradeSQL()
			if err != nil {
				return "", err
			}
			for _, statement := range sql {
				script.WriteString(statement + ";\n")
			}
		}
	}
	return script.String(), nil
}

func (t *Target) upgradeSQL() ([]string, error) {
	at := slices.IndexFunc(t.Triggers, func(g catalog.Trigger) bool {
		return g.Name == actTrigger && !strings.HasPrefix(g.Function, functionPrefix)
	})
	if at < 0 {
		return nil, nil
	}
	var declared []string
	for _, c := range t.within(Expanded, Scrubbed) {
		declared = append(append(declared, c.Name), c.Into()...)
	}
	for _, g := range t.Triggers {
		if strings.HasPrefix(g.Name, notePrefix) && !overlaps(g.Uses, declared) {
			return nil, base.Errorf(base.ErrInvalid, "column %s of %s is being converted, and is not declared so; upgrade with the declaration that the conversion uses",
				strings.Join(g.Uses, ", "), t)
		}
	}
	// The ledger cannot be trusted without the KEK. The old rules show the one thing that is needed of it.
	t.Record.Reverting = !strings.Contains(t.Triggers[at].Source, tokenAlone)
	return append(t.dropLeftoverCheck(), t.triggerSQL()...), nil
}
