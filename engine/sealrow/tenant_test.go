package sealrow_test

import (
	"errors"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/sealrow"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/hosttest"
)

type owned struct {
	ID        int64
	Owner     string
	Body      sealrow.Text `db:"body_sealed"`
	BodyToken []byte
}

func TestRowsFollowTheirTenantAndTheReadersGrants(t *testing.T) {
	t.Parallel()
	declared, script := schema.Schema{Tenants: schema.Tenants{Enabled: true, Separator: "/"}, Tables: map[string]schema.Table{}}, `
		CREATE TABLE rooms (name text PRIMARY KEY, org text);
		INSERT INTO rooms VALUES ('hall', 'acme'), ('attic', 'zeta');`
	cases := []struct{ name, tenant, acme, zeta string }{
		{"by_column", "owner", "acme", "zeta"},
		{"by_expression", "(SELECT org FROM public.rooms WHERE name = owner)", "hall", "attic"},
		{"by_namespace", "", "acme/7", "zeta"},
	}
	for _, c := range cases {
		spec := table(c.name, []string{"id"}, "body")
		spec.Tenant, spec.Blind = c.tenant, map[string]schema.Blinded{"body": {Purpose: c.name + ".token", Into: "body_token"}}
		if c.tenant == "" {
			spec.Index = &schema.Index{Corpus: c.name, Namespace: "owner", Text: []string{"body"}}
		}
		declared.Tables[c.name] = spec
		script += "CREATE TABLE " + c.name + " (id serial PRIMARY KEY, owner text, body_sealed bytea, body_token bytea UNIQUE);"
	}
	ctx, host := t.Context(), hosttest.New(t, script, declared)
	acme := host.As(engine.Reader{Actor: "ann", Grants: []engine.Grant{{Tenants: []string{"acme"}}}})

	for _, c := range cases {
		table := enginetest.Must(sealrow.For[owned](ctx, host.Engine, c.name))(t)
		rows := []owned{{Owner: c.acme, Body: sealrow.Of("walrus")}, {Owner: c.zeta, Body: sealrow.Of("walrus")}}
		check(t, table.SealAll(ctx, rows))
		for _, row := range rows { // the table's guard works out the tenant for itself
			enginetest.Must(host.Pool.Exec(ctx, "INSERT INTO "+c.name+" VALUES ($1, $2, $3, $4)", row.ID, row.Owner, row.Body, row.BodyToken))(t)
		}
		wantRefusal(t, table.Seal(ctx, &owned{Body: sealrow.Of("walrus")}), "this row has none")
		wantRefusal(t, failure(table.Tokens(ctx, "body", "walrus")), "Table.For")

		tokens := enginetest.Must(table.As(acme).For("acme").Tokens(ctx, "body", "walrus"))(t)
		found := read(t, host, table.As(acme), "SELECT * FROM "+c.name+" WHERE body_token = ANY ($1)", tokens)
		if len(found) != 1 || found[0].Owner != c.acme || found[0].Body.String() != "walrus" {
			t.Errorf("%s: found %v", c.name, found)
		}

		theirs := rows[1]
		check(t, host.Pool.QueryRow(ctx, "SELECT body_sealed FROM "+c.name+" WHERE id = $1", theirs.ID).Scan(&theirs.Body))
		if err := table.As(acme).Open(ctx, &theirs); !errors.Is(err, engine.ErrDenied) {
			t.Errorf("%s: another's row gave %v", c.name, err)
		}
		if err := table.As(acme).For("acme").Open(ctx, &theirs); !errors.Is(err, engine.ErrCorrupt) {
			t.Errorf("%s: another's row, passed off as acme's, gave %v", c.name, err)
		}
	}
}
