package engine_test

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

// The cases in testdata were written for this project, each after a public report against another
// product, which its source names.
func readCases[Case any](t *testing.T, path string) (cases []Case) {
	file := must(os.Open(path))(t)
	defer file.Close()
	for lines := json.NewDecoder(file); lines.More(); {
		var c Case
		check(t, lines.Decode(&c))
		cases = append(cases, c)
	}
	if len(cases) == 0 {
		t.Fatalf("%s has no cases", path)
	}
	return cases
}

// holding returns an index of texts, oldest first, whose IDs are their places.
func holding(t *testing.T, ix *engine.Index, texts ...string) *engine.Index {
	records := make([]search.Record, len(texts))
	for i, text := range texts {
		records[i] = search.Record{ID: strconv.Itoa(i), Text: text, Time: day(1 + i)}
	}
	check(t, ix.Put(t.Context(), records...))
	return ix
}

func TestReportedSearches(t *testing.T) {
	cases := readCases[struct {
		Kind, Format, Query string
		Language            json.RawMessage // a name, or a list of them
		Docs, Flags         []string
		Expect, Reject      []int
		First               *int
	}](t, "testdata/search-cases.jsonl")
	cfg := enginetest.Embedded(t)
	cfg.Schema.Corpora = map[string]schema.Corpus{}
	for n, c := range cases {
		language := strings.NewReplacer(`"`, "", "[", "", "]", "").Replace(string(c.Language))
		cfg.Schema.Corpora["case"+strconv.Itoa(n)] = schema.Corpus{Language: language, Format: c.Format}
	}
	eng := enginetest.Create(t, cfg)

	for n, c := range cases {
		t.Run(c.Kind, func(t *testing.T) {
			q := search.Query{Text: c.Query, AllWords: slices.Contains(c.Flags, "--all-words"), Typos: slices.Contains(c.Flags, "--typos"), Snippet: 80}
			var found []int
			for _, hit := range must(holding(t, eng.Index("a", "case"+strconv.Itoa(n)), c.Docs...).Search(t.Context(), q))(t).Hits {
				found = append(found, must(strconv.Atoi(hit.ID))(t))
				if len(hit.Matches) == 0 {
					t.Errorf("%s shows no match in %q", c.Query, hit.Text)
				}
			}
			isFound := func(doc int) bool { return slices.Contains(found, doc) }
			if slices.ContainsFunc(c.Expect, func(doc int) bool { return !isFound(doc) }) || slices.ContainsFunc(c.Reject, isFound) ||
				c.First != nil && slices.Index(found, *c.First) != 0 {
				t.Errorf("%s finds %v of %q; want %v, not %v, and first %d", c.Query, found, c.Docs, c.Expect, c.Reject, *cmp.Or(c.First, new(-1)))
			}
		})
	}
}

func TestReportedAnalyses(t *testing.T) {
	eng := enginetest.Create(t, enginetest.Embedded(t))
	for n, c := range readCases[struct {
		Doc, Query, Why string
		Match           bool
	}](t, "testdata/analysis-cases.jsonl") {
		if found := hitIDs(t, holding(t, eng.Index(strconv.Itoa(n), "notes"), c.Doc), words(c.Query)); (len(found) > 0) != c.Match {
			t.Errorf("%q finds %q is %v. %s", c.Query, c.Doc, !c.Match, c.Why)
		}
	}
}
