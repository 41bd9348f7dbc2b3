package keyring

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/expect"
)

// These tests run on a simulated clock, so that ninety days pass at once. Package test/custody
// tests the ring on the real stores.

const content = "content"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var ok = expect.NoError

func fails(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(base.KindOf(err), want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

// table is store.Keys in memory.
type table struct {
	mu            sync.Mutex
	state         store.KeyState
	down          atomic.Bool
	calls, writes atomic.Int64
}

func (s *table) snapshot() store.KeyState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return clone(s.state)
}

// edit changes the state behind every ring's back.
func (s *table) edit(change func(*store.KeyState)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.state)
}

func (s *table) restore(backup store.KeyState) {
	s.edit(func(s *store.KeyState) { *s = clone(backup) })
}

func (s *table) reach(ctx context.Context) error {
	if s.calls.Add(1); s.down.Load() {
		return base.Errorf(base.ErrUnavailable, "the store is down")
	}
	return ctx.Err()
}

func (s *table) KeyState(ctx context.Context) (store.KeyState, error) {
	return s.snapshot(), s.reach(ctx)
}

func (s *table) UpdateKeys(ctx context.Context, change func(*store.KeyState) error) (err error) {
	if err := s.reach(ctx); err != nil {
		return err
	}
	s.edit(func(state *store.KeyState) {
		next := clone(*state)
		if err = change(&next); err == nil {
			*state = next
			s.writes.Add(1)
		}
	})
	return err
}

// custodian is a KEK that counts its calls and can fail them.
type custodian struct {
	custody.KeyWrapper
	calls atomic.Int64
	hook  atomic.Pointer[func(op string) error]
}

func newCustodian() *custodian { return &custodian{KeyWrapper: must(env.Parse(env.Generate()))} }

func (c *custodian) on(hook func(op string) error) { c.hook.Store(&hook) }

func (c *custodian) fail(err error) { c.on(func(string) error { return err }) }

func (c *custodian) id() string { return must(c.KeyWrapper.ID(context.Background())) }

func call[T any](c *custodian, op string, do func() (T, error)) (result T, err error) {
	c.calls.Add(1)
	if hook := c.hook.Load(); hook != nil {
		if err := (*hook)(op); err != nil {
			return result, err
		}
	}
	return do()
}

func (c *custodian) ID(ctx context.Context) (string, error) {
	return call(c, "id", func() (string, error) { return c.KeyWrapper.ID(ctx) })
}

func (c *custodian) Wrap(ctx context.Context, key []byte, b custody.Binding) ([]byte, error) {
	return call(c, "wrap", func() ([]byte, error) { return c.KeyWrapper.Wrap(ctx, key, b) })
}

func (c *custodian) Unwrap(ctx context.Context, wrapped []byte, b custody.Binding) ([]byte, error) {
	return call(c, "unwrap", func() ([]byte, error) { return c.KeyWrapper.Unwrap(ctx, wrapped, b) })
}

// renamed is another key under a KEK's name.
type renamed struct {
	custody.KeyWrapper
	id string
}

func (r renamed) ID(context.Context) (string, error) { return r.id, nil }

// world is an instance under the KEK a, whose configuration also lists b.
type world struct {
	testing.TB
	ctx          context.Context
	cfg          Config
	table        *table
	a, b         *custodian
	integrityKey []byte

	mu      sync.Mutex
	actions []string
}

func simulate(t *testing.T, cfg Config, test func(*world)) {
	synctest.Test(t, func(t *testing.T) { test(newWorld(t, cfg)) })
}

func newWorld(t testing.TB, cfg Config) *world {
	w := &world{TB: t, ctx: t.Context(), cfg: cfg, table: &table{}, a: newCustodian(), b: newCustodian()}
	w.cfg.Instance, w.cfg.Custodians = "acme", []custody.KeyWrapper{w.a, w.b}
	w.cfg.OnEvent = func(_ context.Context, e store.Event) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.actions = append(w.actions, e.Action)
	}
	var err error
	w.table.state, w.integrityKey, err = Genesis(w.ctx, w.cfg)
	ok(t, err)
	return w
}

// try opens a ring with the given custodians, or with both.
func (w *world) try(custodians ...custody.KeyWrapper) (*Ring, error) {
	cfg := w.cfg
	if custodians != nil {
		cfg.Custodians = custodians
	}
	r, err := Open(w.ctx, w.table, cfg, func(_ context.Context, integrityKey []byte) error {
		if !slices.Equal(integrityKey, w.integrityKey) {
			w.Error("the integrity key has changed")
		}
		return nil
	})
	if err == nil {
		w.Cleanup(r.Close)
	}
	return r, err
}

func (w *world) open(custodians ...custody.KeyWrapper) *Ring {
	w.Helper()
	r, err := w.try(custodians...)
	ok(w, err)
	return r
}

func (w *world) trySeal(r *Ring) ([]byte, error) {
	return r.Seal(w.ctx, content, "p", "r", []byte("value"))
}

func (w *world) seal(r *Ring) []byte {
	w.Helper()
	sealed, err := w.trySeal(r)
	ok(w, err)
	return sealed
}

func (w *world) opens(r *Ring, envelopes ...[]byte) {
	w.Helper()
	for _, sealed := range envelopes {
		if value, err := r.Open(w.ctx, "p", "r", sealed); string(value) != "value" {
			w.Fatalf("opened to %q, %v", value, err)
		}
	}
}

func keyOf(sealed []byte) uuid.UUID {
	id, _ := envelope.KeyID(sealed)
	return id
}

func (w *world) row(id uuid.UUID) store.Key {
	w.Helper()
	state := w.table.snapshot()
	if row := findID(&state, id); row != nil {
		return *row
	}
	w.Fatalf("the key %s is not stored", id)
	return store.Key{}
}

func (w *world) with(status store.KeyStatus) []store.Key {
	return slices.DeleteFunc(w.table.snapshot().Keys, func(row store.Key) bool { return row.Class != content || row.Status != status })
}

// settled waits for maintenance, and checks what must then hold.
func (w *world) settled() {
	w.Helper()
	synctest.Wait()
	if active, pending := len(w.with(store.KeyActive)), len(w.with(store.KeyPending)); active != 1 || pending != 1 {
		w.Fatalf("%d keys are active and %d pending", active, pending)
	}
	state := w.table.snapshot()
	for _, row := range state.Keys {
		if row.KEK != state.Descriptor.KEK {
			w.Fatalf("the key %s is stranded under another KEK", row.ID)
		}
	}
}

func (w *world) recorded(actions ...string) {
	w.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, action := range actions {
		if !slices.Contains(w.actions, action) {
			w.Errorf("no %q among the events %q", action, w.actions)
		}
	}
}
