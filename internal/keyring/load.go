package keyring

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/store"
)

// key returns a key from memory, or else from the store, since another process may have minted it.
// A key commits before its first seal, so one that the store lacks now never sealed anything.
func (r *Ring) key(ctx context.Context, id uuid.UUID) (*dataKey, error) {
	if err := r.Use(ctx); err != nil {
		return nil, err
	}
	if key := r.held(id); key != nil {
		return key, nil
	}
	state, err := r.State(ctx)
	if err != nil {
		return nil, err
	}
	row := findID(&state, id)
	if row == nil {
		return nil, unknownKey(id)
	}
	key, err := r.load(ctx, *row)
	if err == nil {
		r.requestMaintenance()
	}
	return key, err
}

func unknownKey(id uuid.UUID) error {
	return base.Errorf(base.ErrCorrupt,
		"the envelope names the data key %s, which this instance does not have; if the store was restored, run `sealdex keys merge` with the newer keys", id)
}

// load returns a row's key, and unwraps it if it is not in memory.
func (r *Ring) load(ctx context.Context, row store.Key) (*dataKey, error) {
	for {
		if key := r.held(row.ID); key != nil {
			return key, nil
		}
		err := r.singleFlight(ctx, "key "+row.ID.String(), func() error {
			if r.held(row.ID) != nil {
				return nil
			}
			key, err := r.unwrap(ctx, row)
			if err == nil {
				r.publish(func(m *snapshot) { r.adopt(m, row, key) })
				r.event(ctx, "unwrap", row.KEK, row.ID)
			}
			return err
		})
		if err := cmp.Or(err, r.Locked()); err != nil {
			return nil, err
		}
	}
}

// unwrapAll brings every row's key into memory, and returns the IDs that it added. A key that
// cannot be had is passed over, so that it costs only its own envelopes.
func (r *Ring) unwrapAll(ctx context.Context, rows []store.Key) (added []uuid.UUID, err error) {
	keys := make([]*dataKey, len(rows))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for i, row := range rows {
		if r.held(row.ID) != nil {
			continue
		}
		group.Go(func() (err error) {
			keys[i], err = r.unwrap(ctx, row)
			if errors.Is(err, base.ErrCorrupt) || errors.Is(err, base.ErrRecoveryRequired) {
				r.cfg.Log.WarnContext(ctx, "a data key does not unwrap; run keys check", "key", row.ID, "error", base.ErrorClass(err))
				return nil
			}
			return err
		})
	}
	err = group.Wait()
	r.publish(func(m *snapshot) {
		for i, key := range keys {
			if key != nil && m.keys[rows[i].ID] == nil {
				r.adopt(m, rows[i], key)
				added = append(added, rows[i].ID)
			}
		}
	})
	return added, err
}

// adopt needs r.mu.
func (r *Ring) adopt(m *snapshot, row store.Key, key *dataKey) {
	m.keys[row.ID] = key
	if _, seen := r.rows[row.ID]; !seen {
		r.rows[row.ID] = row
	}
}

func (r *Ring) unwrap(ctx context.Context, row store.Key) (*dataKey, error) {
	r.mu.Lock()
	rejected, known := r.damaged[row.ID]
	r.mu.Unlock()
	if known && bytes.Equal(rejected, row.Wrapped) {
		return nil, damagedKey(row)
	}
	secret, err := r.secretOf(ctx, row)
	if errors.Is(err, base.ErrCorrupt) {
		r.mu.Lock()
		r.damaged[row.ID] = row.Wrapped
		r.mu.Unlock()
	}
	if err != nil {
		return nil, err
	}
	defer clear(secret)
	return newDataKey(r.cfg.Instance, row, secret)
}

// secretOf asks the custodian for a row's key, whatever is in memory.
func (r *Ring) secretOf(ctx context.Context, row store.Key) ([]byte, error) {
	k, err := r.custodians.find(ctx, row.KEK)
	if err != nil {
		return nil, err
	}
	secret, err := k.unwrapKey(ctx, row)
	if !errors.Is(err, custody.ErrWrongKey) {
		return secret, err
	}
	// Blame the row only if the KEK itself is sound.
	if _, _, err := r.custodians.prove(ctx, r.lastDescriptor()); err != nil {
		return nil, err
	}
	return nil, damagedKey(row)
}

func damagedKey(row store.Key) error {
	return base.Errorf(base.ErrCorrupt,
		"the data key %s does not unwrap: its row was changed, or the KEK version that wrapped it is gone; restore either", row.ID)
}

func newDataKey(instance string, row store.Key, secret []byte) (*dataKey, error) {
	if row.Class == BlindClass {
		return &dataKey{tokens: &tokenKeys{instance: instance, root: bytes.Clone(secret)}}, nil
	}
	cipher, err := envelope.NewKey(instance, row.ID, secret)
	return &dataKey{cipher: cipher}, err
}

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
	if at := state.Descriptor.History.Tampered; !at.IsZero() {
		failed = append(failed, errTampered(at))
	}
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

// Secrets shows each the integrity key, every data key and every root that is not locked, so that a
// scan can look for them where they must not be. The bytes are wiped when each returns.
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
	if r.Roots == nil {
		return nil
	}
	return r.tenantSecrets(ctx, each)
}
