package fuzz_test

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

// FuzzEnvelope checks that a value opens in its own place, and that an envelope which has been
// edited, cut or moved is corrupt.
func FuzzEnvelope(f *testing.F) {
	for _, tenant := range []string{"", "globex"} {
		f.Add(tenant, "messages.body", "42", []byte("hello"), tenant, "messages.body", "42", []byte{}, 0)
		f.Add(tenant, "a", "b\x00c", []byte{}, tenant, "a\x00b", "c", []byte{}, 0)
		f.Add(tenant, "ab", "c", []byte("x"), tenant, "a", "bc", []byte{}, 0)
		f.Add(tenant, "p", "r", []byte("hello"), tenant, "p", "r", []byte{0, 0, 1}, 0)
		f.Add(tenant, "p", "r", []byte("hello"), tenant, "p", "r", []byte{0x80}, 0)
		f.Add(tenant, "p", "r", []byte("hello"), tenant, "p", "r", []byte{}, 3)
		f.Add(tenant, "p", "r", []byte("hello"), "initech", "p", "r", []byte{}, 0)
	}
	f.Fuzz(func(t *testing.T, tenant, purpose, record string, value []byte, otherTenant, otherPurpose, otherRecord string, edit []byte, cut int) {
		// The tenants share a secret, so only the binding keeps them apart.
		key, other := zeroKey(t, tenant), zeroKey(t, otherTenant)
		sealed, err := key.Seal(purpose, record, value)
		if ambiguous := strings.Contains(purpose, "\x00"); ambiguous != (err != nil) {
			t.Fatalf("sealing: %v", err)
		} else if ambiguous {
			return
		}
		stored := append(bytes.Clone(sealed), make([]byte, max(0, len(edit)-len(sealed)))...)
		for i, mask := range edit {
			stored[i] ^= mask
		}
		stored = stored[:len(stored)-min(max(cut, 0), len(stored))]
		untouched := bytes.Equal(stored, sealed) && otherTenant == tenant && otherPurpose == purpose && otherRecord == record

		for _, open := range []func(string, string, []byte) ([]byte, error){other.Open, other.OpenInPlace} {
			switch got, err := open(otherPurpose, otherRecord, stored); {
			case untouched && (got == nil || !bytes.Equal(got, value)):
				t.Fatalf("opened to %q, %v", got, err)
			case !untouched && (got != nil || !errors.Is(err, base.ErrCorrupt) && !strings.Contains(otherPurpose, "\x00")):
				t.Fatalf("a changed envelope opened to %q, %v", got, err)
			}
		}
	})
}

// zeroKey returns a tenant's key, or for "" the instance's, whose secret is all zeros.
func zeroKey(t *testing.T, tenant string) *envelope.Key {
	if strings.Contains(tenant, "\x00") {
		t.Skip("no tenant has that name")
	}
	return enginetest.Must(envelope.NewTenantKey("acme", tenant, uuid.UUID{1}, make([]byte, envelope.KeySize)))(t)
}

// FuzzPadding seals arbitrary bytes in place of a padded value, as a faulty writer in another language
// might. They must open only if they are exactly what Seal would have made of that value.
func FuzzPadding(f *testing.F) {
	for _, size := range []int{31, 32, 33, 36, 48, 1024} {
		f.Add(append([]byte("a\x80\x00\x80"), make([]byte, size-4)...))
		f.Add(append(bytes.Repeat([]byte{'a'}, size-1), 0x80))
		f.Add(make([]byte, size))
	}
	gcm := enginetest.Must(cipher.NewGCM(enginetest.Must(aes.NewCipher(make([]byte, envelope.KeySize)))(f)))(f)
	const headerSize = 1 + 16 + 8 + 12
	f.Fuzz(func(t *testing.T, padded []byte) {
		key := zeroKey(t, "")
		value, marked := bytes.CutSuffix(bytes.TrimRight(padded, "\x00"), []byte{0x80})
		proper := enginetest.Must(key.Seal("p", "r", value))(t)
		header := proper[:headerSize:headerSize]
		associated := slices.Concat([]byte("sealdex.envelope.v2\x00"), header, []byte("acme\x00\x00p\x00r"))
		sealed := gcm.Seal(header, header[headerSize-gcm.NonceSize():], padded, associated)

		got, err := key.Open("p", "r", sealed)
		if sound := marked && bytes.Equal(sealed, proper); sound && (err != nil || !bytes.Equal(got, value)) || !sound && !errors.Is(err, base.ErrCorrupt) {
			t.Fatalf("it is sound: %t, and opens to %q, %v", sound, got, err)
		}
	})
}
