package migrate_test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

// definition returns what pg_dump says of the host's tables, in an order that ignores their
// columns'. A restored index has other names in the partitions.
func (s *site) definition() string {
	dump := string(pgtest.Dump(s.t, s.cfg.PostgresURL, "--schema-only", "--exclude-schema=sealdex"))
	dump = regexp.MustCompile(`\w+(_idx|_part_\w+)`).ReplaceAllString(dump, "part")
	lines := strings.Split(regexp.MustCompile(`(?m)^(--|\\).*$|,$`).ReplaceAllString(dump, ""), "\n")
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), "\n")
}

// expectRoundTrip converts a table to the end and back, and calls sealed at the turn.
func (s *site) expectRoundTrip(table string, sealed func()) {
	s.t.Helper()
	contents := "SELECT jsonb_agg(to_jsonb(t) ORDER BY to_jsonb(t)::text) FROM " + table + " t"
	rows, definition := s.text(contents), s.definition()
	if plan := must(s.Plan(s.t.Context()))(s.t); len(plan.Blockers) > 0 {
		s.t.Errorf("the plan has the blockers %q", plan.Blockers)
	}
	for _, stage := range stages {
		s.advance(stage, stage)
	}
	if plan := must(s.Plan(s.t.Context(), migrate.Expand, migrate.Backfill, migrate.Enforce, migrate.Scrub, migrate.Drop, migrate.Rewrite))(s.t); len(plan.Steps) > 0 {
		s.t.Errorf("there is more to do: %+v", plan.Steps)
	}
	sealed()
	s.advance(migrate.Revert, migrate.Revert, migrate.FinishRevert, migrate.FinishRevert)
	s.expect(rows, contents)
	if after := s.definition(); after != definition {
		s.t.Errorf("the definitions were\n%s\nand are\n%s", definition, after)
	}
	check(s.t, migrate.CanRun(s.t.Context(), s.cfg, beforeSealdex))
}

func TestEveryTypeHasTheSameBytesThereAndBack(t *testing.T) {
	t.Parallel()
	columns := []struct{ sort, full, fullBytes, empty, emptyBytes string }{
		{"text", `E'héllo\n"\\'`, "héllo\n\"\\", "''", ""},
		{`varchar(8) COLLATE "POSIX" DEFAULT 'none'`, "'short '", "short ", "''", ""},
		{"char(4)", "'ab'", "ab", "''", ""},
		{"label", "'domain'", "domain", "''", ""},
		{"bytea", `'\x00ff5c'`, "\x00\xff\\", "''", ""},
		{"json", `'{"b": 1,  "a": "\u00e9"}'`, `{"b": 1,  "a": "\u00e9"}`, "'null'", "null"},
		{"jsonb", `'{"b":1,"a":[true]}'`, `{"a": [true], "b": 1}`, "'null'", "null"},
		{"text[]", `ARRAY['a,b', NULL, '"']`, `["a,b",null,"\""]`, "'{}'", "[]"},
		{"int[]", "'{{1,2},{3,4}}'", "[[1,2],[3,4]]", "'{}'", "[]"},
		{"real[]", "'{1.5,-2,Infinity,1e-45}'", "\x00\x00\xc0\x3f\x00\x00\x00\xc0\x00\x00\x80\x7f\x01\x00\x00\x00", "'{}'", ""},
		{"timestamptz", "'2024-03-01 14:00+02'", "2024-03-01T12:00:00+00:00", "'infinity'", "infinity"},
		{"numeric(6,2)", "1.5", "1.50", "0", "0.00"},
	}
	ddl := "CREATE DOMAIN label AS text; CREATE TABLE things (owner uuid, tag bytea, n int, name text, PRIMARY KEY (owner, tag, n, name)"
	declared := "[table.things]\nkey = ['owner', 'tag', 'n', 'name']\n"
	var full, empty, null string
	for i, c := range columns {
		ddl += fmt.Sprintf(", c%d %s", i, c.sort)
		declared += fmt.Sprintf("seal.c%d = { purpose = 'p%[1]d', into = 'e%[1]d' }\n", i)
		full, empty, null = full+", "+c.full, empty+", "+c.empty, null+", NULL"
	}
	owner := uuid.MustParse("A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11")
	row := func(n int, values string) string {
		return fmt.Sprintf(`('%s', '\x00ab', %d, 'é/'%s)`, owner, n, values)
	}
	s := newSite(t, ddl+"); INSERT INTO things VALUES "+row(-1, full)+", "+row(0, empty)+", "+row(1, null), declared)
	s.exec("DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET TimeZone = ''Asia/Tokyo''', current_database()); END $$")
	s.redeclare(declared)
	s.Migrator = s.with(migrate.Options{BatchRows: 1})

	s.expectRoundTrip("things", func() {
		for i, c := range columns {
			for n, want := range map[int]string{-1: c.fullBytes, 0: c.emptyBytes, 1: "NULL"} {
				purpose, key := fmt.Sprint("p", i), engine.Key(owner, []byte{0, 0xab}, n, "é/")
				if got := s.read(purpose, key, fmt.Sprintf("SELECT e%d, NULL FROM things WHERE n = $1", i), n); got != want {
					t.Errorf("%s is sealed as %q, want %q", c.sort, got, want)
				}
				if want != "NULL" { // so that revert meets the host's envelopes
					s.exec(fmt.Sprintf("UPDATE things SET e%d = $2 WHERE n = $1", i), n, s.seal(purpose, key, want))
				}
			}
		}
	})
}

func TestAGeneratedTsvectorItsIndexAndChecksComeBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, chatDDL[:strings.Index(chatDDL, ";")]+`; CREATE INDEX ON messages USING gin (body_tsv);
		ALTER TABLE messages ADD CHECK (body <> agent), ADD CONSTRAINT unproved CHECK (length(body) < 99) NOT VALID;
		INSERT INTO messages (id, body) VALUES (1, 'running late')`, chatDeclared)
	s.expectRoundTrip("messages", func() { s.expect("1", "SELECT count(*) FROM pg_indexes WHERE tablename = 'messages'") })
}

func TestPgvector(t *testing.T) {
	t.Parallel()
	cfg := enginetest.Postgres(t)
	pgtest.NeedVector(t, cfg.PostgresURL)
	s := siteAt(t, cfg, `CREATE TABLE embeddings (id int PRIMARY KEY, v vector(3) NOT NULL);
		CREATE INDEX nearest ON embeddings USING ivfflat (v vector_cosine_ops) WITH (lists = 1);
		INSERT INTO embeddings VALUES (1, '[0.1,-2,3e10]'), (2, '[3.1415927,0,1]')`, `
		[table.embeddings]
		key = ["id"]
		seal.v = { purpose = "embeddings.v", into = "v_sealed" }
		index = { corpus = "embeddings", namespace = "'all'", vector = "v", model = "'small'" }`)
	s.expectRoundTrip("embeddings", func() {
		s.expect("NULL", "SELECT to_regclass('nearest')")
		field := must(s.eng.Field("embeddings.v"))(t)
		var sealed engine.Ciphertext
		check(t, s.pool.QueryRow(t.Context(), "SELECT v_sealed FROM embeddings WHERE id = 1").Scan(&sealed))
		if got := must(field.OpenVector(t.Context(), engine.Key(1), sealed))(t); !slices.Equal(got, []float32{0.1, -2, 3e10}) {
			t.Errorf("the vector opens to %v", got)
		}
		s.exec("UPDATE embeddings SET v_sealed = $1 WHERE id = 2", must(field.SealVector(t.Context(), engine.Key(2), []float32{math.Pi, 0, 1}))(t))
	})
}

func TestAPartitionedTableThroughPgBouncer(t *testing.T) {
	t.Parallel()
	cfg := enginetest.Postgres(t)
	direct := cfg.PostgresURL
	cfg.PostgresURL = pgtest.Bouncer(t, direct)
	s := siteAt(t, cfg, `
		CREATE TABLE notes (id bigint, made timestamptz, body text NOT NULL, email text, words tsvector,
			PRIMARY KEY (id, made)) PARTITION BY RANGE (made);
		CREATE TABLE early PARTITION OF notes FOR VALUES FROM (MINVALUE) TO ('2024-01-03');
		CREATE TABLE late PARTITION OF notes DEFAULT PARTITION BY HASH (id);
		CREATE TABLE late0 PARTITION OF late FOR VALUES WITH (MODULUS 2, REMAINDER 0);
		CREATE TABLE late1 PARTITION OF late FOR VALUES WITH (MODULUS 2, REMAINDER 1);
		CREATE UNIQUE INDEX by_email ON notes (email, id, made) WHERE email IS NOT NULL;
		CREATE INDEX only_early ON early USING gin (words);
		CREATE TRIGGER fill BEFORE INSERT OR UPDATE ON notes FOR EACH ROW EXECUTE FUNCTION tsvector_update_trigger(words, 'pg_catalog.english', body);
		INSERT INTO notes SELECT n, '2024-01-01'::timestamptz + n * interval '1 hour 0.000001 second', 'note `+canary+`', n % 5 || '`+canary+`'
		FROM generate_series(1, 250) n; ANALYZE notes`,
		notesDeclared+`
		drop = ["words"]
		seal.email = { purpose = "notes.email", into = "email_sealed" }
		blind.email = { purpose = "notes.email_token", into = "email_token" }`)
	s.cfg.PostgresURL, s.pool = direct, pgtest.Pool(t, direct+"&default_query_exec_mode=describe_exec") // for the test's own use

	s.advance(through(migrate.Backfill)...)
	s.exec("UPDATE notes SET made = made + interval '1 year' WHERE id = 1") // to another partition
	s.exec("UPDATE early SET body = 'direct' WHERE id = 2")
	s.expect("NULL", "SELECT body_sealed FROM notes WHERE id = 2")
	s.advance(migrate.Revert, migrate.FinishRevert)

	s.expectRoundTrip("notes", func() {
		s.expect("250", "SELECT count(*) FROM notes WHERE body_sealed IS NOT NULL AND email_token IS NOT NULL")
		s.expect("5", "SELECT count(*) FROM pg_indexes WHERE indexdef LIKE 'CREATE UNIQUE%(email_token, id, made) WHERE (email_token IS NOT NULL)'")
		expectHits(t, s.eng.Index("all", "notes"), "direct", "2")
		if found := must(must(migrate.NewScanner(t.Context(), canary, nil))(t).Files(t.Context(), s.cfg))(t); len(found) > 0 {
			t.Errorf("the canary remains: %+v", found)
		}
	})
}

func TestAwkwardNamesAndClearKeys(t *testing.T) {
	t.Parallel()
	const table = `"My Schema"."a ""b"" $$ %s 'c'"`
	s := newSite(t, `CREATE SCHEMA "My Schema";
		CREATE TABLE `+table+` ("order" text PRIMARY KEY, "named" jsonb, "Se""lect\ %d" text UNIQUE);
		INSERT INTO `+table+` VALUES ('x', '{"it''s": 1, "kind": null, "secret": 2}', 'one'), ('y', '[1]', NULL), ('z', NULL, '')`, `
		[table."My Schema.a \"b\" $$ %s 'c'"]
		key = ["order"]
		seal.named = { purpose = "payload", into = "new", clear = ["it's", "kind", "absent"], clear_into = "in the clear" }
		seal.'Se"lect\ %d' = { purpose = "odd", into = "odd; sealed" }
		blind.'Se"lect\ %d' = { purpose = "odd token", into = "odd -- token" }`)
	clear := `SELECT string_agg(coalesce("in the clear"::text, 'NULL'), ' ' ORDER BY "order") FROM ` + table
	s.advance(migrate.Expand)
	s.exec(`INSERT INTO ` + table + ` VALUES ('w', '{"kind": "a"}')`)
	s.exec(`UPDATE ` + table + ` SET "named" = '{"kind": "b", "secret": 3}' WHERE "order" = 'w'`)
	s.expect(`{"kind": "b"} NULL NULL NULL`, clear)
	s.advance(migrate.Revert, migrate.FinishRevert)

	s.expectRoundTrip(table, func() { s.expect(`{"kind": "b"} {"it's": 1, "kind": null} {} NULL`, clear) })
}

func TestRevertRefusesAValueThatDoesNotFit(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CREATE TABLE notes (id bigint PRIMARY KEY, body varchar(5))", notesDeclared)
	s.advance(through(migrate.Enforce)...)
	for id, body := range []string{"fits", canary, "pad       ", "\xff"} {
		s.exec("INSERT INTO notes (id, body_sealed) VALUES ($1, $2)", id, s.seal("notes.body", engine.Key(id), body))
	}
	report, err := s.Revert(t.Context())
	expectError(t, err, engine.ErrInvalid, "bad rows: 3")
	s.expect("{fits,NULL,NULL,NULL}", "SELECT array_agg(body ORDER BY id) FROM notes")
	if s.note(1) != canary || report.Values["notes.body"] != 1 {
		t.Errorf("row 1 reads as %q, and the report is %+v", s.note(1), report)
	}
	s.expectGate(releaseN)
	var audited []string
	for event, err := range s.eng.Events(t.Context(), engine.ReadTrail, time.Time{}) {
		check(t, err)
		if event.Action == "revert" {
			audited = append(audited, event.IDs...)
		}
	}
	if !slices.Equal(audited, []string{"0"}) {
		t.Errorf("the audit says that revert opened %q", audited)
	}
}
