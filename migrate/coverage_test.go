package migrate_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

func untreated(c migrate.Coverage) (names []string) {
	for _, column := range c.Untreated {
		names = append(names, column.Table+"."+column.Name)
	}
	return names
}

func TestCoverageListsWhatCouldHoldContentAndWhatCopiesIt(t *testing.T) {
	t.Parallel()
	cfg := engine.Config{PostgresURL: pgtest.Database(t), Schema: must(declare(notesDeclared + "\nkeep = ['gone']\n[table.absent]\nkeep = ['x']"))(t)}
	pgtest.Exec(t, cfg.PostgresURL, `
		CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN words AS varchar(9); CREATE DOMAIN counter AS int; CREATE TYPE pair AS (a text, b int);
		CREATE TABLE harmless (a int, b bool, c timestamptz, d uuid, e mood, f numeric, g int[], h counter, i interval, j tstzrange, k uuid[]);
		CREATE TABLE risky (a text, b words, c words[], d bytea, e jsonb, f real[], g tsvector, h xml, i inet, j pair) PARTITION BY LIST (a);
		CREATE TABLE part PARTITION OF risky DEFAULT;
		CREATE SCHEMA sealdex; CREATE TABLE sealdex.records (id text); CREATE TABLE sealdex.mine (x text);
		CREATE TABLE notes (id bigint PRIMARY KEY, body text, size int GENERATED ALWAYS AS (length(body)) STORED);
		CREATE INDEX search ON notes USING gin (to_tsvector('english', body));
		CREATE STATISTICS stats ON id, body FROM notes;
		CREATE VIEW recent AS SELECT body FROM notes; CREATE VIEW ids AS SELECT id FROM notes;
		CREATE MATERIALIZED VIEW digest AS SELECT left(body, 5) AS start FROM notes;
		CREATE FUNCTION history() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO risky (e) VALUES (to_jsonb(NEW)); RETURN NEW; END';
		CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id := NEW.id; RETURN NEW; END';
		CREATE TRIGGER history AFTER INSERT ON notes FOR EACH ROW EXECUTE FUNCTION history();
		CREATE TRIGGER touch BEFORE INSERT ON notes FOR EACH ROW EXECUTE FUNCTION touch()`)
	c := must(migrate.Cover(t.Context(), cfg))(t)

	want := []string{"public.digest.start"}
	for _, column := range "abcdefghij" {
		want = append(want, fmt.Sprintf("public.risky.%c", column))
	}
	if want = append(want, "sealdex.mine.x"); !slices.Equal(untreated(c), want) {
		t.Errorf("untreated: %q\nwant %q", untreated(c), want)
	}
	var copies []string
	for _, copied := range c.Copies {
		copies = append(copies, copied.Kind+" "+copied.Name)
	}
	if want := []string{"index public.search", "generated column size", "trigger history", "materialized view public.digest",
		"statistics object public.stats", "view public.recent"}; !slices.Equal(copies, want) {
		t.Errorf("copies: %q\nwant %q", copies, want)
	}
	if !slices.Equal(c.Missing, []string{"notes.gone", "absent"}) {
		t.Errorf("missing: %q", c.Missing)
	}
	expectError(t, c.Err(), engine.ErrInvalid, "public.digest.start has no treatment")
}

func TestADraftConvertsAsItStandsAndANewColumnFails(t *testing.T) {
	t.Parallel()
	s := newSite(t, `
		CREATE TABLE people (handle text PRIMARY KEY, email text NOT NULL UNIQUE, bio text, bio_tsv tsvector, joined date);
		CREATE TABLE posts (id uuid, made timestamptz, author text REFERENCES people, body_hash bytea, body jsonb, PRIMARY KEY (id, made)) PARTITION BY RANGE (made);
		CREATE TABLE all_posts PARTITION OF posts DEFAULT;
		INSERT INTO people VALUES ('ana', 'ana@example.com', 'hello')`, "")
	draft := must(toml.Marshal(must(migrate.Cover(t.Context(), s.cfg))(t).Draft))(t)
	s.redeclare(string(draft))
	s.advance(through(migrate.Scrub)...)

	c := must(migrate.Cover(t.Context(), s.cfg))(t)
	check(t, c.Err())
	want := []migrate.Exposure{
		{Table: "public.people", Visible: []string{"handle", "joined"}, Sealed: []string{"bio_sealed", "email_sealed"}, Tokens: []string{"email_token"}},
		{Table: "public.posts", Visible: []string{"id", "made", "author"}, Sealed: []string{"body_sealed", "body_hash_sealed"}, Tokens: []string{"body_hash_token"}},
	}
	if !reflect.DeepEqual(c.Tables, want) || !strings.Contains(c.Statement(), "the values of: handle, joined") {
		t.Errorf("a reader sees %+v\n%s", c.Tables, c.Statement())
	}

	s.exec("ALTER TABLE people ADD nickname text, ADD age int")
	if c = must(migrate.Cover(t.Context(), s.cfg))(t); c.Err() == nil || !slices.Equal(untreated(c), []string{"public.people.nickname"}) {
		t.Errorf("untreated: %q", untreated(c))
	}
}
