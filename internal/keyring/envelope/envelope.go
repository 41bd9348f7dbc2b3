// Package envelope seals one value under one key, bound to the place where it is kept.
//
// An envelope is
//
//	version      1 byte: 0x02 under an instance's key, 0x82 under a tenant's root
//	key ID       16 bytes
//	binding tag  8 bytes of SHA-256("sealdex.tag.v2" 0x00 | tenant 0x00 | purpose 0x00 | record key)
//	nonce        random: 12 bytes for AES-256-GCM, or 24 for a tenant's XAES-256-GCM
//	ciphertext   of the value, then 0x80, then zeros up to a size bucket
//	GCM tag      16 bytes
//
// and its associated data is
//
//	"sealdex.envelope.v2" 0x00 | the header | instance 0x00 | tenant 0x00 | purpose 0x00 | record key
//
// The associated data is what binds a value to its place. The binding tag repeats the part of it
// that the database can see anyway, so that a trigger with no key can refuse an envelope which is
// about to be stored in the wrong row. The labels hold no 0x00, so no two places share either.
//
// Version 0x01 is opened and never sealed. It has no binding tag and no padding, and its
// associated data begins "mesh.content.v1" and has no tenant.
package envelope

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
)

// The first byte of an envelope.
const (
	Version1      = 0x01
	Version       = 0x02
	VersionTenant = 0x82
)

const (
	// KeySize is the length of a data key or a root.
	KeySize = 32

	keyIDEnd       = 1 + len(uuid.UUID{})
	bindingTagSize = 8
	gcmNonceSize   = 12
	gcmTagSize     = 16
)

// headerSize returns the bytes before the ciphertext, or false when these are not an envelope.
func headerSize(envelope []byte) (size int, ok bool) {
	if len(envelope) == 0 {
		return 0, false
	}
	least := minPadded + gcmTagSize
	switch envelope[0] {
	case Version1:
		size, least = keyIDEnd+gcmNonceSize, gcmTagSize
	case Version:
		size = keyIDEnd + bindingTagSize + gcmNonceSize
	case VersionTenant:
		size = keyIDEnd + bindingTagSize + xaesNonceSize
	default:
		return 0, false
	}
	return size, len(envelope) >= size+least
}

// KeyID returns the key that an envelope names, or false when it is not an envelope. Nothing has
// been authenticated yet.
func KeyID(envelope []byte) (uuid.UUID, bool) {
	if _, ok := headerSize(envelope); !ok {
		return uuid.Nil, false
	}
	return uuid.UUID(envelope[1:keyIDEnd]), true
}

// Malformed is the error for bytes that [KeyID] refuses. An unknown version is corrupt too, since
// nothing tells it from a changed byte.
func Malformed(envelope []byte) error {
	return base.Errorf(base.ErrCorrupt,
		"the value, of %d bytes, is not a whole envelope; restore it from a backup, or upgrade Sealdex if a later release wrote it", len(envelope))
}

// Tagged reports whether value has the form of an envelope, and the binding tag of this place. The
// tenant counts only for a tenant's envelope. It needs no key, and authenticates nothing.
func Tagged(value []byte, tenant, purpose, recordKey string) bool {
	if _, ok := headerSize(value); !ok || value[0] == Version1 {
		return false
	}
	var place Key
	if value[0] == VersionTenant {
		place.tenant = tenant
	}
	buffer := scratch.Get().(*scratchBuffer)
	defer scratch.Put(buffer)
	return place.bindingTag(buffer, purpose, recordKey) == [bindingTagSize]byte(value[keyIDEnd:])
}

// Key is a data key of one instance, or one version of a tenant's root. It is safe for concurrent use.
type Key struct {
	id               uuid.UUID
	instance, tenant string
	gcm              cipher.AEAD // of an instance's key
	xaes             *xaes       // of a tenant's
}

// NewKey returns an instance's key, which the caller must keep below 2^32 seals since its nonces
// are random. It keeps no reference to secret.
func NewKey(instance string, id uuid.UUID, secret []byte) (*Key, error) {
	return NewTenantKey(instance, "", id, secret)
}

// NewTenantKey returns a tenant's key. Its nonces are so long that its seals need no counting.
func NewTenantKey(instance, tenant string, id uuid.UUID, secret []byte) (*Key, error) {
	if len(secret) != KeySize {
		return nil, base.Errorf(base.ErrInvalid, "a data key is %d bytes, not %d", KeySize, len(secret))
	}
	if err := cmp.Or(checkLabel("instance ID", instance), checkLabel("tenant", tenant)); err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(secret)
	if err != nil {
		return nil, err
	}
	k := &Key{id: id, instance: instance, tenant: tenant}
	if tenant != "" {
		k.xaes = newXAES(block)
		return k, nil
	}
	k.gcm, err = cipher.NewGCM(block)
	return k, err
}

// ID returns the ID that the key's envelopes name.
func (k *Key) ID() uuid.UUID { return k.id }

// Seal returns a new envelope.
func (k *Key) Seal(purpose, recordKey string, plain []byte) ([]byte, error) {
	if err := checkLabel("purpose", purpose); err != nil {
		return nil, err
	}
	version, size := byte(Version), keyIDEnd+bindingTagSize+gcmNonceSize
	if k.xaes != nil {
		version, size = VersionTenant, keyIDEnd+bindingTagSize+xaesNonceSize
	}
	envelope := make([]byte, size+Padded(len(plain))+gcmTagSize)
	header, body := envelope[:size], envelope[size:len(envelope)-gcmTagSize]
	body[copy(body, plain)] = padMarker

	buffer := scratch.Get().(*scratchBuffer)
	defer scratch.Put(buffer)
	tag := k.bindingTag(buffer, purpose, recordKey)
	header[0] = version
	copy(header[1:], k.id[:])
	copy(header[keyIDEnd:], tag[:])
	aead, nonce := k.gcm, header[size-gcmNonceSize:]
	if k.xaes != nil {
		sub := k.xaes.forSeal(buffer.key())
		aead = sub.AEAD
		copy(header[size-xaesNonceSize:], sub.prefix[:])
	}
	rand.Read(nonce)

	aead.Seal(body[:0], nonce, body, k.associated(buffer[:0], header, purpose, recordKey))
	return envelope, nil
}

// Open returns an envelope's value, which is never nil.
func (k *Key) Open(purpose, recordKey string, envelope []byte) ([]byte, error) {
	return k.open(purpose, recordKey, envelope, false)
}

// OpenInPlace is Open that returns the value within envelope, just after the header. It
// overwrites the envelope, even when it fails.
func (k *Key) OpenInPlace(purpose, recordKey string, envelope []byte) ([]byte, error) {
	return k.open(purpose, recordKey, envelope, true)
}

func (k *Key) open(purpose, recordKey string, envelope []byte, inPlace bool) ([]byte, error) {
	size, ok := headerSize(envelope)
	if !ok {
		return nil, Malformed(envelope)
	}
	if err := checkLabel("purpose", purpose); err != nil {
		return nil, err
	}
	header, body := envelope[:size], envelope[size:]
	if (header[0] == VersionTenant) != (k.xaes != nil) {
		return nil, misplaced(purpose)
	}
	into := body[:0]
	if !inPlace {
		into = make([]byte, 0, len(body)-gcmTagSize)
	}

	buffer := scratch.Get().(*scratchBuffer)
	defer scratch.Put(buffer)
	aead := k.gcm
	var derived *subkey
	if k.xaes != nil {
		sub, kept := k.xaes.forOpen(prefix(header[size-xaesNonceSize:]), buffer.key())
		aead = sub.AEAD
		if !kept {
			derived = sub
		}
	}
	plain, err := aead.Open(into, header[size-gcmNonceSize:], body, k.associated(buffer[:0], header, purpose, recordKey))
	if err == nil && header[0] != Version1 {
		plain, ok = unpad(plain)
	}
	if err != nil || !ok {
		return nil, misplaced(purpose)
	}
	if derived != nil {
		k.xaes.keep(derived)
	}
	return slices.Clip(plain), nil
}

func misplaced(purpose string) error {
	return base.Errorf(base.ErrCorrupt,
		"an envelope of %q was changed, or was sealed for another record, purpose, tenant or instance; check the record key, or restore the value from a backup", purpose)
}

// scratch holds buffers that would otherwise escape to the heap through cipher's interfaces.
var scratch = sync.Pool{New: func() any { return new(scratchBuffer) }}

type scratchBuffer [512]byte

func (b *scratchBuffer) key() *[KeySize]byte { return (*[KeySize]byte)(b[:]) }

func (k *Key) bindingTag(buffer *scratchBuffer, purpose, recordKey string) [bindingTagSize]byte {
	sum := sha256.Sum256(k.appendPlace(append(buffer[:0], "sealdex.tag.v2\x00"...), purpose, recordKey))
	return [bindingTagSize]byte(sum[:])
}

func (k *Key) associated(b, header []byte, purpose, recordKey string) []byte {
	if header[0] == Version1 {
		b = append(append(b, "mesh.content.v1\x00"...), header...)
		return append(appendLabel(appendLabel(b, k.instance), purpose), recordKey...)
	}
	b = append(append(b, "sealdex.envelope.v2\x00"...), header...)
	return k.appendPlace(appendLabel(b, k.instance), purpose, recordKey)
}

func (k *Key) appendPlace(b []byte, purpose, recordKey string) []byte {
	return append(appendLabel(appendLabel(b, k.tenant), purpose), recordKey...)
}

func appendLabel(b []byte, label string) []byte { return append(append(b, label...), 0) }

func checkLabel(what, label string) error {
	if strings.IndexByte(label, 0) >= 0 {
		return base.Errorf(base.ErrInvalid, "the %s holds NUL; remove it", what)
	}
	return nil
}
