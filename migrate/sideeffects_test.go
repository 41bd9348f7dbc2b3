package migrate_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

// asNewRole returns the configuration for a role that is no superuser, and has run the grants.
func asNewRole(t testing.TB, cfg engine.Config, grants string) engine.Config {
	role := "role_" + strings.ToLower(rand.Text())
	pgtest.Exec(t, cfg.PostgresURL, strings.ReplaceAll("CREATE ROLE {role} LOGIN;"+grants, "{role}", role))
	cfg.PostgresURL = strings.Replace(cfg.PostgresURL, "postgres@", role+"@", 1)
	return cfg
}

const ownDatabase = `GRANT ALL ON SCHEMA public TO {role};
	DO $$ BEGIN EXECUTE format('ALTER DATABASE %I OWNER TO {role}', current_database()); END $$`

// Each update of a note stamps it, and leaves lines in a history.
const stampedDDL = `
	CREATE TABLE notes (id bigint PRIMARY KEY, body text, updated_at timestamptz DEFAULT '2020-01-01Z') PARTITION BY HASH (id);
	CREATE TABLE even PARTITION OF notes FOR VALUES WITH (MODULUS 2, REMAINDER 0);
	CREATE TABLE odd PARTITION OF notes FOR VALUES WITH (MODULUS 2, REMAINDER 1);
	INSERT INTO notes SELECT n, 'note ' || n FROM generate_series(1, 250) n;
	CREATE TABLE history (line text);
	CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.updated_at := now(); RETURN NEW; END';
	CREATE FUNCTION remember() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO history VALUES (TG_NAME); RETURN NULL; END';
	CREATE TRIGGER stamp BEFORE UPDATE ON notes FOR EACH ROW EXECUTE FUNCTION stamp();
	CREATE TRIGGER statement AFTER UPDATE ON notes EXECUTE FUNCTION remember();
	CREATE TRIGGER one_partition AFTER UPDATE ON odd FOR EACH ROW EXECUTE FUNCTION remember();
	CREATE TRIGGER switched_off AFTER UPDATE ON notes FOR EACH ROW EXECUTE FUNCTION remember();
	ALTER TABLE notes DISABLE TRIGGER switched_off;`

func TestNoJobChangesAnotherColumn(t *testing.T) {
	t.Parallel()
	const triggers = "SELECT array_agg(tgrelid::regclass || tgname || tgenabled::text ORDER BY oid) FROM pg_trigger WHERE tgname !~ 'sealdex'"
	for name, c := range map[string]struct{ grants, ddl string }{
		"superuser":        {},
		"owner":            {ownDatabase, "CREATE RULE also AS ON UPDATE TO notes DO ALSO INSERT INTO history VALUES ('rule')"},
		"firing always":    {ddl: "ALTER TABLE notes ENABLE ALWAYS TRIGGER stamp"},
		"firing in replay": {ddl: "ALTER TABLE odd ENABLE REPLICA TRIGGER one_partition"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := enginetest.Postgres(t)
			if c.grants != "" {
				cfg = asNewRole(t, cfg, c.grants)
			}
			s := siteAt(t, cfg, stampedDDL+c.ddl, notesDeclared)
			before := s.text(triggers)
			s.advance(through(migrate.Enforce)...)
			check(t, s.eng.Keys().Rotate(t.Context()))
			s.advance(migrate.Scrub)
			if report := must(s.Reencrypt(t.Context()))(t); report.Values["notes.body"] != 250 {
				t.Errorf("the report is %+v", report)
			}
			s.advance(migrate.Revert)
			s.expect("250", "SELECT count(body) FROM notes WHERE updated_at = '2020-01-01Z'")
			s.expect("0", "SELECT count(*) FROM history")
			s.expect(before, triggers)
			s.exec("UPDATE notes SET body = 'edited' WHERE id = 1")
			s.expect("{1}", "SELECT array_agg(id) FROM notes WHERE updated_at > '2020-01-01Z'")
		})
	}
}

func TestARoleThatCannotSuspendATriggerIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, stampedDDL+"DROP TRIGGER statement ON notes; DROP TRIGGER one_partition ON odd", notesDeclared)
	s.advance(through(migrate.Enforce)...)
	check(t, s.eng.Keys().Rotate(t.Context()))
	cfg := asNewRole(t, s.cfg, "GRANT USAGE ON SCHEMA sealdex TO {role}; GRANT ALL ON ALL TABLES IN SCHEMA sealdex, public TO {role}")
	m := must(migrate.New(enginetest.Open(t, cfg), migrate.Options{}))(t)
	_, err := m.Reencrypt(t.Context())
	expectError(t, err, engine.ErrDenied, "trigger stamp")

	for i, spared := range []string{
		"UPDATE ON notes FOR EACH ROW WHEN (current_setting('sealdex.migrating', true) IS DISTINCT FROM 'on')",
		"UPDATE OF id ON notes FOR EACH ROW",
	} {
		s.exec(fmt.Sprintf("DROP TRIGGER stamp ON notes; CREATE TRIGGER stamp BEFORE %s EXECUTE FUNCTION stamp()", spared))
		check(t, s.eng.Keys().Rotate(t.Context()))
		if report := must(m.Reencrypt(t.Context()))(t); report.Values["notes.body"] != 250 {
			t.Errorf("in round %d the report is %+v", i, report)
		}
	}
	s.expect("250", "SELECT count(*) FROM notes WHERE updated_at = '2020-01-01Z'")
}
