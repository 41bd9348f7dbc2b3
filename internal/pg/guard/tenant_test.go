package guard_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/store"
	. "github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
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

			pgtest.Damage(t, h.cfg.PostgresURL, `DELETE FROM notes WHERE id = 2; UPDATE rooms SET agent = 'other' WHERE id = 2;`+strings.ReplaceAll(give, "zeta", "other"))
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
