package tenant

import (
	"bytes"
	"fmt"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/kmstest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestNothingMovedBetweenTenantsOpens(t *testing.T) {
	onEveryLayout(t, func(t *testing.T, cfg engine.Config) {
		ctx, eng := t.Context(), enginetest.Create(t, cfg)
		acme, globex := write(t, eng, "acme"), write(t, eng, "globex")
		payload := must(eng.Field("jobs.payload"))(t)
		shared := must(payload.Seal(ctx, engine.Key(1), []byte("nobody's")))(t)
		for _, err := range []error{
			errOf(payload.For("globex").Open(ctx, engine.Key(1), acme.queued)), errOf(payload.For("nobody").Open(ctx, engine.Key(1), acme.queued)),
			errOf(payload.Open(ctx, engine.Key(1), acme.queued)), errOf(payload.For("acme").Open(ctx, engine.Key(1), shared)),
		} {
			wantKind(t, err, engine.ErrCorrupt)
		}
		login := func(tenant string) []byte {
			return must(eng.Tenant(tenant).Blind(ctx, "users.login", []byte("ann")))(t)
		}
		if bytes.Equal(acme.token, globex.token) || !bytes.Equal(login("acme"), login("globex")) {
			t.Error("only a purpose that says so may have equal tokens in two tenants")
		}

		// Each envelope of acme's index is tried in globex's scope, with all else about its place right.
		parts, name := enginetest.Parts(eng), store.Index{Namespace: "acme/agent", Corpus: "notes"}
		stored := map[string][]byte{"flushed": must(parts.Store.Get(ctx, name, []string{"flushed"}))(t)[0].Envelope}
		for _, id := range must(parts.Store.Segments(ctx, name))(t) {
			stored[id.String()] = must(parts.Store.Segment(ctx, name, id))(t)
		}
		for id, sealed := range stored {
			if sealed[0] != envelope.VersionTenant || len(stored) < 2 {
				t.Errorf("%s, of %d, is not under the tenant's root", id, len(stored))
			}
			for _, purpose := range []string{records.Purpose, index.SegmentPurpose} {
				wantKind(t, errOf(parts.Ring.For("globex").Open(ctx, purpose, records.Key(name, id), sealed)), engine.ErrCorrupt)
			}
		}
		check(t, eng.Close())
		eng = enginetest.Open(t, cfg)
		acme.isWhole(t, eng)
		globex.isWhole(t, eng)
		wantKind(t, errOf(eng.Tenant("nobody").Status(ctx)), engine.ErrNotFound)
	})
}

func TestAReaderIsHeldToItsTenant(t *testing.T) {
	ctx, eng := t.Context(), enginetest.Create(t, withTenants(enginetest.Embedded(t)))
	acme, globex := write(t, eng, "acme"), write(t, eng, "globex")
	for _, grant := range []engine.Grant{{Namespaces: []string{"acme/agent"}}, {Tenants: []string{"acme"}}, {Tenants: []string{"acme"}, ReadOnly: true}} {
		view := eng.As(engine.Reader{Actor: "ann", Grants: []engine.Grant{grant}})
		payload := must(view.Field("jobs.payload"))(t)
		must(payload.For("acme").Open(ctx, engine.Key(1), acme.queued))(t)
		must(view.Index("acme/agent", "notes").Get(ctx, "flushed"))(t)
		wantKind(t, errOf(view.Index("globex/agent", "notes").Get(ctx, "flushed")), engine.ErrNotFound)
		for _, err := range []error{
			errOf(payload.For("globex").Open(ctx, engine.Key(1), globex.queued)), errOf(payload.For("globex").Seal(ctx, engine.Key(1), []byte("x"))),
			errOf(payload.For("globex").OpenOr(ctx, engine.Key(1), engine.Ciphertext{}, []byte("plain"))),
			errOf(view.Tenant("globex").Blind(ctx, "contacts.email", []byte("x"))), errOf(view.Tenant("acme").Erase(ctx)), view.Tenant("acme").Rotate(ctx),
		} {
			wantKind(t, err, engine.ErrDenied)
		}
		var refusal error
		if grant.ReadOnly {
			refusal = engine.ErrDenied
		}
		ix := view.Index("acme/agent", "notes")
		for _, err := range []error{errOf(payload.For("acme").Seal(ctx, engine.Key(2), []byte("x"))), ix.Put(ctx, search.Record{ID: "new"}), ix.Delete(ctx, "new")} {
			wantKind(t, err, refusal)
		}
		if names := must(view.Indexes(ctx))(t); len(names) != 1 {
			t.Errorf("it sees %v", names)
		}
	}
}

func TestMistakenTenantsAreRefused(t *testing.T) {
	ctx, cfg := t.Context(), withTenants(enginetest.Embedded(t))
	cfg.Schema.Tables = map[string]schema.Table{"notes": {
		Key: []string{"id"}, Tenant: "org", Seal: map[string]schema.Sealed{"body": {Purpose: "notes.body", Into: "body_sealed"}},
		Blind: map[string]schema.Blinded{"digest": {Purpose: "notes.digest", Into: "digest_token"}},
	}}
	eng := enginetest.Create(t, cfg)
	body := must(eng.Field("notes.body"))(t)
	for _, field := range []*engine.Field{body, body.For(""), body.For("acme/agent")} {
		wantKind(t, errOf(field.Seal(ctx, engine.Key(1), []byte("x"))), engine.ErrInvalid)
	}
	wantKind(t, errOf(eng.Blind(ctx, "notes.digest", []byte("x"))), engine.ErrInvalid)
	wantKind(t, errOf(eng.Tenant("amce").Erase(ctx)), engine.ErrNotFound)
	check(t, eng.Close())

	without, otherSeparator, inside := cfg, cfg, cfg
	without.Schema.Tenants, otherSeparator.Schema.Tenants.Separator, inside.Tenants.Dir = schema.Tenants{}, ":", filepath.Join(cfg.Dir, "keys")
	together := withTenants(enginetest.Postgres(t))
	check(t, enginetest.Create(t, together).Close())
	together.Tenants.PostgresURL = together.PostgresURL + "&application_name=keys"
	for _, cfg := range []engine.Config{without, otherSeparator, inside, together} {
		wantKind(t, errOf(engine.Open(ctx, cfg)), engine.ErrInvalid)
	}
}

func TestWithoutTenantsForChangesNothing(t *testing.T) {
	cfg := enginetest.Embedded(t)
	cfg.Schema = declared()
	eng := enginetest.Create(t, cfg)
	c := write(t, eng, "acme")
	must(must(eng.Field("jobs.payload"))(t).Open(t.Context(), engine.Key(1), c.queued))(t)
	if !bytes.Equal(c.token, must(eng.Blind(t.Context(), "contacts.email", []byte("ann@example.com")))(t)) {
		t.Error("the token is not the instance's")
	}
	wantKind(t, errOf(eng.Tenant("acme").Erase(t.Context())), engine.ErrInvalid)
}

func TestReplicasThatRaceEndWithOneRoot(t *testing.T) {
	beside, inFolder := withTenants(enginetest.Postgres(t)), withTenants(enginetest.Postgres(t))
	inFolder.Tenants.Dir = t.TempDir()
	for _, cfg := range []engine.Config{beside, inFolder, apart(t, withTenants(enginetest.Postgres(t)))} {
		replicas := []*engine.Engine{enginetest.Create(t, cfg), enginetest.Open(t, cfg), enginetest.Open(t, cfg)}
		for n := range 4 {
			tenant := fmt.Sprint("tenant", n)
			var racing errgroup.Group
			for i := range 2 * len(replicas) {
				racing.Go(func() error {
					return replicas[i/2].Index(tenant, "notes").Put(t.Context(), search.Record{ID: fmt.Sprint(i), Text: "word"})
				})
			}
			check(t, racing.Wait())
			roots, hits := must(replicas[0].Tenant(tenant).Status(t.Context()))(t).Roots, enginetest.IDs(t, replicas[1].Index(tenant, "notes"), search.Query{Text: "word"})
			if len(roots) != 1 || len(hits) != 6 {
				t.Fatalf("there are %d roots and %d records", len(roots), len(hits))
			}
		}
	}
}

func TestOrdinaryTenantsCostNoCustodianCallAndSealsNoWrite(t *testing.T) {
	ctx, key, cfg := t.Context(), kmstest.Google(t), apart(t, withTenants(enginetest.Postgres(t)))
	cfg.Custody, cfg.Keys.Recheck = []custody.KeyWrapper{key.Open(t)}, 0
	eng := enginetest.Create(t, cfg)
	calls := key.Calls()
	for n := range 10 {
		write(t, eng, fmt.Sprint("tenant", n)).isWhole(t, eng)
	}
	if key.Calls() != calls {
		t.Errorf("ten tenants cost %d calls", key.Calls()-calls)
	}
	versions := func() (all string) {
		check(t, pgtest.Pool(t, cfg.Tenants.PostgresURL).QueryRow(ctx, `SELECT string_agg(xmin::text, ' ' ORDER BY name) FROM sealdex_keys.tenants`).Scan(&all))
		check(t, pgtest.Pool(t, cfg.PostgresURL).QueryRow(ctx, `SELECT $1::text || sum(seal_count) FROM sealdex.content_keys`, all).Scan(&all))
		return all
	}
	before := versions()
	cfg.Custody = []custody.KeyWrapper{key.Open(t)}
	payload := payloads(t, enginetest.Open(t, cfg), "tenant3")
	for n := range 1000 {
		must(payload.Seal(ctx, engine.Key(n), []byte("job")))(t)
	}
	if after := versions(); after != before {
		t.Errorf("sealing changed the keys from %s to %s", before, after)
	}
}

func TestANamespaceChangesHands(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		ctx, eng := t.Context(), enginetest.Create(t, withTenants(cfg))
		acme := write(t, eng, "acme")
		write(t, eng, "globex")
		wantKind(t, errOf(eng.MoveNamespace(ctx, "acme/agent", "globex/agent")), engine.ErrAlreadyExists)
		acme.isWhole(t, eng)

		// As if an earlier run had been killed between copying a record and deleting it.
		bought := eng.Index("globex/bought", "notes")
		check(t, bought.Put(ctx, must(acme.index(eng).Get(ctx, "flushed"))(t)))
		if n := must(eng.MoveNamespace(ctx, "acme/agent", "globex/bought"))(t); n != 2 || must(acme.index(eng).Count(ctx, search.Filter{}))(t) != 0 {
			t.Fatalf("%d records moved", n)
		}
		must(eng.Tenant("acme").Erase(ctx))(t)
		if hits := enginetest.IDs(t, bought, search.Query{Text: "secret"}); len(hits) != 2 {
			t.Errorf("the buyer has %v", hits)
		}
	})
}
