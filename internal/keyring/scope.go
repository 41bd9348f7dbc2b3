package keyring

import (
	"context"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/keyring/roots"
)

// Scope seals and opens for one tenant, or for the instance itself. It is a small value, and holds
// no key.
type Scope struct {
	ring   *Ring
	tenant string
}

// For returns a tenant's scope. That of "", and of anyone while there are no tenants, is the instance's.
func (r *Ring) For(tenant string) Scope {
	if r.Roots == nil {
		tenant = ""
	}
	return Scope{r, tenant}
}

// Tenant returns whose scope this is, or "" for the instance's.
func (s Scope) Tenant() string { return s.tenant }

// Usable fails if the ring is locked, or the tenant is erased or locked. It mints nothing.
func (s Scope) Usable(ctx context.Context) error {
	if s.tenant == "" {
		return s.ring.Use(ctx)
	}
	_, err := s.keys(ctx, roots.ToOpen)
	return err
}

// Confirm is Usable that asks the store now. An erasure deletes a tenant's records while other replicas
// still hold its keys on a lease, so a read that has found records missing calls this before it says so.
// The tombstone is written before anything is deleted, so whoever has seen a deletion finds it.
func (s Scope) Confirm(ctx context.Context) error {
	if err := s.ring.Use(ctx); err != nil || s.tenant == "" {
		return err
	}
	_, err := s.ring.Roots.Reload(ctx, s.tenant, roots.ToOpen)
	return err
}

// HasKeys reports whether Seal and Blind would do without minting a root, which no read may do.
func (s Scope) HasKeys(ctx context.Context) (bool, error) {
	if s.tenant == "" {
		return true, nil
	}
	keys, err := s.keys(ctx, roots.ToOpen)
	if err == nil && keys.Sealing() == nil {
		keys, err = s.ring.Roots.Reload(ctx, s.tenant, roots.ToOpen) // another replica may just have minted one
	}
	return err == nil && keys.Sealing() != nil, err
}

func (s Scope) keys(ctx context.Context, need roots.Need) (*roots.Keys, error) {
	if err := s.ring.Use(ctx); err != nil {
		return nil, err
	}
	s.ring.afterUse.request()
	return s.ring.Roots.Keys(ctx, s.tenant, need)
}

// Seal returns an envelope under the tenant's newest root, or else the active key of a class.
func (s Scope) Seal(ctx context.Context, class, purpose, recordKey string, plain []byte) ([]byte, error) {
	if s.tenant == "" {
		return s.ring.Seal(ctx, class, purpose, recordKey, plain)
	}
	keys, err := s.keys(ctx, roots.ToSeal)
	if err != nil {
		return nil, err
	}
	if s.ring.cfg.WatchSeals > 0 {
		s.ring.Roots.Watch(keys)
		s.ring.afterSeal.request()
	}
	return keys.Sealing().Seal(purpose, recordKey, plain)
}

// AlreadySealed reports whether a value is itself an envelope for this place. One of version 1 has no
// binding tag, so it is opened, but only with a key that is in memory.
func (s Scope) AlreadySealed(purpose, recordKey string, value []byte) bool {
	id, ok := envelope.KeyID(value)
	if !ok {
		return false
	}
	if value[0] != envelope.Version1 {
		return envelope.Tagged(value, s.tenant, purpose, recordKey)
	}
	key := s.ring.held(id)
	if key == nil || key.cipher == nil {
		return false
	}
	_, err := key.cipher.Open(purpose, recordKey, value)
	return err == nil
}

// Open returns an envelope's value, which is never nil.
func (s Scope) Open(ctx context.Context, purpose, recordKey string, sealed []byte) ([]byte, error) {
	return s.open(ctx, purpose, recordKey, sealed, (*envelope.Key).Open)
}

// OpenInPlace is Open that overwrites the envelope and returns a part of it.
func (s Scope) OpenInPlace(ctx context.Context, purpose, recordKey string, sealed []byte) ([]byte, error) {
	return s.open(ctx, purpose, recordKey, sealed, (*envelope.Key).OpenInPlace)
}

type opener func(cipher *envelope.Key, purpose, recordKey string, sealed []byte) ([]byte, error)

func (s Scope) open(ctx context.Context, purpose, recordKey string, sealed []byte, open opener) ([]byte, error) {
	cipher, err := s.cipherOf(ctx, purpose, sealed)
	if err != nil {
		return nil, err
	}
	unmoved := s.tenant != "" && sealed[0] != envelope.VersionTenant && slices.Contains(s.ring.cfg.Tenants.Purposes, purpose)
	plain, err := open(cipher, purpose, recordKey, sealed)
	if err == nil && unmoved { // only now, since anyone can write a header
		s.ring.foundUnmoved(ctx)
	}
	return plain, err
}

// Reseal returns a new envelope with the same value and place, as Seal would make it now.
func (s Scope) Reseal(ctx context.Context, class, purpose, recordKey string, sealed []byte) ([]byte, error) {
	plain, err := s.Open(ctx, purpose, recordKey, sealed)
	if err != nil {
		return nil, err
	}
	defer clear(plain)
	return s.Seal(ctx, class, purpose, recordKey, plain)
}

// cipherOf takes a key only from the scope that the caller named, whichever the envelope names.
func (s Scope) cipherOf(ctx context.Context, purpose string, sealed []byte) (*envelope.Key, error) {
	if s.tenant == "" {
		return s.ring.cipherOf(ctx, sealed)
	}
	id, ok := envelope.KeyID(sealed)
	if ok && sealed[0] == envelope.VersionTenant {
		if err := s.ring.Use(ctx); err != nil {
			return nil, err
		}
		s.ring.afterUse.request()
		return s.ring.Roots.Opening(ctx, s.tenant, id)
	}
	// What was sealed before the tenant had a key opens until re-encryption has moved it.
	if err := s.Usable(ctx); err != nil {
		return nil, err
	}
	if t := s.ring.cfg.Tenants; ok && !s.ring.adopted && purpose != t.AuditPurpose && !slices.Contains(t.Purposes, purpose) {
		return nil, base.Errorf(base.ErrCorrupt, "an envelope of %q was changed, or was sealed for no tenant; open it without For, or restore it", purpose)
	}
	return s.ring.cipherOf(ctx, sealed)
}

// Blind returns the token of a value. It is the same for the whole life of the tenant.
func (s Scope) Blind(ctx context.Context, purpose string, value []byte) ([]byte, error) {
	token, err := s.ring.Blind(ctx, purpose, value)
	if err != nil {
		return nil, err
	}
	return s.AdoptToken(ctx, purpose, token)
}

// BlindToRead is Blind that mints nothing. While the tenant has no root it returns the instance's
// token, which is the only one that anything of the tenant's can have, and says that it will not last.
func (s Scope) BlindToRead(ctx context.Context, purpose string, value []byte) (token []byte, lasting bool, err error) {
	lasting = s.sharesTokens(purpose)
	if !lasting {
		if lasting, err = s.HasKeys(ctx); err != nil {
			return nil, false, err
		}
	}
	if !lasting {
		s = s.ring.For("")
	}
	token, err = s.Blind(ctx, purpose, value)
	return token, lasting, err
}

// sharesTokens reports whether the scope's tokens of a purpose are the instance's.
func (s Scope) sharesTokens(purpose string) bool {
	return s.tenant == "" || slices.Contains(s.ring.cfg.Tenants.AcrossTenants, purpose)
}

// AdoptToken turns one of the instance's tokens into the scope's. It needs no value, so a column of
// tokens alone can be moved. Any other token is returned as it is.
func (s Scope) AdoptToken(ctx context.Context, purpose string, token []byte) ([]byte, error) {
	if len(token) != TokenSize || token[0] != InstanceToken || s.sharesTokens(purpose) {
		return token, nil
	}
	keys, err := s.keys(ctx, roots.ToOpen)
	if err == nil && keys.Sealing() == nil {
		keys, err = s.keys(ctx, roots.ToSeal)
	}
	if err != nil {
		return nil, err
	}
	return keys.Token(tenantToken, token), nil
}

// Outdated returns a test of whether re-encryption should replace an envelope. Once it has
// returned, this process seals none that is.
func (s Scope) Outdated(ctx context.Context) (func(sealed []byte) bool, error) {
	if s.tenant == "" {
		retired, err := s.ring.Retired(ctx)
		return retired.Sealed, err
	}
	if err := s.ring.Use(ctx); err != nil {
		return nil, err
	}
	keys, err := s.ring.Roots.Reload(ctx, s.tenant, roots.ToOpen)
	if err != nil {
		return nil, err
	}
	return keys.Outdated, nil
}

// Repair puts back whatever key of the scope a restore has removed from the store.
func (s Scope) Repair(ctx context.Context) error {
	if _, err := s.ring.State(ctx); err != nil || s.tenant == "" {
		return err
	}
	return s.ring.Roots.Repair(ctx, s.tenant)
}
