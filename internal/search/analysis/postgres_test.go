package analysis

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// changedStems has words on both sides of each rule that Snowball has changed.
var changedStems = map[string]string{
	"english":  "added adding ebbed erring egged offing adds inned upped hopped running",
	"french":   "aiguës héroïsme laïcité mosaïques canoë naïve maïs arrivées",
	"german":   "krueger muenchen quelle bauern feuer aktuelle lehrerin lehrerinnen erin regeln rasselns köln system betriebssystem systeme",
	"romanian": "naționaliștii naţionaliştii lucrați cunoștințelor copiilor",
	"russian":  "ёлка жёлтый приёмный книги",
	"swedish":  "nervöst religiöst löst höst kvinnorösten",
	"tamil":    "உறுதிப்படுத்தப்படுகின்றது மரங்கள்",
}

// SEALDEX_VOCABULARIES may name a folder of LANGUAGE/voc.txt, such as Debian's snowball-data has in
// /usr/share/snowball/data. All of their words are then compared too.
func TestStemsAgreeWithPostgres(t *testing.T) {
	url := pgtest.Database(t)
	pool := pgtest.Pool(t, url)
	var version int
	if err := pool.QueryRow(t.Context(), `SELECT current_setting('server_version_num')::int / 10000`).Scan(&version); err != nil {
		t.Fatal(err)
	}
	if version != 18 {
		t.Skipf("the stemmers are those of Postgres 18, and this is %d", version)
	}
	for _, name := range Languages() {
		a := tokenizer(t, name)
		if name == noLanguage || a.languages[0].module != snowballModule {
			continue
		}
		text := changedStems[name]
		if dir := os.Getenv("SEALDEX_VOCABULARIES"); dir != "" {
			more, _ := os.ReadFile(filepath.Join(dir, name, "voc.txt")) // not every language has one
			text += " " + strings.ToLower(strings.ReplaceAll(string(more), "'", ""))
		}
		words := strings.Fields(text)
		pgtest.Exec(t, url, "CREATE TEXT SEARCH DICTIONARY "+name+" (TEMPLATE = snowball, LANGUAGE = "+name+")")
		var want []string
		err := pool.QueryRow(t.Context(), `
			SELECT array_agg((ts_lexize($1::text::regdictionary, word))[1] ORDER BY n)
			FROM unnest($2::text[]) WITH ORDINALITY AS w (word, n)`, name, words).Scan(&want)
		if err != nil {
			t.Fatal(err)
		}
		var differ []string
		for i, word := range words {
			if got := a.languages[0].stem(word); unaccent(got) != unaccent(want[i]) {
				differ = append(differ, word+": "+got+", not "+want[i])
			}
		}
		t.Logf("%s: %d of %d differ", name, len(differ), len(words))
		if len(differ) > len(words)/1000 {
			t.Errorf("%s: %q", name, differ[:min(len(differ), 20)])
		}
	}
}
