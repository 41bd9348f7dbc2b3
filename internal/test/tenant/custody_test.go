package tenant

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/kmstest"
)

func TestATenantsKEKIsAddedReplacedAndRemovedLive(t *testing.T) {
	t.Parallel()
	cfg := withTenants(enginetest.Postgres(t))
	ctx, operator, replica := t.Context(), enginetest.Create(t, cfg), enginetest.Open(t, cfg)
	acme, tenant := write(t, replica, "acme"), operator.Tenant("acme")
	stored := func() []byte {
		return must(enginetest.Parts(operator).Store.Get(ctx, store.Index{Namespace: "acme/agent", Corpus: "notes"}, []string{"flushed"}))(t)[0].Envelope
	}
	before := stored()
	wantKind(t, tenant.RewrapURL(ctx, "env:SEALDEX_TEST_UNSET"), engine.ErrInvalid)
	wantKind(t, tenant.Rewrap(ctx, enginetest.KEK(t)), engine.ErrInvalid) // no replica could find it

	refusing := kmstest.Vault(t)
	refusing.Revoke()
	wantKind(t, tenant.RewrapURL(ctx, refusing.URL), engine.ErrInvalid) // and the tenant is not locked

	var former kmstest.Key
	for _, newKey := range []func(testing.TB) kmstest.Key{kmstest.Env, kmstest.AWS, kmstest.Google, kmstest.Vault} {
		key := newKey(t)
		check(t, tenant.RewrapURL(ctx, key.URL))
		if former.Revoke != nil {
			former.Revoke()
		}
		check(t, tenant.Rotate(ctx))
		if status := must(tenant.Status(ctx))(t); status.KEK != must(key.Open(t).ID(ctx))(t) || status.Problem != "" {
			t.Fatalf("%+v", status)
		}
		acme.isWhole(t, replica)
		acme.isWhole(t, enginetest.Open(t, cfg))
		former = key
	}
	check(t, tenant.RemoveKEK(ctx))
	former.Revoke()
	acme.isWhole(t, replica)
	acme.isWhole(t, enginetest.Open(t, cfg))
	if !bytes.Equal(stored(), before) {
		t.Error("content was touched")
	}
}

func TestARefusalLocksOneTenantAndAnOutageNone(t *testing.T) {
	t.Parallel()
	key, cfg := kmstest.Vault(t), withTenants(enginetest.Postgres(t))
	ctx, first := t.Context(), enginetest.Create(t, cfg)
	acme, globex := write(t, first, "acme"), write(t, first, "globex")
	check(t, first.Close())
	// The KEK is configured only after the tenant's first write.
	cfg.Tenants.Custody, cfg.Indexes.SweepEvery, cfg.Indexes.FlushAfter = map[string]string{"acme": key.URL}, lease, lease
	replicas := []*engine.Engine{enginetest.Open(t, cfg), enginetest.Open(t, cfg)}
	for _, eng := range replicas {
		acme.isWhole(t, eng)
	}

	resume := key.Interrupt()
	calls := key.Calls()
	eventually(t, "a re-check", func() bool {
		acme.isWhole(t, replicas[0])
		return key.Calls() > calls
	})
	cold := enginetest.Open(t, cfg)
	wantKind(t, errOf(acme.index(cold).Get(ctx, "flushed")), engine.ErrUnavailable)
	globex.isWhole(t, cold)
	check(t, cold.Health(ctx))
	resume()

	restore := key.Revoke()
	for _, eng := range replicas {
		eventually(t, "a lock", func() bool { return errors.Is(errOf(acme.index(eng).Get(ctx, "flushed")), engine.ErrLocked) })
		if loaded := eng.Stats().LoadedIndexes; loaded > 1 {
			t.Errorf("%d indexes are in memory", loaded)
		}
		acme.fails(t, eng, engine.ErrLocked)
		globex.isWhole(t, eng)
		check(t, eng.Health(ctx))
	}
	must(replicas[0].Verify(ctx, engine.VerifyOptions{}))(t)
	if r, err := replicas[0].Keys().Reencrypt(ctx, engine.ReencryptOptions{}); r.Done || !errors.Is(err, engine.ErrLocked) {
		t.Errorf("re-encryption passes over a locked tenant with %+v, %v", r, err)
	}
	restore()
	for _, eng := range replicas {
		eventually(t, "an unlocking", func() bool { return errors.Join(acme.reads(t, eng)...) == nil })
	}

	key.Revoke()
	e := new(must(replicas[0].Tenant("acme").Erase(ctx))(t))
	if r := reach(t, e, "backups that hold its roots and were taken after"); !strings.Contains(r.Note, key.Name) {
		t.Errorf("%+v", r)
	}
}

func TestBackupsUnderATenantsKEKExpireLikeAnyOther(t *testing.T) {
	t.Parallel()
	cfg := withTenants(enginetest.Embedded(t))
	cfg.BackupRetention, cfg.Tenants.Custody = time.Hour, map[string]string{"acme": kmstest.Env(t).URL}
	eng := enginetest.Create(t, cfg)
	write(t, eng, "acme")
	e := new(must(eng.Tenant("acme").Erase(t.Context()))(t))
	if r := reach(t, e, "backups that hold its roots"); !r.By.Equal(e.Erased.Add(time.Hour)) {
		t.Errorf("%+v", r)
	}
}

// stuck is a KEK whose calls wait.
type stuck struct {
	custody.KeyWrapper
	entered chan struct{}
	release <-chan struct{}
}

func (s stuck) Unwrap(ctx context.Context, wrapped []byte, b custody.Binding) ([]byte, error) {
	select {
	case s.entered <- struct{}{}:
	default:
	}
	select {
	case <-s.release:
		return s.KeyWrapper.Unwrap(ctx, wrapped, b)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestOneTenantsStuckCustodianDelaysNoOther(t *testing.T) {
	t.Parallel()
	keks := map[string]custody.KeyWrapper{"acme": enginetest.KEK(t), "globex": enginetest.KEK(t)}
	cfg := withTenants(enginetest.Embedded(t))
	cfg.Tenants.KEKs = func(_ context.Context, tenant string) ([]custody.KeyWrapper, error) {
		return []custody.KeyWrapper{keks[tenant]}, nil
	}
	eng := enginetest.Create(t, cfg)
	acme, globex := write(t, eng, "acme"), write(t, eng, "globex")
	check(t, eng.Close())

	entered, release := make(chan struct{}, 1), make(chan struct{})
	keks["acme"] = stuck{keks["acme"], entered, release}
	eng = enginetest.Open(t, cfg)
	var waiting errgroup.Group
	for range 20 {
		waiting.Go(func() error { return errOf(acme.index(eng).Get(t.Context(), "flushed")) })
	}
	<-entered
	globex.isWhole(t, eng)
	write(t, eng, "initech").isWhole(t, eng)
	close(release)
	check(t, waiting.Wait())
	check(t, eng.Close())

	delete(keks, "acme")
	acme.fails(t, enginetest.Open(t, cfg), engine.ErrLocked)
}

// Otherwise an ordinary recovery would take away, without a word, the customer's power to cut off access.
func TestAnOlderKeyStoreDoesNotUndoARewrap(t *testing.T) {
	t.Parallel()
	withKeysApart(t, func(t *testing.T, cfg engine.Config) {
		ctx, eng, key := t.Context(), enginetest.Create(t, cfg), kmstest.Vault(t)
		acme, globex := write(t, eng, "acme"), write(t, eng, "globex")
		var older bytes.Buffer
		must(eng.Keys().BackupTenants(ctx, &older))(t)
		restoreContent := backUp(t, eng, cfg)
		check(t, eng.Tenant("acme").RewrapURL(ctx, key.URL))
		check(t, eng.Close())
		acme.isWhole(t, enginetest.Open(t, restoreContent())) // older content is no reason to refuse

		cfg = apart(t, cfg)
		must(engine.RestoreTenants(ctx, cfg, &older))(t)
		eng = enginetest.Open(t, cfg)
		check(t, eng.Tenant("acme").Rotate(ctx))
		acme.fails(t, eng, engine.ErrRecoveryRequired)
		globex.isWhole(t, eng)
		if report, _ := eng.Verify(ctx, engine.VerifyOptions{}); len(report.Problems) != 1 || !strings.Contains(report.Problems[0], `"acme"`) {
			t.Errorf("the tenant is not named once in %+v", report)
		}
		check(t, eng.Tenant("acme").RewrapURL(ctx, key.URL))
		acme.isWhole(t, eng)
	})
}
