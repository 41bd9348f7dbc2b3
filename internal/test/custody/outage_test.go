package custody

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/kmstest"
)

func TestAnOutageStopsOnlyAStart(t *testing.T) {
	t.Parallel()
	for _, custodian := range custodians[1:] {
		t.Run(custodian.name, func(t *testing.T) {
			t.Parallel()
			cfg, key := enginetest.Postgres(t), custodian.newKey(t)
			cfg.Keys = engine.KeyOptions{MaxSeals: 64, Recheck: 50 * time.Millisecond}
			c := fill(t, under(t, cfg, key))
			running := enginetest.Open(t, under(t, cfg, key))
			restore := key.Interrupt()

			_, err := engine.Open(t.Context(), under(t, cfg, key))
			if !errors.Is(err, engine.ErrUnavailable) || errors.Is(err, engine.ErrRecoveryRequired) {
				t.Errorf("a start gave %v", err)
			}
			c.add(t, running, 80) // which uses up a key
			check(t, index(running).Flush(t.Context()))
			c.readable(t, running)

			restore()
			c.readable(t, enginetest.Open(t, under(t, cfg, key)))
		})
	}
}

func TestAMillionSealsMakeNoCustodianCall(t *testing.T) {
	t.Parallel()
	key := kmstest.Google(t)
	eng := enginetest.Create(t, under(t, enginetest.Embedded(t), key))
	ctx, notes, row, before := t.Context(), must(eng.Field("notes.body"))(t), engine.Key(1), key.Calls()
	for range 1_000_000 {
		if _, err := notes.Seal(ctx, row, []byte("a note")); err != nil {
			t.Fatal(err)
		}
	}
	counted := slices.ContainsFunc(must(eng.Keys().List(ctx))(t).Keys, func(k engine.DataKey) bool { return k.Seals >= 1_000_000 })
	if check(t, eng.Close()); before == 0 || key.Calls() != before || !counted {
		t.Errorf("%d calls became %d; the seals were counted: %t", before, key.Calls(), counted)
	}
}

func TestRevocationLocksTheEngineUntilAccessReturns(t *testing.T) {
	t.Parallel()
	for _, custodian := range custodians[1:] {
		t.Run(custodian.name, func(t *testing.T) {
			cfg, key := enginetest.Embedded(t), custodian.newKey(t)
			cfg.Keys.Recheck = 20 * time.Millisecond
			c := fill(t, under(t, cfg, key))
			eng := enginetest.Open(t, under(t, cfg, key))
			c.readable(t, eng)

			restore := key.Revoke()
			eventually(t, "the indexes are dropped", func() bool { return eng.Stats().LoadedIndexes == 0 })
			ctx, notes := t.Context(), must(eng.Field("notes.body"))(t)
			for call, err := range map[string]error{
				"Health": eng.Health(ctx),
				"Search": errOf(index(eng).Search(ctx, search.Query{Text: "invoice"})),
				"Rank":   errOf(index(eng).Rank(ctx, search.Query{Text: "invoice"})),
				"Get":    errOf(index(eng).Get(ctx, c.ids[0])),
				"Put":    index(eng).Put(ctx, search.Record{ID: "new", Text: "text"}),
				"Open":   errOf(notes.Open(ctx, engine.Key(0), c.notes[0])),
				"Blind":  errOf(eng.Blind(ctx, "notes.digest", []byte("x"))),
			} {
				if !errors.Is(err, engine.ErrDenied) {
					t.Errorf("%s while locked: %v", call, err)
				}
			}

			restore()
			eventually(t, "it unlocks", func() bool { return eng.Health(ctx) == nil })
			c.add(t, eng, 1)
			c.readable(t, eng)
		})
	}
}
