package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sealdex/sealdex/internal/base"
)

// postgresRankers are both ranking functions, with no regard to length and with each way of
// dividing by it.
var postgresRankers = []string{
	"ts_rank(lexemes, query, 0)", "ts_rank(lexemes, query, 1)", "ts_rank(lexemes, query, 2)",
	"ts_rank(lexemes, query, 8)", "ts_rank(lexemes, query, 16)",
	"ts_rank_cd(lexemes, query, 0)", "ts_rank_cd(lexemes, query, 1)", "ts_rank_cd(lexemes, query, 2)",
}

// Postgres's own parsers require every word, which finds almost nothing for a question. Asking for
// any of the lexemes is fairer to it.
const anyLexeme = `replace(plainto_tsquery($1::text::regconfig, $2)::text, ' & ', ' | ')::tsquery`

// Postgres runs a set through Postgres full-text search, and returns a result for each of its
// rankers, the best nDCG first. The text goes to a temporary table, in a transaction that is rolled back.
func Postgres(ctx context.Context, url string, set *Set, o Options) ([]Result, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil { // its message could hold a password
		return nil, base.Errorf(base.ErrInvalid, "the database URL does not parse; write it as postgres://USER@HOST/DATABASE")
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // no session state, for a pooler
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, base.Errorf(base.ErrUnavailable, "%w; check the database URL", err)
	}
	defer conn.Close(context.WithoutCancel(ctx))

	results, err := runPostgres(ctx, conn, set, o)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok { // its message could quote a document
		return nil, fmt.Errorf("the database refused the set with SQLSTATE %s; see its log, and check that the role may make temporary tables", refusal.Code)
	}
	slices.SortStableFunc(results, func(a, b Result) int { return cmp.Compare(b.NDCG, a.NDCG) })
	return results, err
}

func runPostgres(ctx context.Context, conn *pgx.Conn, set *Set, o Options) ([]Result, error) {
	tx, err := conn.Begin(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback(ctx) }() // closing the connection does as much

	// Postgres takes one language, and has no stemmer for Polish.
	language, _, _ := strings.Cut(o.Language, ",")
	if language == "none" || language == "polish" {
		language = "simple"
	}
	if err := loadPostgres(ctx, tx, set, language, o.Authors); err != nil {
		return nil, err
	}
	results := make([]Result, len(postgresRankers))
	for i, ranker := range postgresRankers {
		results[i] = Result{Engine: "postgres", Ranker: strings.Replace(ranker, "lexemes, query, ", "normalisation ", 1), K: o.K}
	}
	for _, q := range set.Queries {
		matches, err := matchPostgres(ctx, tx, q, language)
		if err != nil {
			return nil, err
		}
		for i := range results {
			results[i].add(q, best(set, matches, i, o.depth()))
		}
		o.Searched()
	}
	return results, nil
}

func loadPostgres(ctx context.Context, tx pgx.Tx, set *Set, language string, authors bool) error {
	conversations, bodies := make([]string, len(set.Documents)), make([]string, len(set.Documents))
	for i, d := range set.Documents {
		body := d.Title + "\n" + d.Text
		if authors {
			body = d.Speaker + "\n" + body
		}
		conversations[i], bodies[i] = d.Conversation, withoutNUL(body)
	}
	if _, err := tx.Exec(ctx, `CREATE TEMPORARY TABLE sealdex_eval (line int, conversation text, lexemes tsvector)`); err != nil {
		return err
	}
	for first := 0; first < len(bodies); first += putBatch {
		end := min(first+putBatch, len(bodies))
		_, err := tx.Exec(ctx, `
			INSERT INTO sealdex_eval
			SELECT $1::int + n - 1, conversation, to_tsvector($2::text::regconfig, body)
			FROM unnest($3::text[], $4::text[]) WITH ORDINALITY AS d (conversation, body, n)`,
			first, language, conversations[first:end], bodies[first:end])
		if err != nil {
			return err
		}
	}
	_, err := tx.Exec(ctx, `CREATE INDEX ON sealdex_eval USING gin (lexemes); ANALYZE sealdex_eval`)
	return err
}

func withoutNUL(text string) string { return strings.ReplaceAll(text, "\x00", " ") }

// postgresMatch is a document, by its place in the set, and its score from each ranker.
type postgresMatch struct {
	Line   int
	Scores []float32
}

func matchPostgres(ctx context.Context, tx pgx.Tx, q Query, language string) ([]postgresMatch, error) {
	rows, err := tx.Query(ctx, `
		WITH parsed (query) AS MATERIALIZED (SELECT `+anyLexeme+`)
		SELECT line, ARRAY[`+strings.Join(postgresRankers, ", ")+`]
		FROM parsed, sealdex_eval
		WHERE lexemes @@ query AND ($3 = '' OR conversation = $3)`,
		language, withoutNUL(q.Text), q.Conversation)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[postgresMatch])
}

// best breaks ties as Sealdex does, for the later document.
func best(set *Set, matches []postgresMatch, ranker, depth int) []string {
	slices.SortFunc(matches, func(a, b postgresMatch) int {
		return cmp.Or(cmp.Compare(b.Scores[ranker], a.Scores[ranker]), b.Line-a.Line)
	})
	ids := make([]string, min(depth, len(matches)))
	for i := range ids {
		ids[i] = set.Documents[matches[i].Line].ID
	}
	return ids
}
