package guard

import "github.com/sealdex/sealdex/internal/pg/catalog"

// TextSQL spells a declared column or expression as a namespace is spelt, for the row of an alias.
func TextSQL(t *catalog.Table, alias, value string) string {
	return tenant{table: t}.text(alias, value)
}
