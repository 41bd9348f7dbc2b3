package tracked

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// These let a host's own query find the rows that a search has ranked.

// IDSQL returns the record ID of the row that an alias names.
func IDSQL(k catalog.Key, alias string) string { return idSQL(k, alias) }

// JoinID returns the record ID that has these parts, each as canonical text.
func JoinID(parts []string) string {
	if len(parts) == 1 {
		return parts[0]
	}
	escaped := make([]string, len(parts))
	for i, part := range parts {
		escaped[i] = escapePart.Replace(part)
	}
	return strings.Join(escaped, "/")
}

// MatchSQL returns the condition that a row has one of the IDs, in a form that an index serves. Its one
// parameter, the argument, goes between the two parts.
func MatchSQL(k catalog.Key, alias string, ids []string) (before, argument, after string) {
	rows := make([][]string, 0, len(ids))
	for _, id := range ids {
		parts := make([]string, len(k))
		if splitID(k, id, parts) {
			rows = append(rows, parts)
		}
	}
	text, _ := json.Marshal(rows) // strings always marshal
	operands, wanted := make([]string, len(k)), make([]string, len(k))
	for i, c := range k {
		operands[i], wanted[i] = c.SQL(alias), fmt.Sprintf("(sealdex_id ->> %d)::%s", i, keyTypeOf(c).cast)
		if c.Category == "E" || c.Base == "citext" {
			operands[i] = c.TextSQL(alias)
		}
	}
	before = fmt.Sprintf("(%s) IN (SELECT %s FROM pg_catalog.jsonb_array_elements(", strings.Join(operands, ", "), strings.Join(wanted, ", "))
	return before, string(text), "::text::jsonb) AS sealdex_id)"
}
