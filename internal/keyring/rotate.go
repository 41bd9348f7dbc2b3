package keyring

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/store"
)

// Rotate gives each class, or all when none is named, a new active key. Successors are replaced
// too: whatever exposed a key exposed the one waiting beside it.
func (r *Ring) Rotate(ctx context.Context, classes ...string) error {
	return store.RetryConflicts(ctx, func() error {
		state, err := r.State(ctx)
		if err != nil {
			return err
		}
		chosen, err := r.choose(ctx, state, classes)
		if err != nil {
			return err
		}
		minted, err := r.mint(ctx, state.Descriptor, slices.Concat(chosen, chosen))
		if err != nil {
			return err
		}
		return r.commitKeys(ctx, state.Descriptor, minted, func(s *store.KeyState) error {
			if len(classes) == 0 {
				s.Descriptor.History.Tampered = time.Time{}
			}
			for _, class := range chosen {
				retireClass(s, class)
			}
			for _, m := range minted {
				r.cfg.addKey(s, m.row)
			}
			return nil
		})
	})
}

func (r *Ring) choose(ctx context.Context, state store.KeyState, named []string) ([]string, error) {
	if err := r.loadAll(ctx, state); err != nil {
		return nil, err
	}
	known := r.classes(state)
	if len(named) == 0 {
		return known, nil
	}
	for _, class := range named {
		if err := checkClass(class); err != nil {
			return nil, err
		}
		if !slices.Contains(known, class) && find(&state, class, store.KeyActive) == nil {
			return nil, base.Errorf(base.ErrNotFound, "there is no class %q; choose among %q", class, known)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(named))), nil
}

// Retire stops one key from sealing, and needs no custodian to do so. The key still opens.
func (r *Ring) Retire(ctx context.Context, id uuid.UUID) error {
	state, err := r.update(ctx, func(s *store.KeyState) error {
		row := findID(s, id)
		if row == nil {
			return base.Errorf(base.ErrNotFound, "there is no data key %s; list the keys", id)
		}
		if row.Class == BlindClass {
			return base.Errorf(base.ErrInvalid, "the key %s makes blind tokens, which must never change; it cannot be retired", id)
		}
		row.Status = store.KeyRetired
		r.cfg.promote(s, row.Class)
		return nil
	})
	if err == nil && r.replenish(ctx, state) != nil {
		r.requestMaintenance() // which retries and logs
	}
	return err
}

// KeySet is a set of data keys.
type KeySet map[uuid.UUID]bool

// Sealed reports whether an envelope names one of the keys, or is of version 1.
func (s KeySet) Sealed(sealed []byte) bool {
	id, ok := envelope.KeyID(sealed)
	return ok && (s[id] || sealed[0] == envelope.Version1)
}

// Retired returns the keys that seal no more, whose envelopes re-encryption replaces. Once it has
// returned, this process seals under none of them.
func (r *Ring) Retired(ctx context.Context) (KeySet, error) {
	state, err := r.State(ctx)
	if err != nil {
		return nil, err
	}
	retired := KeySet{}
	for _, row := range state.Keys {
		if row.Status == store.KeyRetired {
			retired[row.ID] = true
		}
	}
	return retired, nil
}
