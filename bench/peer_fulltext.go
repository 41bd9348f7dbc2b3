package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/internal/test/testenv"
)

// newDatabase starts a Postgres server, which the end of the run stops, and returns the URL of an
// empty database. The data fits in its buffers, and a query gets one process, as Sealdex's gets one thread.
func (b *bench) newDatabase() (string, error) {
	if _, err := testenv.Find("initdb"); err != nil {
		return "", skipped("it needs Postgres")
	}
	server, err := pgtest.Launch("", "shared_buffers=512MB", "work_mem=64MB", "maintenance_work_mem=256MB",
		"random_page_cost=1.1", "jit=off", "max_parallel_workers_per_gather=0")
	if err != nil {
		return "", err
	}
	b.onClose(server.Stop)
	return server.CreateDatabase(b.ctx)
}

// fullText is Postgres full-text search over a stored, GIN-indexed tsvector.
type fullText struct {
	ctx  context.Context
	conn *pgx.Conn
}

func (b *bench) newFullText(database string, records []search.Record) (*fullText, error) {
	conn, err := pgx.Connect(b.ctx, database)
	if err != nil {
		return nil, err
	}
	b.onClose(func() error { return conn.Close(context.Background()) })
	if _, err := conn.Exec(b.ctx, `CREATE TABLE plain_messages (
		id text PRIMARY KEY, body text, words tsvector GENERATED ALWAYS AS (to_tsvector('english', body)) STORED)`); err != nil {
		return nil, err
	}
	rows := pgx.CopyFromSlice(len(records), func(i int) ([]any, error) { return []any{records[i].ID, records[i].Text}, nil })
	if _, err := conn.CopyFrom(b.ctx, pgx.Identifier{"plain_messages"}, []string{"id", "body"}, rows); err != nil {
		return nil, err
	}
	for _, sql := range []string{`CREATE INDEX ON plain_messages USING gin (words)`, `VACUUM ANALYZE plain_messages`} {
		if _, err := conn.Exec(b.ctx, sql); err != nil {
			return nil, err
		}
	}
	return &fullText{b.ctx, conn}, nil
}

// The ways to read the text $1 as a tsquery.
const (
	anyWord   = `replace(plainto_tsquery('english', $1)::text, '&', '|')::tsquery`
	webSearch = `websearch_to_tsquery('english', $1)`
)

// bestSQL selects columns of the best matches. The subquery makes the tsquery once, and not once a row.
func bestSQL(columns, function, reading string, limit int) string {
	return fmt.Sprintf(`SELECT %[1]s FROM plain_messages WHERE words @@ (SELECT %[3]s)
		ORDER BY %[2]s(words, (SELECT %[3]s)) DESC LIMIT %[4]d`, columns, function, reading, limit)
}

// rankTrial takes a mix from query text to the IDs of the best 200.
func (p *fullText) rankTrial(m mix, reading string) (*trial[[]string], error) {
	return fasterTrial(p, m, pgx.RowTo[string], func(function string) string { return bestSQL("id", function, reading, topK) })
}

// A message is what a whole search returns of a hit.
type message struct{ ID, Text string }

// searchTrial takes a mix from query text to the best messages.
func (p *fullText) searchTrial(m mix, reading string, limit int) (*trial[[]message], error) {
	scan := func(row pgx.CollectableRow) (found message, err error) {
		err = row.Scan(&found.ID, &found.Text)
		return found, err
	}
	return fasterTrial(p, m, scan, func(function string) string { return bestSQL("id, body", function, reading, limit) })
}

// fasterTrial uses the ranking function that is faster on the first tenth of the mix.
func fasterTrial[T any](p *fullText, m mix, scan pgx.RowToFunc[T], sqlWith func(function string) string) (*trial[[]T], error) {
	type option struct {
		run  func(string) ([]T, error)
		took timings
	}
	var options []option
	for _, function := range []string{"ts_rank", "ts_rank_cd"} {
		sql := sqlWith(function)
		run := func(text string) ([]T, error) {
			rows, _ := p.conn.Query(p.ctx, sql, text) // CollectRows returns its error
			return pgx.CollectRows(rows, scan)
		}
		sample := newTrial("sample", m.queries[:max(1, len(m.queries)/10)], run)
		if err := errors.Join(sample.pass(0), sample.pass(1)); err != nil {
			return nil, err
		}
		options = append(options, option{run, sample.timings()})
	}
	faster := slices.MinFunc(options, func(a, b option) int { return cmp.Compare(a.took.p50(), b.took.p50()) })
	return newTrial("postgres "+m.name, m.queries, faster.run), nil
}
