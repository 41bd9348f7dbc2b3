package keyring

import (
	"context"
	"errors"
	"fmt"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// Check proves the KEK, and has the custodian unwrap every stored key afresh. It returns the state
// that it checked and the error of each key that failed.
func (r *Ring) Check(ctx context.Context) (store.KeyState, []error, error) {
	state, err := r.State(ctx)
	if err != nil {
		return state, nil, err
	}
	if _, _, err := r.custodians.prove(ctx, state.Descriptor); err != nil {
		return state, nil, err
	}
	var failed []error
	for _, row := range state.Keys {
		secret, err := r.secretOf(ctx, row)
		clear(secret)
		switch {
		case errors.Is(err, base.ErrUnavailable):
			return state, nil, err
		case err != nil:
			failed = append(failed, fmt.Errorf("data key %s of class %q: %w", row.ID, row.Class, err))
		case row.KEK != state.Descriptor.KEK:
			failed = append(failed, base.Errorf(base.ErrRecoveryRequired,
				"the data key %s is wrapped under %s, which is not the current KEK; rewrap to the current one", row.ID, row.KEK))
		}
	}
	r.mu.Lock()
	clear(r.damaged)
	r.mu.Unlock()
	r.event(ctx, "check", state.Descriptor.KEK)
	return state, failed, nil
}

// Secrets shows each the integrity key and every data key, so that a scan can look for them where
// they must not be. The bytes are wiped when each returns.
func (r *Ring) Secrets(ctx context.Context, each func(label string, secret []byte)) error {
	state, err := r.State(ctx)
	if err != nil {
		return err
	}
	_, integrityKey, err := r.custodians.prove(ctx, state.Descriptor)
	if err != nil {
		return err
	}
	each("integrity key", integrityKey)
	clear(integrityKey)
	for _, row := range state.Keys {
		secret, err := r.secretOf(ctx, row)
		if err != nil {
			return err
		}
		each("data key "+row.ID.String(), secret)
		clear(secret)
	}
	return nil
}
