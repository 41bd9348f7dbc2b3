package migrate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/migrate"
)

// adopt converts tables by their unedited draft, which it returns with the plan's warnings.
func (s *site) adopt(tables ...string) (draft, warnings string) {
	s.t.Helper()
	draft = must(must(migrate.Cover(s.t.Context(), s.cfg, tables...))(s.t).DraftTOML())(s.t)
	s.redeclare(draft)
	warnings = strings.Join(must(s.Plan(s.t.Context()))(s.t).Warnings, "\n")
	must(s.Run(s.t.Context(), offline))(s.t)
	check(s.t, must(migrate.Cover(s.t.Context(), s.cfg, tables...))(s.t).Err())
	return draft, warnings
}

func expectMentions(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("there is no %q in:\n%s", want, text)
		}
	}
}

// A chat server's habits: IDs are short strings, there is no foreign key, and names run together.
func TestTheDraftKeepsIDsThatNoForeignKeyDeclares(t *testing.T) {
	t.Parallel()
	s := newSite(t, `
		CREATE TABLE accounts (id varchar(26) PRIMARY KEY, national_id varchar(26), nickname text);
		CREATE TABLE streams (id varchar(26) PRIMARY KEY, topic text);
		CREATE TABLE remarks (id varchar(26) PRIMARY KEY, madeat bigint, accountid varchar(26), streamid varchar(26), replacedid varchar(26),
			shard_id text, national_id text, device_id text, type varchar(26), sort_key text, said varchar(4000), labels varchar(200), extras jsonb);
		CREATE INDEX timeline ON remarks (streamid, madeat);
		CREATE INDEX ON remarks (shard_id, sort_key);
		CREATE INDEX by_person ON remarks (national_id);
		CREATE INDEX words ON remarks USING gin (to_tsvector('german', said));
		CREATE INDEX extras ON remarks USING gin (extras);
		INSERT INTO remarks (id, streamid, national_id, said) VALUES ('r1', 's1', 'X1', 'alte Häuser'), ('r2', 's2', 'X2', 'ein Haus')`, "")
	draft, warnings := s.adopt("remarks")
	const want = `
[table."public.remarks"]
key = ["id"]
keep = ["accountid", "streamid", "replacedid", "shard_id", "type", "sort_key"]
seal.device_id = { purpose = "remarks.device_id", into = "device_id_sealed" }
seal.extras = { purpose = "remarks.extras", into = "extras_sealed" }
seal.labels = { purpose = "remarks.labels", into = "labels_sealed" }
seal.national_id = { purpose = "remarks.national_id", into = "national_id_sealed" }
seal.said = { purpose = "remarks.said", into = "said_sealed" }
blind.national_id = { purpose = "remarks.national_id_token", into = "national_id_token" }

[table."public.remarks".index]
corpus = "remarks"
namespace = "'default'"
text = ["said"]
tags = ["accountid", "streamid", "replacedid", "shard_id"]

[corpus.remarks]
language = "german"
`
	if draft != want {
		t.Errorf("the draft is%s", draft)
	}
	expectMentions(t, warnings, "index words will be lost; search the corpus remarks", "index extras will be lost, and nothing", "index by_person will be replaced")
	if strings.Count(warnings, "will be lost") != 2 {
		t.Errorf("the warnings are %s", warnings)
	}
	s.expect("timeline", "SELECT to_regclass('timeline')")
	if got := enginetest.IDs(t, s.eng.Index("default", "remarks"), search.Query{Text: "Haus", Filter: search.Tag("streamid", "s1")}); !slices.Equal(got, []string{"r1"}) {
		t.Errorf("the search finds %q", got)
	}
	if got := untreated(must(migrate.Cover(t.Context(), s.cfg))(t)); !slices.Contains(got, "public.streams.topic") {
		t.Errorf("in the whole database, the untreated columns are %q", got)
	}
	_, err := migrate.Cover(t.Context(), s.cfg, "Remarks")
	expectError(t, err, engine.ErrNotFound, "it has public.remarks")
}

// A feed reader's habits: serial keys, a hash for duplicates, and a tsvector that the host fills.
func TestTheDraftLosesNoValueAndMeetsNoBlocker(t *testing.T) {
	t.Parallel()
	s := newSite(t, `
		CREATE TABLE readers (id serial PRIMARY KEY, email text NOT NULL, password_hash text NOT NULL, "We""ird name" text);
		CREATE UNIQUE INDEX one_email ON readers (lower(email));
		CREATE TABLE items (id bigserial PRIMARY KEY, reader_id int REFERENCES readers, hash text NOT NULL, published_at timestamptz,
			title text NOT NULL, link text, content text, size int GENERATED ALWAYS AS (length(content)) STORED,
			code text NOT NULL DEFAULT '', lexemes tsvector, UNIQUE (reader_id, hash));
		CREATE UNIQUE INDEX one_code ON items (code) WHERE code <> '';
		CREATE INDEX ON items USING gin (lexemes);
		CREATE TABLE clips (id int PRIMARY KEY, quote text, source text, words tsvector);
		CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.words := to_tsvector(''simple'', NEW.quote); RETURN NEW; END';
		CREATE TRIGGER fill BEFORE INSERT OR UPDATE ON clips FOR EACH ROW EXECUTE FUNCTION fill();
		INSERT INTO readers VALUES (1, 'ann@example.com', 'argon');
		INSERT INTO items (reader_id, hash, title, content, lexemes) VALUES (1, 'h', 'Kettles', 'On descaling', to_tsvector('english', 'Kettles On descaling'));
		INSERT INTO clips VALUES (1, 'whistling loudly')`, "")
	draft, _ := s.adopt()
	expectMentions(t, draft, "# email stays readable, because index one_email", "# code stays readable", "seal.password_hash", "seal.hash", "blind.hash",
		`drop = ["lexemes", "size"]`, `text = ["title", "content"]`, `time = "published_at"`, `tags = ["reader_id"]`, `text = ["quote"]`, `language = "none"`)
	if strings.Contains(draft, "blind.password_hash") || strings.Contains(draft, "before converting") {
		t.Errorf("the draft is%s", draft)
	}
	expectHits(t, s.eng.Index("default", "items"), "descale", "1")

	s.advance(migrate.Revert, migrate.Revert, migrate.FinishRevert)
	s.expect("argon h", "SELECT password_hash || ' ' || hash FROM readers, items")
	s.expect("'loudly':2 'whistling':1", "SELECT words FROM clips")
}

// A notebook's habits: rows are filtered by labels that no index has, and searched with LIKE.
func TestTheDraftKeepsARowsLabelsAndIndexesItsProse(t *testing.T) {
	t.Parallel()
	s := newSite(t, `
		CREATE TABLE jottings (id serial PRIMARY KEY, row_status text, visibility text, jotting_kind text, marital_status text, content text);
		INSERT INTO jottings (content) VALUES ('plant the tomatoes');
		CREATE TABLE diaries (id serial PRIMARY KEY, keeper int, content text);
		ALTER TABLE diaries ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON diaries USING (keeper = current_setting('app.user')::int)`, "")
	draft, _ := s.adopt()
	expectMentions(t, draft, `keep = ["row_status", "visibility", "jotting_kind"]`, "seal.marital_status", "# LIKE will not work on content",
		`# [table."public.diaries".index]`)
	expectHits(t, s.eng.Index("default", "jottings"), "tomato", "1")
}

func TestTheDraftSaysWhatTheHostMustChangeFirst(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL+"; CREATE VIEW recent AS SELECT body FROM notes", "")
	s.cfg.Schema.Tenants.Enabled = true
	draft := must(must(migrate.Cover(t.Context(), s.cfg, "public.notes"))(t).DraftTOML())(t)
	expectMentions(t, draft, "# before converting: view public.recent names body", "name their tenant", "seal.body")
}
