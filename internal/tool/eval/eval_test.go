package eval

import (
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/internal/base"
)

func TestMeasures(t *testing.T) {
	q := Query{Grades: map[string]float64{"a": 3, "b": 1, "c": 2}}
	r := Result{K: 2}
	r.add(q, []string{"b", "x", "a"})
	r.add(q, nil)
	r.add(q, strings.Fields("1 2 3 4 5 6 7 8 9 10 a"))
	// (1 + 3/2) / (3 + 2/log2(3) + 1/2) for the first query, and nothing for the others.
	if math.Abs(r.NDCG-0.525005/3) > 1e-6 || math.Abs(r.Recall-1.0/9) > 1e-12 || r.Queries != 3 {
		t.Errorf("got %+v", r)
	}
}

func writeSet(t *testing.T, changed map[string]string) string {
	files := map[string]string{
		"corpus.jsonl":  "\ufeff" + `{"_id": "d1", "title": "Tides", "text": "the moon"}` + "\r\n\r\n" + `{"_id": "d2", "text": "secret"}`,
		"queries.jsonl": `{"_id": "q1", "text": "tide"}` + "\n" + `{"_id": "unjudged", "text": "sun"}`,
		"qrels.tsv":     "query-id\tcorpus-id\tscore\r\nq1\td1\t2\r\nq1\td2\t0\r\n",
	}
	maps.Copy(files, changed)
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestLoad(t *testing.T) {
	for _, changed := range []map[string]string{nil, {"qrels.tsv": "q1\td1\t2"}} {
		set, err := Load(writeSet(t, changed))
		if err != nil {
			t.Fatal(err)
		}
		if len(set.Documents) != 2 || set.Documents[0].Title != "Tides" || set.Documents[0].Text != "the moon" ||
			len(set.Queries) != 1 || !maps.Equal(set.Queries[0].Grades, map[string]float64{"d1": 2}) {
			t.Errorf("got %+v", set)
		}
	}
}

func TestLoadNamesTheBadLine(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"corpus.jsonl", `{"_id": "d1"}` + "\n" + `{"_id": "d2", "time": "secret"}`, "corpus.jsonl, line 2"},
		{"corpus.jsonl", `{"_id": "d1"}` + "\n\n" + `{"_id": "d1"}`, "corpus.jsonl, line 3"},
		{"queries.jsonl", `{"text": "secret"}`, "queries.jsonl, line 1"},
		{"qrels.tsv", "q1 0 d1 1", "qrels.tsv, line 1"},
		{"qrels.tsv", "q1\td1\t1\nq1\td2\tsecret", "qrels.tsv, line 2"},
		{"qrels.tsv", "q1\tabsent\t1", "IDs agree"},
	} {
		_, err := Load(writeSet(t, map[string]string{c.file: c.text}))
		if !errors.Is(err, base.ErrInvalid) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gave %v; want %q and none of the text", c.text, err, c.want)
		}
	}
}
