package main

import (
	"errors"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/engine"
)

func TestOffboardingEndsOneTenantAndSparesTheRest(t *testing.T) {
	r := deploy(t)
	ctx, staying, leaving := t.Context(), r.populate("heron"), r.populate("walrus")
	sibling := r.populateFor(leaving.id, "walrus")
	kept, lost := r.contentRoutes(staying, "heron"), r.contentRoutes(leaving, "walrus")

	// If the host's own SQL were wrong, the engine would still hold a reader to its tenant.
	view := r.eng.As(engine.Reader{Actor: "member", Grants: []engine.Grant{{Namespaces: []string{namespace(staying.id, staying.agent)}}}})
	if _, err := readPersona(ctx, r.db, fields{view, leaving.id}, leaving.agent); !errors.Is(err, engine.ErrDenied) {
		t.Errorf("another tenant's persona gave %v", err)
	}

	// The key goes first. Every row is still there, as it would be in a backup of the tables.
	must(r.eng.Tenant(leaving.id.String()).Erase(ctx))(t)
	for pattern := range lost {
		for _, n := range []tenant{leaving, sibling} {
			code, response := r.send(n.member, pattern, n.ids, "walrus")
			if code != http.StatusGone || strings.Contains(response, "walrus") {
				t.Errorf("%s: %d %s", pattern, code, response)
			}
		}
	}

	must(r.offboard(ctx, leaving.id))(t)
	for name, table := range r.cfg.Schema.Tables {
		if len(table.Seal) == 0 {
			continue
		}
		var left int
		check(t, r.db.QueryRow(ctx, "SELECT count(*) FROM "+name+" WHERE tenant_id = $1", leaving.id).Scan(&left))
		if left > 0 {
			t.Errorf("%s has %d of the tenant's rows", name, left)
		}
	}
	got := r.contentRoutes(staying, "heron")
	if !maps.Equal(got, kept) {
		t.Errorf("got %v\nwant %v", got, kept)
	}
	must(r.eng.Verify(ctx, engine.VerifyOptions{}))(t)
}
