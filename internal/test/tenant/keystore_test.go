package tenant

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestAnEmptyOrForeignKeyStoreMintsNothing(t *testing.T) {
	t.Parallel()
	withKeysApart(t, func(t *testing.T, cfg engine.Config) {
		ctx, eng := t.Context(), enginetest.Create(t, cfg)
		acme, erased := write(t, eng, "acme"), write(t, eng, "erased")
		var backup bytes.Buffer
		must(eng.Keys().BackupTenants(ctx, &backup))(t)
		late := write(t, eng, "late")
		write(t, eng, "brief")
		must(eng.Tenant("brief").Erase(ctx))(t)
		must(eng.Tenant("erased").Erase(ctx))(t)
		check(t, eng.Close())

		// The other instance has the same ID and KEK.
		empty, other := apart(t, cfg), apart(t, cfg)
		if other.Dir != "" {
			other.Dir = t.TempDir()
		} else {
			other.PostgresURL = pgtest.Database(t)
		}
		wantKind(t, errOf(enginetest.Create(t, other).Keys().Merge(ctx, bytes.NewReader(backup.Bytes()))), engine.ErrRecoveryRequired)
		foreign := cfg
		foreign.Tenants = other.Tenants
		wantKind(t, errOf(engine.Open(ctx, empty)), engine.ErrRecoveryRequired)
		wantKind(t, errOf(engine.Open(ctx, foreign)), engine.ErrRecoveryRequired)
		wantKind(t, errOf(engine.RestoreTenants(ctx, foreign, bytes.NewReader(backup.Bytes()))), engine.ErrRecoveryRequired)

		must(engine.RestoreTenants(ctx, empty, &backup))(t)
		eng = enginetest.Open(t, empty)
		acme.isWhole(t, eng)
		erased.fails(t, eng, engine.ErrErased)
		late.fails(t, eng, engine.ErrRecoveryRequired)

		var listed []string
		for tenant, err := range eng.Keys().Tenants(ctx) {
			check(t, err)
			listed = append(listed, tenant.Name)
		}
		if !slices.Contains(listed, "brief") {
			t.Errorf("the key store has %v, and not the tombstone that is newer than its backup", listed)
		}
		report, err := eng.Verify(ctx, engine.VerifyOptions{})
		wantKind(t, err, engine.ErrCorrupt)
		if len(report.Problems) != 1 || !strings.Contains(report.Problems[0], `"late"`) {
			t.Errorf("the lost tenant is not named once in %+v", report)
		}
	})
}

func TestHealthFailsWhenTheKeyStoreIsGone(t *testing.T) {
	t.Parallel()
	withKeysApart(t, func(t *testing.T, cfg engine.Config) {
		ctx, eng := t.Context(), enginetest.Create(t, cfg)
		check(t, eng.Health(ctx))
		if cfg.Tenants.Dir != "" {
			check(t, os.RemoveAll(cfg.Tenants.Dir))
		} else {
			pgtest.Exec(t, cfg.Tenants.PostgresURL, `DROP SCHEMA sealdex_keys CASCADE`)
		}
		wantKind(t, eng.Health(ctx), engine.ErrRecoveryRequired)
		err := eng.Index("acme/agent", "notes").Put(ctx, search.Record{ID: "1", Text: "refused"})
		if err == nil || !strings.Contains(err.Error(), "tenant restore") {
			t.Errorf("a write gives %v", err)
		}
	})
}

func TestOlderContentOpensWithANewerKeyStore(t *testing.T) {
	t.Parallel()
	withKeysApart(t, func(t *testing.T, cfg engine.Config) {
		next := enginetest.KEK(t)
		cfg.Custody = append(cfg.Custody, next)
		ctx, eng := t.Context(), enginetest.Create(t, cfg)
		acme := write(t, eng, "acme")
		restore := backUp(t, eng, cfg)

		check(t, eng.Keys().Rotate(ctx))
		check(t, eng.Tenant("acme").Rotate(ctx))
		if r := must(eng.Keys().Reencrypt(ctx, engine.ReencryptOptions{}))(t); r.Resealed != 2 || r.Indexes != 1 {
			t.Errorf("after the tenant's rotation: %+v", r)
		}
		must(eng.Keys().Rewrap(ctx, next, engine.RewrapOptions{}))(t)
		check(t, eng.Close())
		cfg.Custody = cfg.Custody[1:]
		acme.isWhole(t, enginetest.Open(t, cfg))

		eng = enginetest.Open(t, restore())
		acme.isWhole(t, eng)
		write(t, eng, "acme").isWhole(t, eng)
	})
}

func TestQueuedEnvelopesOpenAfterAMerge(t *testing.T) {
	t.Parallel()
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		cfg = withTenants(cfg)
		ctx, eng := t.Context(), enginetest.Create(t, cfg)
		write(t, eng, "acme")
		restore := backUp(t, eng, cfg)
		check(t, eng.Keys().Rotate(ctx))
		check(t, eng.Tenant("acme").Rotate(ctx))
		queued := map[string]engine.Ciphertext{"acme": write(t, eng, "acme").queued, "new": write(t, eng, "new").queued}
		shared := must(must(eng.Field("jobs.payload"))(t).Seal(ctx, engine.Key(1), []byte("job")))(t)
		var exported bytes.Buffer
		must(eng.Keys().Export(ctx, &exported))(t)

		eng = enginetest.Open(t, restore())
		opens := func(want error) {
			t.Helper()
			wantKind(t, errOf(must(eng.Field("jobs.payload"))(t).Open(ctx, engine.Key(1), shared)), want)
			for tenant, sealed := range queued {
				wantKind(t, errOf(payloads(t, eng, tenant).Open(ctx, engine.Key(1), sealed)), want)
			}
		}
		opens(engine.ErrCorrupt)
		check(t, eng.Tenant("acme").Rotate(ctx)) // so that the two rows have parted
		after := write(t, eng, "acme")
		text := exported.String()
		wantKind(t, errOf(eng.Keys().Merge(ctx, strings.NewReader(text[:len(text)/2]))), engine.ErrInvalid)
		wantKind(t, errOf(eng.Keys().Merge(ctx, strings.NewReader(strings.Replace(text, `"new"`, `"wen"`, 1)))), engine.ErrRecoveryRequired)
		if counts := must(eng.Keys().Merge(ctx, strings.NewReader("\uFEFF"+text)))(t); counts.Keys == 0 || counts.Tenants != 2 {
			t.Errorf("%+v", counts)
		}
		opens(nil)
		after.isWhole(t, eng)
		must(eng.Keys().Check(ctx))(t)
		if counts := must(eng.Keys().Merge(ctx, strings.NewReader(text)))(t); counts.Keys != 0 {
			t.Errorf("merging again added %+v", counts)
		}
	})
}

// Each write is acknowledged just after a restore took its key away. A second process, which has
// only the store, must be able to read it at once: the first may be killed at any moment.
func TestNoWriteCommitsUnderAKeyThatARestoreRemoved(t *testing.T) {
	t.Parallel()
	plain := enginetest.Postgres(t)
	plain.Schema = declared()
	for name, cfg := range map[string]engine.Config{"no tenants": plain, "beside": withTenants(enginetest.Postgres(t)), "apart": apart(t, withTenants(enginetest.Postgres(t)))} {
		t.Run(name, func(t *testing.T) {
			cfg.Keys.Recheck = 0
			ctx, eng := t.Context(), enginetest.Create(t, cfg)
			dump := pgtest.Dump(t, cfg.PostgresURL, "--clean")
			check(t, eng.Keys().Rotate(ctx))
			ix := write(t, eng, "acme").index(eng)
			for how, put := range map[string]func(search.Record) error{
				"Put": func(rec search.Record) error { return ix.Put(ctx, rec) },
				"PutTx": func(rec search.Record) error {
					return pgx.BeginFunc(ctx, pgtest.Pool(t, cfg.PostgresURL), func(tx pgx.Tx) error { return ix.PutTx(ctx, tx, rec) })
				},
			} {
				pgtest.Restore(t, cfg.PostgresURL, dump)
				check(t, put(search.Record{ID: how, Text: "acknowledged"}))
				witness := enginetest.Open(t, cfg)
				must(witness.Index("acme/agent", "notes").Get(ctx, how))(t)
				check(t, witness.Close())
			}
		})
	}
}
