package keyring

import (
	"context"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"sync"

	"github.com/sealdex/sealdex/internal/base/limit"
)

// A token is
//
//	0x01 | HMAC-SHA256(purpose key, value)
//
// where the purpose key is HKDF-SHA256 of the blind key, with no salt and the info
//
//	"sealdex.blind.v1" 0x00 | instance 0x00 | purpose
//
// A tenant's token is 0x02 and the HMAC-SHA256 of that one, under a key from the tenant's first root.
const (
	// TokenSize is the length of a blind token.
	TokenSize = 1 + sha256.Size

	// InstanceToken is the first byte of a token under the instance's key.
	InstanceToken = 0x01
	tenantToken   = 0x02
	tokenLabel    = "sealdex.blind.v1\x00"
)

type tokenKeys struct {
	instance  string
	root      []byte
	byPurpose sync.Map // string to []byte
}

// Blind returns the token of a value. It is the same for the whole life of the instance.
func (r *Ring) Blind(ctx context.Context, purpose string, value []byte) ([]byte, error) {
	key, err := r.key(ctx, r.blindID)
	if err != nil {
		return nil, err
	}
	return key.tokens.token(purpose, value)
}

func (t *tokenKeys) token(purpose string, value []byte) ([]byte, error) {
	key, err := t.key(purpose)
	if err != nil {
		return nil, err
	}
	mac := hmac.New(sha256.New, key)
	mac.Write(value)
	return mac.Sum(append(make([]byte, 0, TokenSize), InstanceToken)), nil
}

func (t *tokenKeys) key(purpose string) ([]byte, error) {
	if key, ok := t.byPurpose.Load(purpose); ok {
		return key.([]byte), nil
	}
	if err := limit.CheckName("purpose", purpose); err != nil {
		return nil, err
	}
	key, err := hkdf.Key(sha256.New, t.root, nil, tokenLabel+t.instance+"\x00"+purpose, sha256.Size)
	if err != nil {
		return nil, err
	}
	t.byPurpose.Store(purpose, key)
	return key, nil
}
