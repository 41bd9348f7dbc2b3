package roots

import (
	"cmp"
	"context"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/store"
)

// state is the plaintext of a row's sealed bytes, as JSON. Since it is sealed, a database writer
// can neither add a root nor name a KEK.
type state struct {
	Roots []root `json:"roots"` // oldest first; the last one seals
	KEK   ownKEK `json:"kek,omitzero"`
	// Chosen says that an operator has set or removed the KEK, so the configuration's is not applied.
	Chosen bool `json:"chosen,omitempty"`
	// Rewraps counts those choices. When the roots are kept apart the content's store has the count too, so
	// that restoring an older key store cannot take away a tenant's KEK unnoticed.
	Rewraps int64 `json:"rewraps,omitempty"`
}

type root struct {
	ID      uuid.UUID `json:"id"`
	Created time.Time `json:"created"`
	// Key is the secret itself, or its wrap if the tenant has a KEK.
	Key []byte `json:"key"`
	// Check is derived from the secret. A custodian that unwraps the wrong bytes without an error
	// would otherwise have new content sealed under a key that nobody can get again.
	Check []byte `json:"check"`
}

type ownKEK struct {
	ID    string    `json:"id"`
	URL   string    `json:"url,omitempty"`
	Since time.Time `json:"since"`
}

func (s *state) ids() []uuid.UUID {
	ids := make([]uuid.UUID, len(s.Roots))
	for i, r := range s.Roots {
		ids[i] = r.ID
	}
	return ids
}

func (m *Manager) unseal(ctx context.Context, row store.Tenant) (s state, err error) {
	if row.Sealed == nil {
		return s, errLost(row.Name)
	}
	plain, err := m.Instances.OpenRoots(ctx, row.Name, row.Sealed)
	if err == nil && (json.Unmarshal(plain, &s) != nil || len(s.Roots) == 0 || !slices.Equal(s.ids(), row.Roots)) {
		err = base.ErrCorrupt
	}
	clear(plain)
	if errors.Is(err, base.ErrCorrupt) {
		// The tenant's content is sound, and must not be reported as something to delete.
		err = base.Errorf(base.ErrRecoveryRequired,
			"the row with the roots of the tenant %q does not open; restore it from a backup, or run `sealdex keys merge` if the store was restored", row.Name)
	}
	return s, err
}

// save makes s the row that follows old.
func (m *Manager) save(ctx context.Context, old store.Tenant, s state) error {
	plain, err := json.Marshal(s)
	if err != nil {
		return err
	}
	defer clear(plain)
	sealed, err := m.Instances.SealRoots(ctx, old.Name, plain)
	if err != nil {
		return err
	}
	return m.write(ctx, old, store.Tenant{Roots: s.ids(), Sealed: sealed})
}

// write replaces a row of the key store, or fails with store.ErrConflict.
func (m *Manager) write(ctx context.Context, old, next store.Tenant) error {
	if err := m.Instances.PrepareKeyStore(ctx); err != nil {
		return err
	}
	err := swap(ctx, cmp.Or(m.KeyStore, m.Content), old, next)
	if !errors.Is(err, store.ErrUnknownKey) {
		return err
	}
	// A restore has removed the key that the row is sealed under, and this process has a copy.
	if _, err := m.Instances.State(ctx); err != nil {
		return err
	}
	return swap(ctx, cmp.Or(m.KeyStore, m.Content), old, next)
}

func swap(ctx context.Context, in store.Tenants, old, next store.Tenant) error {
	next.Name, next.Revision = old.Name, max(old.Revision+1, next.Revision)
	return in.SwapTenant(ctx, old.Revision, next)
}

// derive makes the keys of a tenant's roots. Tokens come from the first, so they never change.
func (m *Manager) derive(ctx context.Context, tenant string, s state) (*secrets, error) {
	kek, err := m.find(ctx, tenant, s.KEK)
	if err != nil {
		return nil, err
	}
	made := &secrets{}
	if kek != nil {
		made.state = s
		made.proved.Store(time.Now().UnixNano())
	}
	for i, r := range s.Roots {
		secret, err := m.secretOf(ctx, tenant, kek, r)
		if err != nil {
			return nil, err
		}
		sealing := m.subkey(secret, tenant, "seal")
		cipher, err := envelope.NewTenantKey(m.Instance, tenant, r.ID, sealing)
		if i == 0 {
			made.tokens = m.subkey(secret, tenant, "blind")
		}
		clear(secret)
		clear(sealing)
		if err != nil {
			return nil, err
		}
		made.ciphers = append(made.ciphers, cipher)
	}
	return made, nil
}

// secretOf unwraps a root, and proves that it is the one that was minted.
func (m *Manager) secretOf(ctx context.Context, tenant string, kek *kek, r root) ([]byte, error) {
	secret, err := kek.unwrap(ctx, r)
	if err == nil && !hmac.Equal(m.subkey(secret, tenant, "check"), r.Check) {
		return nil, failure(tenant, errors.New("it unwraps something other than it wrapped"))
	}
	return secret, err
}

// Secrets shows each every root of a row, and wipes it when each returns.
func (m *Manager) Secrets(ctx context.Context, row store.Tenant, each func(id uuid.UUID, secret []byte)) error {
	if row.Sealed == nil {
		return nil
	}
	s, err := m.unseal(ctx, row)
	if err != nil {
		return err
	}
	kek, err := m.find(ctx, row.Name, s.KEK)
	if err != nil {
		return err
	}
	for _, r := range s.Roots {
		secret, err := m.secretOf(ctx, row.Name, kek, r)
		if err != nil {
			return err
		}
		each(r.ID, secret)
		clear(secret)
	}
	return nil
}

func (m *Manager) subkey(root []byte, tenant, use string) []byte {
	// It fails only for a length that this is not.
	key, _ := hkdf.Key(sha256.New, root, nil, "sealdex.root.v2\x00"+m.Instance+"\x00"+tenant+"\x00"+use, envelope.KeySize)
	return key
}

// now is the time as stores keep it.
func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
