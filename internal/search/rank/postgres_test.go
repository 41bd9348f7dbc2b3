package rank

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

var sentences = []string{
	"The invoice is due next Friday, so please pay it before the weekend.",
	"Friday is the next day on which the office opens.",
	"I sent a draft of the invoice to the customer yesterday.",
	"Draft invoices are kept for thirty days.",
	"The customer paid the invoice and asked for a receipt.",
	"Our customers are paying late again.",
	"The printer on the second floor is out of paper.",
	"Paper for the printer arrives next week.",
	"She was running to the station when the train left.",
	"The train runs late on Fridays.",
	"A late train is better than no train.",
	"He left the office early to meet a customer at the station.",
	"The meeting was moved from Monday to Friday.",
	"Next Monday the head of sales meets the head of support.",
	"Sales support needs a new printer.",
	"Please send the receipt. Friday would be fine.",
	"The state of the art in printing is changing quickly.",
	"State art collections open on Monday.",
	"We pay for paper by the box, and for ink by the bottle.",
	"Nothing happened.",
}

// Postgres joins bare words by "and", so the comparison is under AllWords.
func TestQueryFormsMatchAsInPostgres(t *testing.T) {
	pool := pgtest.Pool(t, pgtest.Database(t))
	records := messages(sentences...)
	_, err := pool.Exec(t.Context(), `CREATE TABLE messages (id text, words tsvector)`)
	must(t, err)
	_, err = pool.Exec(t.Context(),
		`INSERT INTO messages SELECT id, to_tsvector('english', body) FROM unnest($1::text[], $2::text[]) AS m(id, body)`,
		recordIDs(records), sentences)
	must(t, err)

	queries := []string{
		`"next friday"`, `"friday next"`, `"draft invoice"`, `"draft of the invoice"`, `"running late"`, `"head of sales"`,
		`"state of the art"`, `"state art"`, `"receipt friday"`, `"late train" or "train late"`, `"printer`,
		`invoice or printer`, `invoice OR printer or train`, `draft invoice or late train`, `"next friday" or "next monday"`,
		`invoice -draft`, `invoice -draft -receipt`, `-invoice`, `friday -"next friday"`, `printer or -friday`,
		`customer -invoice or paper -printer`, `the invoice`, `invoice or`, `or invoice`, `"sales support" -head`,
	}
	d := dice{rand.New(rand.NewPCG(5, 5))}
	for range 300 {
		queries = append(queries, d.englishQuery())
	}

	ix, matched := newIndex(t, plain, records...), 0
	for _, text := range queries {
		rows, err := pool.Query(t.Context(),
			`SELECT id FROM messages WHERE words @@ websearch_to_tsquery('english', $1) ORDER BY id`, text)
		must(t, err)
		want, err := pgx.CollectRows(rows, pgx.RowTo[string])
		must(t, err)
		matched += min(1, len(want))
		got := slices.Sorted(slices.Values(hitIDs(ix.search(t, search.Query{Text: text, AllWords: true}).Hits)))
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, and Postgres %v", text, got, want)
		}
	}
	if matched < len(queries)/2 {
		t.Fatalf("only %d of %d queries match anything", matched, len(queries))
	}
}

// englishQuery has stop words only inside its phrases: alone, Postgres drops them and Sealdex does not.
func (d dice) englishQuery() string {
	words := strings.Fields("invoice friday next draft customers pay printer paper train late monday sales office receipt")
	operand := func() string {
		if d.oneIn(2) {
			return pick(d, words...)
		}
		sentence := strings.Fields(strings.ToLower(strings.NewReplacer(".", "", ",", "").Replace(pick(d, sentences...))))
		var ends []int
		for i, word := range sentence {
			if slices.ContainsFunc(words, func(w string) bool { return strings.HasPrefix(word, w) }) {
				ends = append(ends, i)
			}
		}
		if len(ends) < 2 {
			return fmt.Sprintf(`"%s %s"`, pick(d, words...), pick(d, words...))
		}
		first := d.IntN(len(ends) - 1)
		return `"` + strings.Join(sentence[ends[first]:ends[first+1]+1], " ") + `"`
	}
	query := operand()
	for range d.IntN(4) {
		query += pick(d, " ", " or ", " or ", " -", " or -") + operand()
	}
	return query
}
