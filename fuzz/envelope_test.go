package fuzz_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
)

// FuzzEnvelope checks that a value opens in its own place, and that an envelope which has been
// edited, cut or moved is corrupt.
func FuzzEnvelope(f *testing.F) {
	f.Add("messages.body", "42", []byte("hello"), "messages.body", "42", []byte{}, 0)
	f.Add("a", "b\x00c", []byte{}, "a\x00b", "c", []byte{}, 0)
	f.Add("ab", "c", []byte("x"), "a", "bc", []byte{}, 0)
	f.Add("p", "r", []byte("hello"), "p", "r", []byte{0, 0, 1}, 0)
	f.Add("p", "r", []byte("hello"), "p", "r", []byte{}, 3)
	key, err := envelope.NewKey("acme", uuid.UUID{1}, make([]byte, envelope.KeySize))
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, purpose, record string, value []byte, otherPurpose, otherRecord string, edit []byte, cut int) {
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
		untouched := bytes.Equal(stored, sealed) && otherPurpose == purpose && otherRecord == record

		for _, open := range []func(string, string, []byte) ([]byte, error){key.Open, key.OpenInPlace} {
			switch got, err := open(otherPurpose, otherRecord, stored); {
			case untouched && (got == nil || !bytes.Equal(got, value)):
				t.Fatalf("opened to %q, %v", got, err)
			case !untouched && (got != nil || !errors.Is(err, base.ErrCorrupt) && !strings.Contains(otherPurpose, "\x00")):
				t.Fatalf("a changed envelope opened to %q, %v", got, err)
			}
		}
	})
}
