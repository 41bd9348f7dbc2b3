package keyring

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/retry"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/store"
)

// The check value is
//
//	"sealdex.check.v1" | 32-byte integrity key
//
// wrapped under a binding that no data key can have: its key ID is not a UUID.
const (
	checkLabel = "sealdex.check.v1"
	checkName  = "check"
)

// parallelCalls bounds the requests in flight to one custodian.
const parallelCalls = 8

// kek is a custodian that has given its ID.
type kek struct {
	id       string
	wrapper  custody.KeyWrapper
	position int // in the configuration
	cfg      *Config
}

func (k *kek) binding(id uuid.UUID, class string) custody.Binding {
	return custody.Binding{Instance: k.cfg.Instance, KeyID: id.String(), Class: class}
}

func (k *kek) checkBinding() custody.Binding {
	return custody.Binding{Instance: k.cfg.Instance, KeyID: checkName, Class: checkName}
}

// wrap returns a wrap only after seeing it open: a grant to encrypt is not a grant to decrypt.
func (k *kek) wrap(ctx context.Context, secret []byte, b custody.Binding) ([]byte, error) {
	wrapped, err := retry.Call(ctx, observed(*k.cfg, "wrap", func(ctx context.Context) ([]byte, error) {
		return k.wrapper.Wrap(ctx, secret, b)
	}))
	if err != nil {
		return nil, err
	}
	opened, err := k.unwrap(ctx, wrapped, b)
	if err != nil {
		return nil, err
	}
	defer clear(opened)
	if subtle.ConstantTimeCompare(opened, secret) != 1 {
		return nil, base.Errorf(custody.ErrWrongKey, "the KEK %s unwraps something other than it wrapped; check the custodian", k.id)
	}
	return wrapped, nil
}

func (k *kek) unwrap(ctx context.Context, wrapped []byte, b custody.Binding) ([]byte, error) {
	return retry.Call(ctx, observed(*k.cfg, "unwrap", func(ctx context.Context) ([]byte, error) {
		return k.wrapper.Unwrap(ctx, wrapped, b)
	}))
}

func (k *kek) unwrapKey(ctx context.Context, row store.Key) ([]byte, error) {
	secret, err := k.unwrap(ctx, row.Wrapped, k.binding(row.ID, row.Class))
	if err == nil && len(secret) != envelope.KeySize {
		return nil, base.Errorf(custody.ErrWrongKey, "what it wraps is not a data key")
	}
	return secret, err
}

func (k *kek) wrapCheck(ctx context.Context, integrityKey []byte) ([]byte, error) {
	check := append([]byte(checkLabel), integrityKey...)
	defer clear(check)
	return k.wrap(ctx, check, k.checkBinding())
}

func (k *kek) unwrapCheck(ctx context.Context, wrapped []byte) ([]byte, error) {
	check, err := k.unwrap(ctx, wrapped, k.checkBinding())
	if err != nil {
		return nil, err
	}
	integrityKey, ok := bytes.CutPrefix(check, []byte(checkLabel))
	if !ok || len(integrityKey) != envelope.KeySize {
		return nil, base.Errorf(custody.ErrWrongKey, "what it wraps is not a check value")
	}
	return integrityKey, nil
}

func observed[T any](cfg Config, op string, call func(context.Context) (T, error)) func(context.Context) (T, error) {
	return func(ctx context.Context) (T, error) {
		began := time.Now()
		result, err := call(ctx)
		cfg.OnCall(op, time.Since(began), err)
		return result, err
	}
}

func randomKey() []byte {
	secret := make([]byte, envelope.KeySize)
	rand.Read(secret)
	return secret
}
