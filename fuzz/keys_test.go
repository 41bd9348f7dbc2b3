package fuzz_test

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/keyring/roots"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

// withTenants returns an instance in which acme has a record and two roots, and globex is erased.
func withTenants(f *testing.F) *engine.Engine {
	ctx, cfg := f.Context(), enginetest.Embedded(f)
	cfg.Schema.Tenants = schema.Tenants{Enabled: true}
	eng := enginetest.Create(f, cfg)
	for _, tenant := range []string{"acme", "globex"} {
		enginetest.Check(f, eng.Index(tenant, "notes").Put(ctx, search.Record{ID: "1", Text: "apple"}))
	}
	enginetest.Check(f, eng.Tenant("acme").Rotate(ctx))
	enginetest.Must(eng.Tenant("globex").Erase(ctx))(f)
	return eng
}

// FuzzTenantRoots seals arbitrary bytes as a tenant's roots. They must work or be refused, and a refusal
// must neither call the content corrupt nor mint a root in their place.
func FuzzTenantRoots(f *testing.F) {
	ctx, parts := f.Context(), enginetest.Parts(withTenants(f))
	first := enginetest.Must(parts.Store.Tenant(ctx, "acme"))(f)
	sound := enginetest.Must(parts.Ring.OpenRoots(ctx, "acme", first.Sealed))(f)
	f.Add(sound)
	for _, more := range []string{`"chosen":true`, `"kek":{"id":"vault:a","url":"vault://transit/a"}`, `"roots":[]`} {
		f.Add(append(bytes.Clone(sound[:len(sound)-1]), ","+more+"}"...))
	}
	f.Fuzz(func(t *testing.T, plain []byte) {
		row := enginetest.Must(parts.Store.Tenant(ctx, "acme"))(t)
		row.Revision, row.Sealed = row.Revision+1, enginetest.Must(parts.Ring.SealRoots(ctx, "acme", plain))(t)
		enginetest.Check(t, parts.Store.SwapTenant(ctx, row.Revision-1, row))

		keys, err := parts.Ring.Roots.Reload(ctx, "acme", roots.ToSeal)
		switch {
		case err == nil && keys.Sealing().ID() != first.Roots[1]:
			t.Fatalf("it seals with the root %s, of %v", keys.Sealing().ID(), first.Roots)
		case err != nil && (bytes.Equal(plain, sound) || !errors.Is(err, base.ErrRecoveryRequired) && !errors.Is(err, base.ErrLocked)):
			t.Fatal(err)
		}
		if after := enginetest.Must(parts.Store.Tenant(ctx, "acme"))(t); !reflect.DeepEqual(after, row) {
			t.Fatalf("the row %+v became %+v", row, after)
		}
	})
}

// FuzzKeyFile merges arbitrary files. The only one that the instance ever wrote has nothing new, so none
// may add a key, erase a tenant or bring one back.
func FuzzKeyFile(f *testing.F) {
	ctx, eng := f.Context(), withTenants(f)
	var sound bytes.Buffer
	enginetest.Must(eng.Keys().Export(ctx, &sound))(f)
	f.Add(sound.Bytes())
	f.Add(append([]byte("\uFEFF"), sound.Bytes()...))
	f.Add(bytes.Replace(sound.Bytes(), []byte(`"globex"`), []byte(`"acme"`), 1))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	f.Fuzz(func(t *testing.T, file []byte) {
		merged, err := eng.Keys().Merge(ctx, bytes.NewReader(file))
		refused := slices.Contains([]error{base.ErrInvalid, base.ErrNewerFormat, base.ErrRecoveryRequired}, base.KindOf(err))
		if merged.Keys > 0 || err != nil && (!refused || bytes.Equal(file, sound.Bytes())) {
			t.Fatalf("it merged %+v: %v", merged, err)
		}
		enginetest.Must(eng.Index("acme", "notes").Get(ctx, "1"))(t)
		if _, err := eng.Index("globex", "notes").Get(ctx, "1"); !errors.Is(err, base.ErrErased) {
			t.Fatalf("the erased tenant gives %v", err)
		}
	})
}
