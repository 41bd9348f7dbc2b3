package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// Duplicates describes the record keys that several rows share, or returns "". It reads the table
// only if no index rules them out. No trigger refuses one, since it could not see a concurrent insert,
// and would search every partition for each row.
func Duplicates(ctx context.Context, q pg.Querier, t *catalog.Table, columns []string) (string, error) {
	if len(columns) == 0 || t.Identifies(columns) || slices.ContainsFunc(columns, func(name string) bool { return !t.Has(name) || !t.Column(name).HasText() }) {
		return "", nil // a key that cannot be one is reported elsewhere
	}
	key, err := t.Key(columns)
	if err != nil {
		return "", err
	}
	var shared int64
	err = q.QueryRow(ctx, fmt.Sprintf("SELECT count(*) FROM (SELECT FROM %s WHERE %s IS NOT NULL GROUP BY %[2]s HAVING count(*) > 1) shared", t.SQL(), key.SQL(""))).Scan(&shared)
	if err != nil || shared == 0 {
		return "", err
	}
	return fmt.Sprintf("record keys that several rows share: %d; list them with SELECT %s FROM %s GROUP BY %[2]s HAVING count(*) > 1, "+
		"and give each row a key of its own, sealing its values again if it has envelopes", shared, strings.Join(columns, ", "), t), nil
}
