package custody

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/kmstest"
)

func underRetiredKeys(t *testing.T, eng *engine.Engine) (n int) {
	retired := must(enginetest.Parts(eng).Ring.Retired(t.Context()))(t)
	for _, envelope := range envelopes(t, eng) {
		if retired.Sealed(envelope) {
			n++
		}
	}
	return n
}

func rotated(t *testing.T, cfg engine.Config, records int) (*engine.Engine, *content) {
	eng, c := enginetest.Create(t, cfg), &content{}
	c.add(t, eng, records)
	check(t, errors.Join(index(eng).Flush(t.Context()), eng.Keys().Rotate(t.Context())))
	return eng, c
}

func TestReencryptionIsBoundedAndResumes(t *testing.T) {
	t.Parallel()
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		ctx, cfg := t.Context(), under(t, cfg, kmstest.Env(t))
		eng, c := rotated(t, cfg, 30)
		// The manifest and the newest segment are now under the new key, and an older segment is not.
		c.add(t, eng, 2)
		check(t, index(eng).Flush(ctx))
		check(t, eng.Index("another", "messages").Put(ctx, search.Record{ID: "1", Text: "first in order"}))

		var examined, resealed, indexes int
		for done := false; !done; {
			check(t, eng.Close())
			eng = enginetest.Open(t, cfg)
			r := must(eng.Keys().Reencrypt(ctx, engine.ReencryptOptions{Limit: 12}))(t)
			if examined, resealed, indexes, done = examined+r.Examined, resealed+r.Resealed, indexes+r.Indexes, r.Done; r.Examined > 12 || examined > 33 {
				t.Fatalf("%+v, with %d examined in all", r, examined)
			}
		}
		if left := underRetiredKeys(t, eng); resealed != 30 || indexes != 1 || left > 0 {
			t.Errorf("%d records and %d indexes were resealed, and %d envelopes are left", resealed, indexes, left)
		}
		if r := must(eng.Keys().Reencrypt(ctx, engine.ReencryptOptions{}))(t); r.Examined != 33 || r.Resealed+r.Indexes > 0 || !r.Done {
			t.Errorf("a second run gave %+v", r)
		}
		c.readable(t, eng)
	})
}

func TestReencryptionStartsOverWhenItsCursorCannotBeTrusted(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*engine.Engine){
		"another rotation": func(eng *engine.Engine) { check(t, eng.Keys().Rotate(t.Context())) },
		"an edit": func(eng *engine.Engine) {
			const name = "reencrypt/records"
			note := must(enginetest.Parts(eng).Store.Note(t.Context(), name))(t)
			check(t, enginetest.Parts(eng).Store.SwapNote(t.Context(), name, note, append([]byte(string(note[:len(note)-5])), "99999"...)))
		},
	} {
		eng, _ := rotated(t, under(t, enginetest.Embedded(t), kmstest.Env(t)), 20)
		must(eng.Keys().Reencrypt(t.Context(), engine.ReencryptOptions{Limit: 10}))(t)
		spoil(eng)
		if r := must(eng.Keys().Reencrypt(t.Context(), engine.ReencryptOptions{}))(t); r.Examined != 20 || underRetiredKeys(t, eng) > 0 {
			t.Errorf("after %s: %+v", name, r)
		}
	}
}

// interposed lets a write in between a job's read and its swap.
type interposed struct {
	store.Store
	write func()
}

func (s interposed) Swap(ctx context.Context, ix store.Index, swaps []store.Swap) (int, error) {
	s.write()
	return s.Store.Swap(ctx, ix, swaps)
}

func TestReencryptionLosesNoWrite(t *testing.T) {
	t.Parallel()
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		ctx := t.Context()
		eng, c := rotated(t, under(t, cfg, kmstest.Env(t)), 600)
		parts := enginetest.Parts(eng)
		parts.Store = interposed{parts.Store, sync.OnceFunc(func() {
			check(t, errors.Join(index(eng).Put(ctx, search.Record{ID: c.ids[0], Text: "edited"}), index(eng).Delete(ctx, c.ids[1])))
		})}
		var reports []int
		r := must(eng.Keys().Reencrypt(ctx, engine.ReencryptOptions{Progress: func(r engine.Reencryption) { reports = append(reports, r.Examined) }}))(t)
		if r.Resealed != 598 || fmt.Sprint(reports) != "[500 600 600]" || underRetiredKeys(t, eng) > 0 {
			t.Errorf("%+v, with progress at %v", r, reports)
		}
		if edited := must(index(eng).Get(ctx, c.ids[0]))(t); edited.Text != "edited" {
			t.Errorf("the edit became %q", edited.Text)
		}
		c.ids = c.ids[2:]
		c.readable(t, eng)
	})
}

func TestReencryptionNamesWhatDoesNotOpenAndGoesOn(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	eng, c := rotated(t, under(t, enginetest.Embedded(t), kmstest.Env(t)), 5)
	check(t, enginetest.Parts(eng).Store.Write(ctx, messages, []store.Write{{ID: c.ids[0], Envelope: envelopes(t, eng)[c.ids[1]]}}))
	r, err := eng.Keys().Reencrypt(ctx, engine.ReencryptOptions{})
	if !errors.Is(err, engine.ErrCorrupt) || r.Resealed != 4 || len(r.Corrupt) != 1 || r.Corrupt[0].ID != c.ids[0] || underRetiredKeys(t, eng) != 1 {
		t.Errorf("got %+v, %v", r, err)
	}
}
