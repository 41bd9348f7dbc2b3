package tenant

import (
	"bytes"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

// lastError returns the error that ends a sequence.
func lastError[T any](all iter.Seq2[T, error]) (last error) {
	for _, err := range all {
		last = err
	}
	return last
}

// An erasure deletes the records while another replica's lease on the keys still runs.
func TestAnErasedTenantIsNeverShownAsEmpty(t *testing.T) {
	t.Parallel()
	ctx, cfg := t.Context(), withTenants(enginetest.Postgres(t))
	cfg.Keys.Recheck = 0 // so a lease outlasts the test
	eraser, replica := enginetest.Create(t, cfg), enginetest.Open(t, cfg)
	secret := search.Query{Text: "secret"}
	write(t, replica, "globex")
	for name, read := range map[string]func(ix *engine.Index, tenant string) error{
		"search": func(ix *engine.Index, _ string) error { return errOf(ix.Search(ctx, secret)) },
		"stale search": func(ix *engine.Index, _ string) error {
			return errOf(ix.Search(ctx, search.Query{Text: "secret", MaxStaleness: time.Hour}))
		},
		"several": func(_ *engine.Index, tenant string) error {
			return errOf(replica.Search(ctx, secret, search.Target{Namespace: "globex/agent", Corpus: "notes"}, search.Target{Namespace: tenant + "/agent", Corpus: "notes"}))
		},
		"another corpus": func(_ *engine.Index, tenant string) error {
			return errOf(replica.Index(tenant+"/agent", "unloaded").Search(ctx, secret))
		},
		"count":   func(ix *engine.Index, _ string) error { return errOf(ix.Count(ctx, search.Filter{})) },
		"status":  func(ix *engine.Index, _ string) error { return errOf(ix.Status(ctx)) },
		"purge":   func(ix *engine.Index, _ string) error { return errOf(ix.Purge(ctx, time.Now())) },
		"get":     func(ix *engine.Index, _ string) error { return errOf(ix.Get(ctx, "flushed")) },
		"get all": func(ix *engine.Index, _ string) error { return lastError(ix.GetAll(ctx, "flushed")) },
		"export":  func(ix *engine.Index, _ string) error { return lastError(ix.All(ctx)) },
		"move": func(_ *engine.Index, tenant string) error {
			return errOf(replica.MoveNamespace(ctx, tenant+"/agent", "globex/bought"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := write(t, replica, name)
			c.isWhole(t, replica)
			must(eraser.Tenant(name).Erase(ctx))(t)
			wantKind(t, read(c.index(replica), name), engine.ErrErased)
		})
	}

	t.Run("an export that is cut short", func(t *testing.T) {
		ix, records := replica.Index("large", "notes"), make([]search.Record, 100)
		for i := range records {
			records[i].ID = fmt.Sprint(i)
		}
		check(t, ix.Put(ctx, records...))
		var last error
		exported := 0
		for _, last = range ix.All(ctx) {
			if exported == 0 {
				must(eraser.Tenant("large").Erase(ctx))(t)
			}
			exported++
		}
		wantKind(t, last, engine.ErrErased)
	})
}

func wantNoTenants(t *testing.T, eng *engine.Engine) {
	t.Helper()
	for tenant, err := range eng.Keys().Tenants(t.Context()) {
		t.Fatalf("a read has made %+v, %v", tenant, err)
	}
}

func TestAReadMintsNoRoot(t *testing.T) {
	t.Parallel()
	ctx, cfg := t.Context(), enginetest.Postgres(t)
	cfg.Schema = declared()
	eng := enginetest.Create(t, cfg)
	earlier := write(t, eng, "earlier")
	check(t, eng.Close())

	cfg = withTenants(cfg)
	eng = enginetest.Open(t, cfg)
	view := eng.As(engine.Reader{Actor: "ann", Grants: []engine.Grant{{AllNamespaces: true, ReadOnly: true}}})
	page := search.Query{Text: "secret", Limit: 1}
	for tenant, hits := range map[string]int{"unwritten": 0, "earlier": 1} {
		ix, email := view.Index(tenant+"/agent", "notes"), []byte("ann@example.com")
		if found := must(ix.Search(ctx, page))(t); len(found.Hits) != hits || (found.Next != "") != (hits > 0) {
			t.Fatalf("%s has %+v", tenant, found)
		}
		must(ix.CountMatches(ctx, page))(t)
		check(t, lastError(ix.All(ctx)))
		must(must(view.Field("jobs.payload"))(t).For(tenant).OpenOr(ctx, engine.Key(1), engine.Ciphertext{}, []byte("plain")))(t)
		tokens, token := must(eng.Tenant(tenant).Tokens(ctx, "contacts.email", email))(t), must(view.Tenant(tenant).Blind(ctx, "contacts.email", email))(t)
		if len(tokens) != 1 || !bytes.Equal(tokens[0], earlier.token) || !bytes.Equal(token, earlier.token) {
			t.Errorf("%s is not looked up by the token from before there were tenants", tenant)
		}
		wantNoTenants(t, eng)
	}

	audited := map[string]int{}
	for event, err := range eng.Events(ctx, engine.ReadTrail, time.Time{}) {
		check(t, err)
		audited[event.Tenant] += len(event.IDs)
	}
	if audited["earlier"] != 4 || audited["unwritten"] != 1 {
		t.Errorf("the audit has so many IDs: %v", audited)
	}

	// Once the tenant has a root, this replica's cursors must be those of any other.
	write(t, eng, "earlier")
	page.After = must(earlier.index(eng).Search(ctx, page))(t).Next
	must(earlier.index(enginetest.Open(t, cfg)).Search(ctx, page))(t)

	// What the audit sealed for want of a root goes at the first re-encryption after an erasure.
	must(eng.Tenant("earlier").Erase(ctx))(t)
	must(eng.Keys().Reencrypt(ctx, engine.ReencryptOptions{}))(t)
	for _, event := range must(enginetest.Parts(eng).Store.Events(ctx, "reads", time.Time{}, 0, 100))(t) {
		if event.Tenant == "earlier" && event.Sealed != nil {
			t.Errorf("the instance's keys still open %+v", event)
		}
	}
}
