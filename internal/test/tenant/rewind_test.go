package tenant

import (
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

// A tenant's roots are sealed under a key of the instance's. If a restore or a failover has removed
// that key, storing them would make all of the tenant's content depend on one process's memory.
func TestRootsAreNotStoredUnderAKeyThatTheStoreHasLost(t *testing.T) {
	t.Parallel()
	put := func(tenant string) func(*engine.Engine) error {
		return func(eng *engine.Engine) error {
			return eng.Index(tenant+"/agent", "other").Put(t.Context(), search.Record{ID: "1", Text: "acknowledged"})
		}
	}
	for name, change := range map[string]func(*engine.Engine) error{
		"a first root":       put("globex"),
		"a root is put back": put("acme"),
		"a rotation":         func(eng *engine.Engine) error { return eng.Tenant("initech").Rotate(t.Context()) },
	} {
		t.Run(name, func(t *testing.T) {
			cfg := withTenants(enginetest.Postgres(t))
			cfg.Keys.Recheck = 0 // so that nothing in the background puts the key back first
			ctx, eng := t.Context(), enginetest.Create(t, cfg)
			acme, initech := write(t, eng, "acme"), write(t, eng, "initech")
			dump := pgtest.Dump(t, cfg.PostgresURL, "--clean")
			check(t, eng.Keys().Rotate(ctx))
			check(t, eng.Tenant("acme").Rotate(ctx))
			acme.isWhole(t, eng)
			pgtest.Restore(t, cfg.PostgresURL, dump)
			check(t, change(eng))

			// This is all that a kill would leave.
			survivor := enginetest.Open(t, backUp(t, eng, cfg)())
			acme.isWhole(t, survivor)
			initech.isWhole(t, survivor)
			must(survivor.Verify(ctx, engine.VerifyOptions{}))(t)
		})
	}
}
