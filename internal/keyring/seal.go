package keyring

import (
	"cmp"
	"context"
	"errors"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
)

// Seal returns an envelope under the active key of a class, and counts it against that key.
func (r *Ring) Seal(ctx context.Context, class, purpose, recordKey string, plain []byte) ([]byte, error) {
	if err := r.Use(ctx); err != nil {
		return nil, err
	}
	l := r.current.Load().leases[class]
	if !l.take() {
		var err error
		if l, err = r.renew(ctx, class); err != nil {
			return nil, err
		}
	}
	r.afterSeal.request()
	return l.cipher.Seal(purpose, recordKey, plain)
}

// Open returns an envelope's value, which is never nil.
func (r *Ring) Open(ctx context.Context, purpose, recordKey string, sealed []byte) ([]byte, error) {
	cipher, err := r.cipherOf(ctx, sealed)
	if err != nil {
		return nil, err
	}
	return cipher.Open(purpose, recordKey, sealed)
}

// OpenInPlace is Open that overwrites the envelope and returns a part of it.
func (r *Ring) OpenInPlace(ctx context.Context, purpose, recordKey string, sealed []byte) ([]byte, error) {
	cipher, err := r.cipherOf(ctx, sealed)
	if err != nil {
		return nil, err
	}
	return cipher.OpenInPlace(purpose, recordKey, sealed)
}

func (r *Ring) cipherOf(ctx context.Context, sealed []byte) (*envelope.Key, error) {
	id, ok := envelope.KeyID(sealed)
	if !ok {
		return nil, cmp.Or(ctx.Err(), r.Locked(), envelope.Malformed(sealed))
	}
	key, err := r.key(ctx, id)
	if errors.Is(err, base.ErrCorrupt) && sealed[0] == envelope.VersionTenant {
		err = base.Errorf(base.ErrCorrupt, "the envelope is a tenant's, or was changed; open it with For and the tenant's name")
	}
	if err != nil {
		return nil, err
	}
	if key.cipher == nil {
		return nil, unknownKey(id)
	}
	r.afterUse.request()
	return key.cipher, nil
}
