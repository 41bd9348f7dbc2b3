package convert

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/pg"
)

// OldSearch is what Postgres's full-text search finds among a sample of rows.
type OldSearch struct {
	// Keys are those of the sample that still have plaintext, and Matches those that each query finds.
	Keys    []string
	Matches map[string][]string
}

const sampleQueries = 40

// The words are picked by the server, from its own plaintext, so that none is sent to it.
const oldSearchSQL = `
WITH config AS (
	SELECT coalesce((SELECT min(oid) FROM pg_ts_config WHERE cfgname = trim(split_part($3::text, ',', 1)))::regconfig, 'simple') AS sealdex_config
), sample AS MATERIALIZED (
	SELECT %[1]s AS key, %[2]s AS words, %[3]s AS lexemes FROM %[4]s, config WHERE %[1]s = ANY ($1) AND %[5]s
), queries AS (
	SELECT unnest($2::text[]) AS query
	UNION (SELECT substring(words FROM '[[:alpha:]]{5,30}') FROM sample WHERE $2::text[] IS NULL ORDER BY sha256(key) LIMIT %[6]d)
)
SELECT NULL, array_agg(key) FROM sample
UNION ALL SELECT query, ARRAY(SELECT key FROM sample WHERE lexemes @@ parsed)
FROM queries, config, websearch_to_tsquery(sealdex_config, query) parsed WHERE numnode(parsed) > 0`

// OldSearch runs queries, or words drawn from the rows if there are none, over the rows with the
// given record keys. It uses the table's own tsvector column if it has one.
func (v *Converter) OldSearch(ctx context.Context, t *Target, language string, keys, queries []string) (old OldSearch, err error) {
	var present []string
	for _, name := range t.Spec.Index.Text {
		if t.Column(name) == nil {
			return old, nil
		}
		present = append(present, fmt.Sprintf("(%s IS NOT NULL OR %s IS NULL)", pg.Quote(name), pg.Quote(t.Spec.Seal[name].Into)))
	}
	table, err := t.Keyset()
	if err != nil || present == nil {
		return old, err
	}
	words := "concat_ws(' ', " + pg.Each(t.Spec.Index.Text, "%::text", ", ") + ")"
	lexemes := "to_tsvector(sealdex_config, left(" + words + ", 100000))" // a tsvector holds at most 1 MiB
	for _, c := range t.copies() {
		if c.Base == "tsvector" && !c.Array && (!c.Generated || overlaps(c.From, t.Spec.Index.Text)) {
			lexemes = pg.Quote(c.Name)
		}
	}
	sql := fmt.Sprintf(oldSearchSQL, table.Key.SQL(""), words, lexemes, t.SQL(), strings.Join(present, " AND "), sampleQueries)
	wanted := make([][]byte, len(keys))
	for i, key := range keys {
		wanted[i] = []byte(key)
	}
	err = v.read(ctx, func(tx pgx.Tx) error {
		old.Matches = map[string][]string{}
		var query *string
		var found [][]byte
		rows, _ := tx.Query(ctx, sql, wanted, append([]string(nil), queries...), cmp.Or(language, "english"))
		_, err := pgx.ForEachRow(rows, []any{&query, &found}, func() error {
			matches := make([]string, len(found))
			for i, key := range found {
				matches[i] = string(key)
			}
			if query == nil {
				old.Keys = matches
			} else {
				old.Matches[*query] = matches
			}
			return nil
		})
		return err
	})
	return old, err
}
