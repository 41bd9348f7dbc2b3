// Package env keeps a KEK in an environment variable or a secret file.
//
// Whoever holds the secret and the database can read everything, and whoever loses the secret
// loses everything: keep it apart from the data, and make a copy with package escrow.
package env

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"sync"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/base"
)

// A wrap is
//
//	0x01 | 12-byte random nonce | AES-256-GCM ciphertext | 16-byte tag
//
// with the binding as associated data. The AES key and the fingerprint are drawn from the secret
// by HKDF-SHA256 under different labels, so that publishing one says nothing of the other.
const (
	wrapVersion      = 0x01
	wrapLabel        = "sealdex.env.wrap.v1"
	fingerprintLabel = "sealdex.env.id.v1"
	fingerprintSize  = 16
)

// KEK is a [custody.KeyWrapper] over a 32-byte secret. Get one from [Open], [New] or [Parse].
type KEK struct {
	mu     sync.Mutex
	load   func() ([]byte, error)
	loaded *material
}

type material struct {
	secret []byte
	id     string
	aead   cipher.AEAD
}

// New returns the KEK with the given secret, which must be 32 random bytes.
func New(secret []byte) (*KEK, error) {
	if len(secret) != Size {
		return nil, wrongSize("the secret", len(secret))
	}
	m, err := derive(bytes.Clone(secret))
	if err != nil {
		return nil, err
	}
	return &KEK{loaded: m}, nil
}

func derive(secret []byte) (*material, error) {
	fingerprint, err := hkdf.Key(sha256.New, secret, nil, fingerprintLabel, fingerprintSize)
	if err != nil {
		return nil, err
	}
	key, err := hkdf.Key(sha256.New, secret, nil, wrapLabel, Size)
	if err != nil {
		return nil, err
	}
	defer clear(key)
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	return &material{secret: secret, id: "secret:" + hex.EncodeToString(fingerprint), aead: aead}, nil
}

// material loads the secret once. A failure is not remembered, since a file may be late at boot.
func (k *KEK) material(ctx context.Context) (*material, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.loaded != nil {
		return k.loaded, nil
	}
	if k.load == nil {
		return nil, base.Errorf(base.ErrInvalid, "the KEK is empty; get one from env.Open, env.New or env.Parse")
	}
	secret, err := k.load()
	if err != nil {
		return nil, err
	}
	k.loaded, err = derive(secret)
	return k.loaded, err
}

// ID returns "secret:" and a fingerprint, which is the same wherever the secret is kept.
func (k *KEK) ID(ctx context.Context) (string, error) {
	m, err := k.material(ctx)
	if err != nil {
		return "", err
	}
	return m.id, nil
}

// Wrap implements [custody.KeyWrapper].
func (k *KEK) Wrap(ctx context.Context, key []byte, b custody.Binding) ([]byte, error) {
	m, err := k.material(ctx)
	if err != nil {
		return nil, err
	}
	return m.aead.Seal([]byte{wrapVersion}, nil, key, b.Bytes()), nil
}

// Unwrap implements [custody.KeyWrapper].
func (k *KEK) Unwrap(ctx context.Context, wrapped []byte, b custody.Binding) ([]byte, error) {
	m, err := k.material(ctx)
	if err != nil {
		return nil, err
	}
	if sealed, ok := bytes.CutPrefix(wrapped, []byte{wrapVersion}); ok {
		if key, err := m.aead.Open(nil, nil, sealed, b.Bytes()); err == nil {
			return key, nil
		}
	}
	return nil, base.Errorf(custody.ErrWrongKey, "the KEK %s did not wrap this key for this place", m.id)
}

// Secret returns a copy of the secret itself, for escrow.
func (k *KEK) Secret(ctx context.Context) ([]byte, error) {
	m, err := k.material(ctx)
	if err != nil {
		return nil, err
	}
	return bytes.Clone(m.secret), nil
}

// Format keeps the secret out of logs, whatever the verb.
func (*KEK) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "env.KEK") }
