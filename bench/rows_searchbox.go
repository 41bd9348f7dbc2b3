package main

import (
	"context"
	"fmt"
	"maps"
	"math/rand"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

func init() {
	register(35, "searchbox", "newest first, totals, counts by tag and substrings beside Postgres, and typos", searchBoxRows)
}

const (
	pageOfHits       = 20
	substringLetters = 4
	// shortestMisspelt is the fewest letters in a word that is given a typo.
	shortestMisspelt = 6
)

// A searchBox is the same messages in Sealdex and in a plain table with every index that could help.
type searchBox struct {
	*bench
	ix   *engine.Index
	conn *pgx.Conn
}

func searchBoxRows(b *bench) error {
	w := b.synthetic()
	database, err := b.newDatabase()
	if err != nil {
		return err
	}
	in, err := w.sealdex()
	if err != nil {
		return err
	}
	s := searchBox{bench: b, ix: in.messages()}
	s.conn, err = b.newIndexedTable(database, w.records)
	if err != nil {
		return err
	}
	for _, m := range w.mixes() {
		if err := s.countingRows(m); err != nil {
			return err
		}
	}
	words := longWords(w.distinctive, w.common)
	if err := s.substringRows(words); err != nil {
		return err
	}
	b.note("For newest first, totals, counts and substrings, Sealdex is embedded and opens no record. Postgres answers over loopback from " +
		"GIN indexes of lexemes and trigrams and an index of times, and plans each query for its own words. The answers must be equal.")
	return s.typoRows(words)
}

func (b *bench) newIndexedTable(database string, records []search.Record) (*pgx.Conn, error) {
	conn, err := pgx.Connect(b.ctx, database)
	if err != nil {
		return nil, err
	}
	b.onClose(func() error { return conn.Close(context.Background()) })
	if _, err := conn.Exec(b.ctx, `SET plan_cache_mode = force_custom_plan; CREATE EXTENSION pg_trgm;
		CREATE TABLE box (id text, conversation text, created_at timestamptz, body text,
			words tsvector GENERATED ALWAYS AS (to_tsvector('english', body)) STORED)`); err != nil {
		return nil, err
	}
	rows := pgx.CopyFromSlice(len(records), func(i int) ([]any, error) {
		r := records[i]
		return []any{r.ID, r.Tags.Get(conversationTag), r.Time, r.Text}, nil
	})
	if _, err := conn.CopyFrom(b.ctx, pgx.Identifier{"box"}, []string{"id", "conversation", "created_at", "body"}, rows); err != nil {
		return nil, err
	}
	for _, sql := range []string{
		`CREATE INDEX ON box USING gin (words)`, `CREATE INDEX ON box USING gin (body gin_trgm_ops)`,
		`CREATE INDEX ON box (created_at)`, `VACUUM ANALYZE box`, `CHECKPOINT`,
	} {
		if _, err := conn.Exec(b.ctx, sql); err != nil {
			return nil, err
		}
	}
	return conn, nil
}

// A contest is one kind of query, as Sealdex and as Postgres answer it.
type contest[Answer any] struct {
	work, against string
	target        target
	ours, theirs  func(text string) (Answer, error)
	equal         func(a, b Answer) bool
}

func (c contest[Answer]) run(b *bench, queries []string) error {
	ours, theirs := newTrial(c.work, queries, c.ours), newTrial("postgres "+c.work, queries, c.theirs)
	if err := alternate(ours, theirs); err != nil {
		return err
	}
	for i, text := range queries {
		if !c.equal(ours.answers[i], theirs.answers[i]) {
			return fmt.Errorf("%s: Postgres has another answer to %q", c.work, text)
		}
	}
	b.add(percentiles(c.work, c.against, ours.timings(), theirs.timings(), c.target, target{}, false)...)
	return nil
}

func (s searchBox) countingRows(m mix) error {
	const against, matches = "Postgres full-text search", `FROM box WHERE words @@ to_tsquery('english', replace($1, ' ', '|'))`
	newest := contest[[]string]{
		"Newest first, " + m.name, against, fasterBy(20), s.newest,
		s.column(fmt.Sprintf(`SELECT id %s ORDER BY created_at DESC LIMIT %d`, matches, pageOfHits)), slices.Equal[[]string],
	}
	if err := newest.run(s.bench, m.queries); err != nil {
		return err
	}
	total := contest[int]{"Total of matches, " + m.name, against, fasterBy(20), s.total, s.number(`SELECT count(*) ` + matches), sameNumber}
	if err := total.run(s.bench, m.queries); err != nil {
		return err
	}
	return contest[[]search.TagCount]{
		"Counts by tag, " + m.name, against, fasterBy(20),
		func(text string) ([]search.TagCount, error) {
			counts, err := s.ix.CountMatches(s.ctx, search.Query{Text: text, Facets: []string{conversationTag}})
			return counts.Facets[conversationTag], err
		},
		func(text string) ([]search.TagCount, error) {
			rows, _ := s.conn.Query(s.ctx, `SELECT conversation, count(*) `+matches+` GROUP BY 1 ORDER BY 2 DESC`, text) // CollectRows returns its error
			return pgx.CollectRows(rows, pgx.RowToStructByPos[search.TagCount])
		},
		func(a, b []search.TagCount) bool { return maps.Equal(byValue(a), byValue(b)) },
	}.run(s.bench, m.queries)
}

func sameNumber(a, b int) bool { return a == b }

func byValue(counts []search.TagCount) map[string]int {
	all := map[string]int{}
	for _, c := range counts {
		all[c.Value] = c.Count
	}
	return all
}

func (s searchBox) newest(text string) ([]string, error) {
	ranking, err := s.ix.Rank(s.ctx, search.Query{Text: text, Sort: search.Newest, Limit: pageOfHits})
	ids := make([]string, len(ranking.Hits))
	for i, hit := range ranking.Hits {
		ids[i] = hit.ID
	}
	return ids, err
}

func (s searchBox) total(text string) (int, error) {
	counts, err := s.ix.CountMatches(s.ctx, search.Query{Text: text})
	return counts.Total, err
}

func (s searchBox) column(sql string) func(string) ([]string, error) {
	return func(text string) ([]string, error) {
		rows, _ := s.conn.Query(s.ctx, sql, text) // CollectRows returns its error
		return pgx.CollectRows(rows, pgx.RowTo[string])
	}
}

func (s searchBox) number(sql string) func(string) (int, error) {
	return func(text string) (n int, err error) {
		err = s.conn.QueryRow(s.ctx, sql, text).Scan(&n)
		return n, err
	}
}

// longWords returns a word of each query that has one long enough to misspell.
func longWords(mixes ...mix) (words []string) {
	for _, m := range mixes {
		for _, query := range m.queries {
			all := strings.Fields(query)
			if i := slices.IndexFunc(all, func(word string) bool { return len(word) >= shortestMisspelt }); i >= 0 {
				words = append(words, all[i])
			}
		}
	}
	return words[:min(len(words), queriesInMix)]
}

// substringRows has both engines find every match. Sealdex ranks them too, which LIKE cannot.
func (s searchBox) substringRows(words []string) error {
	random := rand.New(rand.NewSource(corpusSeed))
	pieces := make([]string, len(words))
	for i, word := range words {
		pieces[i] = word[random.Intn(len(word)-substringLetters+1):][:substringLetters]
	}
	return contest[int]{
		"A substring of four letters", "Postgres pg_trgm", fasterBy(5),
		func(piece string) (int, error) {
			ranking, err := s.ix.Rank(s.ctx, search.Query{Text: "*" + piece + "*", Limit: pageOfHits, Total: true})
			return ranking.Total, err
		},
		s.number(`SELECT count(*) FROM box WHERE body LIKE '%' || $1 || '%'`), sameNumber,
	}.run(s.bench, pieces)
}

// typoRows changes one letter of each word to a q, which no synthetic word has.
func (s searchBox) typoRows(words []string) error {
	random := rand.New(rand.NewSource(corpusSeed))
	misspelt := make([]string, len(words))
	for i, word := range words {
		at := 1 + random.Intn(len(word)-1)
		misspelt[i] = word[:at] + "q" + word[at+1:]
	}
	rank := func(typos bool) func(string) (search.Ranking, error) {
		return func(text string) (search.Ranking, error) {
			return s.ix.Rank(s.ctx, search.Query{Text: text, Typos: typos, Limit: topK})
		}
	}
	wrong, right := newTrial("typo", misspelt, rank(true)), newTrial("no typo", words, rank(false))
	if err := alternate(wrong, right); err != nil {
		return err
	}
	for i, ranking := range wrong.answers {
		// Other words may be as near, so the check is that no message with the right one is missed.
		want, err := s.total(words[i])
		if err != nil {
			return err
		}
		found, err := s.ix.CountMatches(s.ctx, search.Query{Text: "+" + misspelt[i] + " +" + words[i], Typos: true})
		if err != nil {
			return err
		}
		if len(ranking.Corrections) == 0 || found.Total < want {
			return fmt.Errorf("%q finds %d of the %d messages that have %q", misspelt[i], found.Total, want, words[i])
		}
	}
	s.add(percentiles("A word with one typo", "itself, spelt rightly", wrong.timings(), right.timings(), within(10), target{}, false)...)
	return nil
}
