package keyring

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// A key store that is kept apart has a header: the row with the empty name. Its MAC tells this
// instance's key store from an empty or foreign one. It also holds the wrapped instance keys that the
// other rows are sealed under, since the two stores are restored apart. Without them, restoring the
// content to before a rotation would cost every tenant whose row was written after it.
type header struct {
	Keys []store.Key `json:"keys"`

	revision int64 // 0 when there is no header
}

const headerLabel = "key store"

func (r *Ring) readHeader(ctx context.Context, mayBeEmpty bool) (h header, err error) {
	row, err := r.cfg.Tenants.KeyStore.Tenant(ctx, "")
	switch {
	case err != nil:
		return h, err
	case row.Revision == 0 && mayBeEmpty:
		return h, nil
	case row.Revision == 0:
		return h, base.Errorf(base.ErrRecoveryRequired,
			"the tenants' key store is empty, and nothing was minted; check where [tenants] says it is, or run `sealdex tenant restore` with its backup")
	}
	mac, text := row.Sealed[:min(sha256.Size, len(row.Sealed))], row.Sealed[min(sha256.Size, len(row.Sealed)):]
	if !hmac.Equal(mac, r.stateKey.sum(headerLabel, text)) || json.Unmarshal(text, &h) != nil {
		return h, base.Errorf(base.ErrRecoveryRequired, "the tenants' key store is another instance's, or its header is damaged; check where [tenants] says it is")
	}
	h.revision = row.Revision
	return h, nil
}

func (r *Ring) writeHeader(ctx context.Context, h header) error {
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	row := store.Tenant{Revision: h.revision + 1, Sealed: append(r.stateKey.sum(headerLabel, text), text...)}
	return r.cfg.Tenants.KeyStore.SwapTenant(ctx, h.revision, row)
}

func (r *Ring) keysApart() bool { return r.cfg.Tenants != nil && r.cfg.Tenants.KeyStore != nil }

// CheckKeyStore fails if a key store that is kept apart does not answer, or is not this instance's.
func (r *Ring) CheckKeyStore(ctx context.Context) (err error) {
	if r.keysApart() {
		_, err = r.readHeader(ctx, false)
	}
	return err
}

// PrepareKeyStore implements roots.InstanceKeys.
func (r *Ring) PrepareKeyStore(ctx context.Context) error {
	if !r.keysApart() {
		return nil
	}
	_, err := r.preparing.Do(ctx, struct{}{})
	return err
}

// prepareKeyStore serves every caller that was waiting when it began.
func (r *Ring) prepareKeyStore(ctx context.Context, callers []struct{}) ([]struct{}, error) {
	return callers, r.syncHeader(ctx, false)
}

// syncHeader gives the header the present wrap of each key of the tenants' class. It removes none.
func (r *Ring) syncHeader(ctx context.Context, mayBeEmpty bool) error {
	return store.RetryConflicts(ctx, func() error {
		h, err := r.readHeader(ctx, mayBeEmpty)
		if err != nil {
			return err
		}
		state, err := r.State(ctx)
		if err != nil {
			return err
		}
		changed := h.revision == 0
		for _, row := range state.Keys {
			at := slices.IndexFunc(h.Keys, func(kept store.Key) bool { return kept.ID == row.ID })
			switch {
			case row.Class != TenantClass:
			case at < 0:
				h.Keys, changed = append(h.Keys, row), true
			case !bytes.Equal(h.Keys[at].Wrapped, row.Wrapped):
				h.Keys[at], changed = row, true
			}
		}
		if !changed {
			return nil
		}
		return r.writeHeader(ctx, h)
	})
}

// emptyHeader removes the header's keys, once the instance has been destroyed.
func (r *Ring) emptyHeader(ctx context.Context) error {
	if !r.keysApart() {
		return nil
	}
	return store.RetryConflicts(ctx, func() error {
		h, err := r.readHeader(ctx, false)
		if err != nil {
			return err
		}
		return r.writeHeader(ctx, header{revision: h.revision})
	})
}
