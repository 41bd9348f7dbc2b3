package migrate_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/sealdex/sealdex/custody"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

// Rows 1 and 2 hold the same values for two tenants. Every third row has no tenant.
const (
	orgsDDL = `CREATE TABLE notes (id bigint PRIMARY KEY, org text, body text, login text);
		INSERT INTO notes SELECT n, (ARRAY[NULL, 'acme', 'globex'])[n % 3 + 1], 'note ' || (n + 1) / 2, 'login ' || (n + 1) / 2 FROM generate_series(1, 30) n`
	orgsDeclared = `
		[table.notes]
		key = ["id"]
		keep = ["org"]
		seal.body = { purpose = "notes.body", into = "body_sealed" }
		blind.body = { purpose = "notes.token", into = "body_token" }
		blind.login = { purpose = "logins", into = "login_token", discard_plaintext = true }
		`
	byOrg = `tenant = "org"`
)

// turnTenantsOn restarts the tools with tenants, whose namespaces are such as "acme/7".
func (s *site) turnTenantsOn(declaration string) {
	check(s.t, s.eng.Close())
	s.cfg.Schema = must(declare(declaration))(s.t)
	s.cfg.Schema.Tenants = schema.Tenants{Enabled: true, Separator: "/"}
	check(s.t, engine.Upgrade(s.t.Context(), s.cfg))
	s.eng = enginetest.Open(s.t, s.cfg)
	s.Migrator = s.with(migrate.Options{BatchRows: 7})
}

func (s *site) openAs(tenant string, id int) (string, error) {
	var sealed engine.Ciphertext
	check(s.t, s.pool.QueryRow(s.t.Context(), "SELECT body_sealed FROM notes WHERE id = $1", id).Scan(&sealed))
	value, err := must(s.eng.Field("notes.body"))(s.t).For(tenant).Open(s.t.Context(), engine.Key(id), sealed)
	return string(value), err
}

// expectOwner checks that a row's envelope and token are one tenant's, and no other's.
func (s *site) expectOwner(tenant string, id int, want string) {
	s.t.Helper()
	if got := must(s.openAs(tenant, id))(s.t); got != want {
		s.t.Errorf("row %d reads as %q", id, got)
	}
	_, err := s.openAs("initech", id)
	expectError(s.t, err, engine.ErrCorrupt, "")
	s.expect("true", "SELECT body_token = $2 FROM notes WHERE id = $1", id, must(s.eng.Tenant(tenant).Blind(s.t.Context(), "notes.token", []byte(want)))(s.t))
}

func TestEveryStageUsesTheKeyOfTheRowsTenant(t *testing.T) {
	t.Parallel()
	for name, tenant := range map[string]string{
		"column":    byOrg,
		"subquery":  `tenant = "(SELECT name FROM public.orgs WHERE orgs.name = notes.org)"`,
		"namespace": `index = { corpus = "notes", namespace = "org || '/' || id % 2", text = ["body"], where = "org IS NOT NULL" }`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, orgsDDL+"; CREATE TABLE orgs (name text PRIMARY KEY); INSERT INTO orgs VALUES ('acme'), ('globex')", "")
			s.turnTenantsOn(orgsDeclared + tenant)
			s.advance(through(migrate.Backfill)...)
			s.exec("UPDATE notes SET org = 'globex' WHERE id = 4") // by a release that knows only plaintext
			s.advance(migrate.Backfill, migrate.Verify, migrate.Enforce, migrate.Scrub)
			s.expectOwner("acme", 1, "note 1")
			s.expectOwner("globex", 2, "note 1")
			s.expectOwner("globex", 4, "note 2")
			s.expectSealed(3, "note 2")
			s.expect("2", "SELECT count(DISTINCT login_token) FROM notes WHERE id <= 2")
			s.advance(migrate.Revert)
			s.expect("30", "SELECT count(*) FROM notes WHERE body = 'note ' || (id + 1) / 2")
		})
	}
}

func TestReencryptMovesColumnsToTheirTenants(t *testing.T) {
	t.Parallel()
	declared := orgsDeclared + "blind.email = { purpose = 'emails', into = 'email_token', discard_plaintext = true, across_tenants = true }\n"
	s, ctx := newSite(t, orgsDDL+"; ALTER TABLE notes ADD email text DEFAULT 'a@example.com'", declared), t.Context()
	must(s.Run(ctx, offline))(t)
	s.turnTenantsOn(declared + byOrg)
	must(s.Verify(ctx))(t)

	const unmoved = "SELECT count(*) FROM notes WHERE org IS NOT NULL AND (get_byte(body_sealed, 0) <> 130 OR get_byte(login_token, 0) <> 2)"
	if done := must(migrate.ReencryptAll(ctx, s.eng, migrate.ReencryptOptions{Limit: 6}))(t); done.Done {
		t.Errorf("a part of the work is reported as %+v", done)
	}
	s.expect("16", unmoved)
	must(s.Verify(ctx))(t)
	s.exec("UPDATE notes SET body_sealed = $1, body_token = $2 WHERE id = 28",
		must(must(s.eng.Field("notes.body"))(t).For("acme").Seal(ctx, engine.Key(28), []byte("edited")))(t),
		must(s.eng.Tenant("acme").Blind(ctx, "notes.token", []byte("edited")))(t))
	if done := must(migrate.ReencryptAll(ctx, s.eng, migrate.ReencryptOptions{}))(t); !done.Done || done.Columns.Values["notes.body"] != 15 || done.Columns.Values["logins"] != 16 {
		t.Errorf("the rest is reported as %+v", done)
	}
	s.expect("0", unmoved)
	s.expectOwner("acme", 1, "note 1")
	s.expectOwner("acme", 28, "edited")
	s.expect("{2}", "SELECT array_agg(id) FROM notes WHERE login_token = $1", must(s.eng.Tenant("globex").Blind(ctx, "logins", []byte("login 1")))(t))
	s.expect("1", "SELECT count(DISTINCT email_token) FROM notes")

	check(t, s.eng.Tenant("acme").Rotate(ctx))
	for _, want := range []string{"map[notes.body:10]", "map[]"} {
		if got := fmt.Sprint(must(s.Reencrypt(ctx))(t).Values); got != want {
			t.Errorf("after one tenant's rotation it does %s, want %s", got, want)
		}
	}
	s.expectOwner("acme", 1, "note 1")
}

func TestALockedOrErasedTenantStopsNoOther(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, orgsDDL+"; UPDATE notes SET org = 'acme/7' WHERE id = 30", ""), t.Context()
	own := func(kek custody.KeyWrapper) {
		s.cfg.Tenants.KEKs = func(_ context.Context, tenant string) ([]custody.KeyWrapper, error) {
			if tenant == "acme" {
				return []custody.KeyWrapper{kek}, nil
			}
			return nil, nil
		}
		s.turnTenantsOn(orgsDeclared + byOrg)
	}
	kek := enginetest.KEK(t)
	own(kek)
	must(s.eng.Tenant("acme").Blind(ctx, "logins", []byte("its first write")))(t)
	own(enginetest.KEK(t))
	s.advance(migrate.Expand)
	report, err := s.Backfill(ctx, "nightly-1")
	expectError(t, err, engine.ErrInvalid, "holds the separator")
	if report.Locked != 10 || report.Values["notes.body"] != 19 || report.Remaining != 0 {
		t.Errorf("the report is %+v", report)
	}
	s.exec("DELETE FROM notes WHERE id = 30")
	expectError(t, s.try(migrate.Backfill), engine.ErrLocked, "passed over: 10")

	own(kek)
	s.advance(migrate.Backfill)
	own(enginetest.KEK(t))
	expectError(t, s.try(migrate.Enforce), engine.ErrLocked, "passed over: 10")
	s.expectNext(migrate.Verify)
	own(kek)
	s.advance(migrate.Verify, migrate.Enforce)
	s.exec("UPDATE notes SET org = org WHERE id > 2") // which discards the plaintext
	must(s.eng.Tenant("globex").Erase(ctx))(t)
	report, err = s.Scrub(ctx)
	expectError(t, err, engine.ErrInvalid, "its tenant has been erased")
	if !slices.Equal(badKeys(report), []string{"2"}) {
		t.Errorf("the report is %+v", report)
	}
	s.exec("DELETE FROM notes WHERE id = 2")
	s.advance(migrate.Scrub)
	if report := must(s.Verify(ctx))(t); report.Erased != 9 {
		t.Errorf("the report is %+v", report)
	}
	must(s.Reencrypt(ctx))(t)
}

func TestARowChangesHands(t *testing.T) {
	t.Parallel()
	// The tenant is a part of the record key, and the start of the namespace.
	declared := strings.Replace(orgsDeclared, `key = ["id"]`, `key = ["org", "id"]`, 1) + `index = { corpus = "notes", id = ["id"], namespace = "org", text = ["body"] }`
	s, ctx := newSite(t, orgsDDL+"; DELETE FROM notes WHERE org IS NULL; UPDATE notes SET login = NULL WHERE id > 1", ""), t.Context()
	s.turnTenantsOn(declared)
	s.advance(through(migrate.Backfill)...)
	s.exec("UPDATE notes SET body = $1 WHERE id = 4; ALTER TABLE notes ADD CONSTRAINT stays CHECK (id <> 4) NOT VALID", pgx.QueryExecModeSimpleProtocol, canary+"moved")
	if err := s.MoveRow(ctx, "notes", "globex", "acme", "4"); err == nil || bytes.Contains(must(os.ReadFile(pgtest.Shared(t).LogFile()))(t), []byte(canary+"moved")) {
		t.Errorf("a move that breaks a check gave %v, or the server's log holds the row", err)
	}
	s.exec("ALTER TABLE notes DROP CONSTRAINT stays; UPDATE notes SET body = 'note 4' WHERE id = 4")
	s.advance(migrate.Backfill)
	check(t, s.MoveRow(ctx, "notes", "globex", "acme", "4"))
	must(s.Run(ctx, migrate.RunOptions{Offline: true, Release: releaseN2}))(t)

	expectHits(t, s.eng.Index("acme", "notes"), "4", "7")
	check(t, s.MoveRow(ctx, "public.notes", "globex/archive", "acme", "7"))
	expectHits(t, s.eng.Index("acme", "notes"), "4")
	expectHits(t, s.eng.Index("globex/archive", "notes"), "4", "7")
	s.expect("true", "SELECT body_token = $1 FROM notes WHERE id = 7", must(s.eng.Tenant("globex").Blind(ctx, "notes.token", []byte("note 4")))(t))
	s.expect("2", "SELECT count(*) FROM sealdex.events WHERE action = 'move'")

	expectError(t, s.MoveRow(ctx, "notes", "globex", "acme", "1"), engine.ErrInvalid, "no sealed copy")
	expectError(t, s.MoveRow(ctx, "notes", "globex", "acme", "7"), engine.ErrNotFound, "no row")
	expectError(t, s.MoveRow(ctx, "notes", "globex", "10"), engine.ErrInvalid, "(org, id)")
	must(s.Verify(ctx))(t)
}
