package tenant

import (
	"bytes"
	"context"
	"encoding/hex"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

func withNotes(cfg engine.Config) engine.Config {
	cfg.Schema.Tables = map[string]schema.Table{"notes": {
		Key: []string{"id"}, Tenant: "org", Seal: map[string]schema.Sealed{"body": {Purpose: "notes.body", Into: "body_sealed"}},
	}}
	return cfg
}

const (
	createNotes = `CREATE TABLE notes (id int PRIMARY KEY, org text, body_sealed bytea)`
	// loseRoots is what a failover to a standby that lags does to a new tenant.
	loseRoots = `DELETE FROM sealdex.tenants; DELETE FROM sealdex.tenant_roots`
)

// Nothing here uses the tenant after its seal, so the end of its lease would never repair it.
func TestARootThatAFailoverLostIsPutBackAfterASeal(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"running", "closed"} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			ctx, cfg := t.Context(), withNotes(withTenants(enginetest.Postgres(t)))
			cfg.Keys.Recheck = 0
			pgtest.Exec(t, cfg.PostgresURL, createNotes)
			eng, db := enginetest.Create(t, cfg), pgtest.Pool(t, cfg.PostgresURL)
			body := must(eng.Field("notes.body"))(t).For("acme")
			must(body.Seal(ctx, engine.Key(0), []byte("the first")))(t)
			pgtest.Exec(t, cfg.PostgresURL, loseRoots)
			sealed := must(body.Seal(ctx, engine.Key(1), []byte("a note")))(t)
			if ending == "closed" {
				check(t, eng.Close())
			}
			eventually(t, "an insert", func() bool { return errOf(db.Exec(ctx, `INSERT INTO notes VALUES (1, 'acme', $1)`, sealed)) == nil })
			must(must(enginetest.Open(t, cfg).Field("notes.body"))(t).For("acme").Open(ctx, engine.Key(1), sealed))(t)
		})
	}
}

func TestResealingTheAuditPutsBackALostRoot(t *testing.T) {
	t.Parallel()
	ctx, cfg := t.Context(), withTenants(enginetest.Postgres(t))
	cfg.Keys.Recheck = 0
	eng := enginetest.Create(t, cfg)
	view := eng.As(engine.Reader{Actor: "ann", Grants: []engine.Grant{{AllNamespaces: true}}})
	for _, tenant := range []string{"acme", "globex"} {
		write(t, eng, tenant)
		must(view.Index(tenant+"/agent", "notes").Get(ctx, "flushed"))(t)
	}
	trails := enginetest.Parts(eng).Audit.Store
	events := must(trails.Events(ctx, store.ReadTrail, time.Time{}, 0, 10))(t)
	pgtest.Exec(t, cfg.PostgresURL, loseRoots)
	check(t, trails.ResealEvents(ctx, events))
	for event, err := range enginetest.Open(t, cfg).Events(ctx, engine.ReadTrail, time.Time{}) {
		if err != nil || len(event.IDs) != 1 {
			t.Errorf("%+v, %v", event, err)
		}
	}
}

// Whoever can write only to the content's store must not be able to have the key store's roots
// destroyed, and with them every backup of the content.
func TestATombstoneThatSealdexDidNotWriteErasesNothing(t *testing.T) {
	t.Parallel()
	onEveryLayout(t, func(t *testing.T, cfg engine.Config) {
		ctx, eng := t.Context(), enginetest.Create(t, cfg)
		acme := write(t, eng, "acme")
		write(t, eng, "globex")
		must(eng.Tenant("globex").Erase(ctx))(t)
		var backup bytes.Buffer
		must(eng.Keys().BackupTenants(ctx, &backup))(t)

		content := enginetest.Parts(eng).Store
		copied, row := must(content.Tenant(ctx, "globex"))(t).Tombstone, must(content.Tenant(ctx, "acme"))(t)
		check(t, content.SwapTenant(ctx, row.Revision, store.Tenant{Name: "acme", Revision: row.Revision + 1, Tombstone: copied}))
		check(t, eng.Close())
		eng = enginetest.Open(t, cfg)
		if cfg.Tenants.Dir+cfg.Tenants.PostgresURL == "" { // the roots were overwritten, and a backup must be able to undo that
			wantKind(t, errOf(acme.index(eng).Get(ctx, "flushed")), engine.ErrRecoveryRequired)
			must(eng.Keys().Merge(ctx, &backup))(t)
		}
		write(t, eng, "acme")
		acme.isWhole(t, eng)
		wantKind(t, errOf(eng.Index("globex/agent", "notes").Get(ctx, "flushed")), engine.ErrErased)
	})
}

func TestAChangeToTheRecordOfTenancyIsFound(t *testing.T) {
	t.Parallel()
	ctx, cfg := t.Context(), enginetest.Embedded(t)
	check(t, enginetest.Create(t, cfg).Close())
	eng := enginetest.Open(t, withTenants(cfg))
	must(eng.Keys().Check(ctx))(t)
	check(t, enginetest.Parts(eng).Store.UpdateKeys(ctx, func(s *store.KeyState) error {
		s.Descriptor.History.Tenancy = &store.Tenancy{Separator: "/"} // as if no content were older than its tenant's key
		return nil
	}))
	wantKind(t, errOf(eng.Keys().Check(ctx)), engine.ErrCorrupt)
}

func TestADamagedEnvelopeDoesNotCountAsUnmovedContent(t *testing.T) {
	t.Parallel()
	ctx, eng := t.Context(), enginetest.Create(t, withNotes(withTenants(enginetest.Embedded(t))))
	body := must(eng.Field("notes.body"))(t).For("acme")
	sealed := must(body.Seal(ctx, engine.Key(1), []byte("a note")))(t)
	sealed.Bytes()[0] ^= 0x80 // which says that it is under the instance's keys
	wantKind(t, errOf(body.Open(ctx, engine.Key(1), sealed)), engine.ErrCorrupt)
	if must(enginetest.Parts(eng).Ring.State(ctx))(t).Descriptor.History.Tenancy.Adopted {
		t.Error("the instance is now said to have content from before its tenants")
	}
}

// faulty is a KEK that can be made to unwrap the wrong bytes, and report no error.
type faulty struct {
	custody.KeyWrapper
	failing *atomic.Bool
}

func (f faulty) Unwrap(ctx context.Context, wrapped []byte, b custody.Binding) ([]byte, error) {
	secret, err := f.KeyWrapper.Unwrap(ctx, wrapped, b)
	if f.failing.Load() {
		clear(secret)
	}
	return secret, err
}

func TestNothingIsSealedUnderARootThatUnwrapsWrongly(t *testing.T) {
	t.Parallel()
	kek, cfg := faulty{enginetest.KEK(t), new(atomic.Bool)}, withTenants(enginetest.Embedded(t))
	cfg.Tenants.KEKs = func(context.Context, string) ([]custody.KeyWrapper, error) { return []custody.KeyWrapper{kek}, nil }
	eng := enginetest.Create(t, cfg)
	acme := write(t, eng, "acme")
	check(t, eng.Close())
	kek.failing.Store(true)
	eng = enginetest.Open(t, cfg)
	acme.fails(t, eng, engine.ErrLocked)
	wantKind(t, eng.Tenant("acme").RemoveKEK(t.Context()), engine.ErrLocked) // which would store the wrong bytes for good
	kek.failing.Store(false)
	eventually(t, "an unlocking", func() bool { return errOf(acme.index(eng).Get(t.Context(), "flushed")) == nil })
}

// witness is a KEK that keeps what it was given to wrap.
type witness struct {
	custody.KeyWrapper
	secret *[]byte
}

func (w witness) Wrap(ctx context.Context, secret []byte, b custody.Binding) ([]byte, error) {
	*w.secret = bytes.Clone(secret)
	return w.KeyWrapper.Wrap(ctx, secret, b)
}

func TestScanFindsTenantsRoots(t *testing.T) {
	t.Parallel()
	ctx, cfg := t.Context(), withTenants(enginetest.Embedded(t))
	keks := map[string]witness{}
	for _, tenant := range []string{"ordinary", "own", "locked"} {
		keks[tenant] = witness{enginetest.KEK(t), new([]byte)}
	}
	cfg.Tenants.KEKs = func(_ context.Context, tenant string) ([]custody.KeyWrapper, error) {
		if kek, ok := keks[tenant]; ok {
			return []custody.KeyWrapper{kek}, nil
		}
		return nil, nil
	}
	eng := enginetest.Create(t, cfg)
	for _, tenant := range []string{"ordinary", "own", "locked", "erased"} {
		write(t, eng, tenant)
	}
	check(t, eng.Tenant("ordinary").RemoveKEK(ctx))
	must(eng.Tenant("erased").Erase(ctx))(t)
	check(t, eng.Close())
	delete(keks, "locked")

	scanner := must(migrate.NewScanner(ctx, "quixotrelling", enginetest.Open(t, cfg)))(t)
	for tenant, kek := range keks {
		findings := must(scanner.Stream(ctx, "log", strings.NewReader("root="+hex.EncodeToString(*kek.secret))))(t)
		if !slices.ContainsFunc(findings, func(f migrate.Finding) bool { return strings.HasPrefix(f.Form, "tenant's root ") }) {
			t.Errorf("the root of %s is not among %+v", tenant, findings)
		}
	}
}
