package keyring

import (
	"context"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

var errClosed = base.Errorf(base.ErrInvalid, "the engine is closed; open it again")

// Locked returns nil unless the KEK is revoked, the instance destroyed or the ring closed.
func (r *Ring) Locked() error { return r.current.Load().locked }

// lock drops every key. After a final lock the ring forgets their wraps too, so that it can never
// put one back.
func (r *Ring) lock(cause error, final bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.current.Load()
	if old.final {
		return
	}
	r.current.Store(&snapshot{locked: cause, final: final})
	if final {
		clear(r.rows)
	}
	if old.locked != nil {
		return
	}
	// The caller may hold a lock that OnLock needs, or be inside a transaction.
	kek := r.descriptor.KEK
	r.background.Go(func() {
		if r.Roots != nil {
			r.Roots.Evict(0)
		}
		r.cfg.OnLock()
		if !final { // destruction is no fault: an operator asked for it
			r.cfg.Log.Error("the KEK is refused, so the engine is locked and its keys are dropped from memory")
		}
		r.event(context.Background(), "lock", kek)
	})
}

func (r *Ring) unlock() (unlocked bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if m := r.current.Load(); m.locked == nil || m.final {
		return false
	}
	clear(r.damaged)
	r.current.Store(&snapshot{})
	return true
}

// Destroy removes every wrapped key and the check value, and leaves a marker that stops any
// process from putting them back. It returns the descriptor that remains.
func (r *Ring) Destroy(ctx context.Context) (store.Descriptor, error) {
	if m := r.current.Load(); m.final {
		return store.Descriptor{}, m.locked
	}
	// Nothing is lost if the rest then fails: the next write to the key store fills its header again.
	if err := r.emptyHeader(ctx); err != nil {
		return store.Descriptor{}, err
	}
	var remains store.Descriptor
	err := r.store.UpdateKeys(ctx, func(s *store.KeyState) error {
		if err := r.recognise(s); err != nil {
			return err
		}
		s.Keys, s.Descriptor.Check, s.Descriptor.Destroyed = nil, []byte{}, true
		remains = s.Descriptor
		return nil
	})
	if err != nil {
		return store.Descriptor{}, err
	}
	r.event(ctx, "destroy", remains.KEK)
	r.lock(destroyed(remains), true)
	return remains, nil
}

func destroyed(d store.Descriptor) error {
	return base.Errorf(base.ErrRecoveryRequired,
		"the instance %q was destroyed; its earlier backups stay readable until the KEKs %q and their escrow copies are destroyed too", d.Instance, keksOf(d))
}
