package query

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestOperatorsAgreeWithPostgres(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	content := strings.Fields("invoice invoices Friday pay paying paid draft drafts meeting meet garden")
	stops := strings.Fields("the of was")
	pick := func(from []string) string { return from[r.IntN(len(from))] }

	docs := make([]string, 60)
	for i := range docs {
		for range 1 + r.IntN(8) {
			docs[i] += pick(content) + pick([]string{" ", " ", " ", ", ", ". ", " " + pick(stops) + " "})
		}
	}
	// Stop words stay out of phrases and minuses, where Postgres ignores them and Sealdex does not.
	operand := func() string {
		text := pick(content)
		if r.IntN(3) == 0 {
			text = fmt.Sprintf(`"%s %s"`, text, pick(content))
		}
		return pick([]string{"", "", "", "-"}) + text
	}

	pool, tk := pgtest.Pool(t, pgtest.Database(t)), tokenizer(t, "")
	outcomes := map[bool]int{}
	for range 200 {
		query := pick(content) + pick([]string{" ", " or "}) + operand()
		for range r.IntN(3) {
			query += pick([]string{" ", " or ", " OR ", " " + pick(stops) + " "}) + operand()
		}
		var want []bool
		err := pool.QueryRow(t.Context(), `
			SELECT array_agg(to_tsvector('english', doc) @@ websearch_to_tsquery('english', $2) ORDER BY n)
			FROM unnest($1::text[]) WITH ORDINALITY AS d (doc, n)`, docs, query).Scan(&want)
		if err != nil {
			t.Fatal(err)
		}
		for i, doc := range docs {
			outcomes[want[i]]++
			if finds(tk, doc, query, Options{AllWords: true}) != want[i] {
				t.Fatalf("%s in %q: Postgres says %v", query, doc, want[i])
			}
		}
	}
	if outcomes[true] < 2000 || outcomes[false] < 2000 {
		t.Errorf("the sample is too one-sided to show much: %v", outcomes)
	}
}
