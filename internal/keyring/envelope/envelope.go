// Package envelope seals one value under one data key, bound to the place where it is kept.
//
// An envelope is
//
//	0x01 | 16-byte key ID | 12-byte random nonce | AES-256-GCM ciphertext | 16-byte tag
//
// and its associated data is
//
//	"mesh.content.v1" 0x00 | the 29 header bytes | instance 0x00 | purpose 0x00 | record key
//
// The instance and the purpose hold no 0x00, so no two places share associated data. Nonces are
// random, so the caller must keep a key below 2^32 seals.
package envelope

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"strings"
	"sync"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
)

const (
	// Version is the first byte of every envelope.
	Version = 0x01
	// KeySize is the length of a data key.
	KeySize = 32
	// Overhead is how much longer an envelope is than its value.
	Overhead = headerSize + tagSize

	nonceOffset = 1 + len(uuid.UUID{})
	headerSize  = nonceOffset + 12
	tagSize     = 16
	domain      = "mesh.content.v1\x00"
)

// Key is a data key of one instance. It is safe for concurrent use.
type Key struct {
	id       uuid.UUID
	instance string
	aead     cipher.AEAD
}

// NewKey keeps no reference to secret.
func NewKey(instance string, id uuid.UUID, secret []byte) (*Key, error) {
	if len(secret) != KeySize {
		return nil, base.Errorf(base.ErrInvalid, "a data key is %d bytes, not %d", KeySize, len(secret))
	}
	if err := checkLabel("instance ID", instance); err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(secret)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCM(block)
	if err != nil {
		return nil, err
	}
	return &Key{id: id, instance: instance, aead: aead}, nil
}

// KeyID returns the data key that an envelope names, or false when it is not an envelope.
// Nothing has been authenticated yet.
func KeyID(envelope []byte) (uuid.UUID, bool) {
	if !wellFormed(envelope) {
		return uuid.Nil, false
	}
	return uuid.UUID(envelope[1:nonceOffset]), true
}

func wellFormed(envelope []byte) bool { return len(envelope) >= Overhead && envelope[0] == Version }

// Malformed is the error for bytes that [KeyID] refuses. An unknown version is corrupt too, since
// nothing tells it from a changed byte.
func Malformed(envelope []byte) error {
	if len(envelope) < Overhead {
		return base.Errorf(base.ErrCorrupt, "%d bytes are too few for an envelope; restore the value from a backup", len(envelope))
	}
	return base.Errorf(base.ErrCorrupt,
		"the value is not a version %d envelope; restore it from a backup, or upgrade Sealdex if a later release wrote it", Version)
}

// Seal returns a new envelope.
func (k *Key) Seal(purpose, recordKey string, plain []byte) ([]byte, error) {
	if err := checkLabel("purpose", purpose); err != nil {
		return nil, err
	}
	header := make([]byte, headerSize, Overhead+len(plain))
	header[0] = Version
	copy(header[1:], k.id[:])
	rand.Read(header[nonceOffset:])

	associated := k.associated(header, purpose, recordKey)
	envelope := k.aead.Seal(header, header[nonceOffset:], plain, *associated)
	scratch.Put(associated)
	return envelope, nil
}

// Open returns an envelope's value, which is never nil.
func (k *Key) Open(purpose, recordKey string, envelope []byte) ([]byte, error) {
	if !wellFormed(envelope) {
		return nil, Malformed(envelope)
	}
	return k.open(make([]byte, 0, len(envelope)-Overhead), purpose, recordKey, envelope)
}

// OpenInPlace is Open that returns the value within envelope, just after the header. It
// overwrites the envelope, even when it fails.
func (k *Key) OpenInPlace(purpose, recordKey string, envelope []byte) ([]byte, error) {
	if !wellFormed(envelope) {
		return nil, Malformed(envelope)
	}
	return k.open(envelope[headerSize:headerSize:len(envelope)-tagSize], purpose, recordKey, envelope)
}

func (k *Key) open(into []byte, purpose, recordKey string, envelope []byte) ([]byte, error) {
	if err := checkLabel("purpose", purpose); err != nil {
		return nil, err
	}
	header := envelope[:headerSize]
	associated := k.associated(header, purpose, recordKey)
	plain, err := k.aead.Open(into, header[nonceOffset:], envelope[headerSize:], *associated)
	scratch.Put(associated)
	if err != nil {
		return nil, base.Errorf(base.ErrCorrupt,
			"an envelope of %q was changed, or was sealed for another record, purpose or instance; check the record key, or restore the value from a backup", purpose)
	}
	return plain, nil
}

// scratch holds buffers for associated data, which would otherwise escape through cipher.AEAD.
var scratch = sync.Pool{New: func() any { return new(make([]byte, 0, 256)) }}

func (k *Key) associated(header []byte, purpose, recordKey string) *[]byte {
	buffer := scratch.Get().(*[]byte)
	b := append((*buffer)[:0], domain...)
	b = append(b, header...)
	b = append(append(b, k.instance...), 0)
	b = append(append(b, purpose...), 0)
	*buffer = append(b, recordKey...)
	return buffer
}

func checkLabel(what, label string) error {
	if strings.IndexByte(label, 0) >= 0 {
		return base.Errorf(base.ErrInvalid, "the %s holds NUL; remove it", what)
	}
	return nil
}
