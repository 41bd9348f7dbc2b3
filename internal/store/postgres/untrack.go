package postgres

import (
	"slices"
	"strings"
)

// UntrackSQL returns the statements that stop tracking a declared table and remove its indexes, or
// "" when it is not tracked. After them nothing depends on its envelope columns.
func (s *Store) UntrackSQL(table string) string {
	if index := s.cfg.Declared.Tables[table].Index; index != nil {
		return uninstall(s.schema, index.Corpus)
	}
	return ""
}

// Owns reports whether a table of that name in the engine's schema is the engine's. A host may
// keep its own tables in the same schema.
func Owns(table string) bool {
	return table == "migrations" || slices.ContainsFunc(migrations, func(sql string) bool {
		return strings.Contains(sql, " TABLE {schema}."+table+" (")
	})
}
