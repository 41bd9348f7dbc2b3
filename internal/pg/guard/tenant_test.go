package guard_test

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/store"
	. "github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

const (
	tenantsDDL = `
		CREATE TABLE rooms (id int PRIMARY KEY, agent text);
		INSERT INTO rooms VALUES (1, 'acme/one'), (2, 'zeta/one');
		CREATE TABLE notes (id int PRIMARY KEY, org text, agent text, room_id int, meta jsonb, title_sealed bytea, body_sealed bytea);`
	roomsAgent  = `SELECT agent FROM public.rooms r WHERE r.id = notes.room_id`
	otherTenant = "sealed for another tenant"
)

func tenanted(tenant, namespace string) schema.Schema {
	declared := notes("id")
	declared.Tenants = schema.Tenants{Enabled: true, Separator: "/"}
	table := declared.Tables["notes"]
	table.Tenant = tenant
	if namespace != "" {
		table.Index = &schema.Index{Corpus: "notes", Namespace: namespace, Text: []string{"body"}}
	}
	declared.Tables["notes"] = table
	return declared
}

// insertOwned writes a row that every way of declaring its tenant gives to the same one.
const insertOwned = `INSERT INTO notes (id, org, agent, room_id, meta, body_sealed)
	VALUES ($1, $2::text, $2 || '/one', CASE $2 WHEN 'acme' THEN 1 ELSE 2 END, jsonb_build_object('org', $2), $3)`

func TestTheGuardAndVerifyFollowARowsTenant(t *testing.T) {
	for name, declared := range map[string]schema.Schema{
		"a column":      tenanted("org", ""),
		"an expression": tenanted("meta -> 'org'", ""),
		"its namespace": tenanted("", "agent"),
		"another table": tenanted("", roomsAgent),
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, tenantsDDL, declared)
			acme, zeta := h.body.For("acme"), h.body.For("zeta")
			h.exec(insertOwned, 1, "acme", h.seal(acme, "body", 1))
			h.exec(insertOwned, 2, "zeta", h.seal(zeta, "body", 2))
			h.refused(otherTenant, insertOwned, 3, "acme", h.seal(zeta, "body", 3))
			const give = `UPDATE notes SET org = 'zeta', agent = 'zeta/one', room_id = 2, meta = '{"org": "zeta"}'`
			h.refused(otherTenant, give+` WHERE id = 1`)
			h.exec(`UPDATE notes SET agent = 'acme/two', meta = meta || '{"seen": true}' WHERE id = 1`)
			h.wantOpened(2)
			counts := Must(Parts(h.Engine).Store.CountTenantValues(t.Context(), "acme"))(t)
			if want := []store.TenantValues{{Name: "notes", Moved: 1}}; !reflect.DeepEqual(counts, want) {
				t.Errorf("counted %+v; want %+v", counts, want)
			}

			late := h.seal(zeta, "body", 3)
			Must(h.Tenant("zeta").Erase(t.Context()))(t)
			h.refused("erased tenant", insertOwned, 3, "zeta", late)
			report := Must(h.Verify(t.Context(), engine.VerifyOptions{}))(t)
			if got := report.Purposes["notes.body"]; !reflect.DeepEqual(got, engine.PurposeReport{Opened: 1, Erased: 1}) {
				t.Errorf("after an erasure: %+v", got)
			}

			h.exec(`DELETE FROM notes WHERE id = 2; UPDATE rooms SET agent = 'other' WHERE id = 2`)
			pgtest.Damage(t, h.cfg.PostgresURL, strings.ReplaceAll(give, "zeta", "other"))
			report, err := h.Verify(t.Context(), engine.VerifyOptions{})
			if !errors.Is(err, engine.ErrCorrupt) || report.Purposes["notes.body"].OtherTenant != 1 || strings.Contains(err.Error(), "delete") {
				t.Errorf("a row that changed hands unguarded: %+v, %v", report, err)
			}
		})
	}
}

func TestATrackedRowsTenantIsItsNamespaces(t *testing.T) {
	h := newHost(t, tenantsDDL, tenanted("org", "agent"))
	h.exec(insertOwned, 1, "acme", h.seal(h.body.For("acme"), "body", 1))
	const differs = "the namespace of another"
	h.refused(differs, `UPDATE notes SET agent = 'zeta/one'`)
	h.refused(differs, `INSERT INTO notes (id, org, agent, body_sealed) VALUES (2, 'acme', 'zeta', $1)`, h.seal(h.body.For("acme"), "body", 2))
	h.wantOpened(1)

	pgtest.Damage(t, h.cfg.PostgresURL, `UPDATE notes SET agent = 'zeta/one'`)
	report, _ := h.Verify(t.Context(), engine.VerifyOptions{})
	if !strings.Contains(strings.Join(report.Problems, ""), "not that of their namespace: 1") {
		t.Errorf("%+v", report)
	}
}

func TestARoomChangesHandsOnlyWithItsRows(t *testing.T) {
	declared := tenanted("", roomsAgent)
	declared.Tenants = schema.Tenants{}
	h := newHost(t, tenantsDDL, declared)
	h.cfg.Schema = tenanted("", roomsAgent)
	Check(t, engine.Upgrade(t.Context(), h.cfg))
	h = h.at(h.cfg.PostgresURL)

	h.exec(insertOwned, 1, "acme", h.seal(h.body.For("acme"), "body", 1))
	h.exec(`UPDATE rooms SET agent = 'acme/two' WHERE id = 1`)
	const give = `UPDATE rooms SET agent = 'zeta/two' WHERE id = 1`
	h.refused("to another tenant", give)
	Check(t, pgx.BeginFunc(t.Context(), h.pool, func(tx pgx.Tx) error {
		Must(tx.Exec(t.Context(), give))(t)
		_, err := tx.Exec(t.Context(), `UPDATE notes SET body_sealed = $1`, h.seal(h.body.For("zeta"), "body", 1))
		return err
	}))
	if ids := IDs(t, h.Index("zeta/two", "notes"), search.Query{Text: "body"}); len(ids) != 1 {
		t.Errorf("found %q", ids)
	}
	h.wantOpened(1)
}

func TestErasingATenantOfATrackedTable(t *testing.T) {
	declared := tenanted("", "agent")
	declared.Tenants = schema.Tenants{}
	h := newHost(t, tenantsDDL, declared)
	for id, tenant := range []string{"early", "acme", "acme", "zeta"} {
		h.exec(insertOwned, id, tenant, h.seal(h.body, "body", id))
	}
	Check(t, h.Index("acme/one", "notes").Flush(t.Context()))
	Check(t, h.Close())
	h.cfg.Schema = tenanted("", "agent")
	Check(t, engine.Upgrade(t.Context(), h.cfg))
	h = h.at(h.cfg.PostgresURL)

	wantCounts := func(tenant string, moved, unmoved int64) {
		t.Helper()
		counts := Must(Parts(h.Engine).Store.CountTenantValues(t.Context(), tenant))(t)
		if want := []store.TenantValues{{Name: "notes", Moved: moved, Unmoved: unmoved}}; !reflect.DeepEqual(counts, want) {
			t.Fatalf("tenant %q has %+v; want %+v", tenant, counts, want)
		}
	}
	wantReach := func(tenant, what string, reached bool) {
		t.Helper()
		erasure := Must(h.Tenant(tenant).Erase(t.Context()))(t)
		if !slices.ContainsFunc(erasure.Reaches, func(r engine.Reach) bool { return strings.Contains(r.What, what) && r.Reached == reached }) {
			t.Fatalf("%+v; want %q", erasure, what)
		}
	}
	wantCounts("", 0, 4)
	wantReach("early", "table notes that are plaintext or under the instance's keys (1)", false)
	wantCounts("", 0, 3)
	h.exec(`DELETE FROM notes WHERE org = 'early'`)

	Must(migrate.ReencryptAll(t.Context(), h.Engine, migrate.ReencryptOptions{}))(t)
	wantCounts("acme", 2, 0)
	acme, query := h.Index("acme/one", "notes"), search.Query{Text: "body"}
	Check(t, acme.Compact(t.Context()))
	derived := func() (n int) {
		Check(t, h.pool.QueryRow(t.Context(), `
			SELECT count(*) FROM (SELECT namespace FROM sealdex.index_segments UNION ALL SELECT namespace FROM sealdex.index_manifests) parts
			WHERE namespace = 'acme/one'`).Scan(&n))
		return n
	}
	if len(IDs(t, acme, query)) != 2 || derived() == 0 {
		t.Fatal("the tenant has no index to erase")
	}

	wantReach("acme", "table notes (2), which stay there unreadable", true)
	if _, err := acme.Search(t.Context(), query); !errors.Is(err, engine.ErrErased) || derived() != 0 {
		t.Fatalf("%v, with %d segments and manifests left", err, derived())
	}
	report := Must(h.Verify(t.Context(), engine.VerifyOptions{}))(t)
	if got := report.Purposes["notes.body"]; !reflect.DeepEqual(got, engine.PurposeReport{Opened: 1, Erased: 2}) ||
		!slices.Contains(report.Skipped, engine.IndexName{Namespace: "acme/one", Corpus: "notes"}) {
		t.Errorf("%+v", report)
	}
	if ids := IDs(t, h.Index("zeta/one", "notes"), query); len(ids) != 1 {
		t.Errorf("the other tenant finds %q", ids)
	}
}

// A refusing KEK is one that its tenant has disabled.
type refusing struct{ custody.KeyWrapper }

func (refusing) Unwrap(ctx context.Context, wrapped []byte, binding custody.Binding) ([]byte, error) {
	return nil, engine.ErrDenied
}

func TestVerifyCountsALockedTenantApart(t *testing.T) {
	h := newHost(t, tenantsDDL, tenanted("", "agent"))
	kek := KEK(t)
	useForAcme := func(own custody.KeyWrapper) {
		h.cfg.Tenants.KEKs = func(_ context.Context, tenant string) ([]custody.KeyWrapper, error) {
			return map[string][]custody.KeyWrapper{"acme": {own}}[tenant], nil
		}
	}
	useForAcme(kek)
	h = h.at(h.cfg.PostgresURL)
	for id, tenant := range []string{"acme", "zeta"} {
		h.exec(insertOwned, id, tenant, h.seal(h.body.For(tenant), "body", id))
	}
	useForAcme(refusing{kek})
	report := Must(h.at(h.cfg.PostgresURL).Verify(t.Context(), engine.VerifyOptions{}))(t)
	if got := report.Purposes["notes.body"]; !reflect.DeepEqual(got, engine.PurposeReport{Opened: 1, Locked: 1}) || len(report.Skipped) != 1 {
		t.Errorf("%+v", report)
	}
}
