package canary

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"testing"
)

func TestEachOfManyKeysIsFoundAndFewShareAPrefix(t *testing.T) {
	const keys = 2000
	key := func(n int) []byte { return new(sha256.Sum256(fmt.Append(nil, n)))[:] }
	var m Matcher
	for n := range keys {
		m.AddSecret(fmt.Sprint("key ", n), key(n))
	}
	for n := range 2 * keys {
		var want []string
		if n < keys {
			want = []string{fmt.Sprintf("key %d in hex", n)}
		}
		if got := m.Forms(hex.AppendEncode([]byte(`\x`), hex.AppendEncode(nil, key(n)))); !slices.Equal(got, want) {
			t.Fatalf("key %d is found as %q", n, got)
		}
	}
	for _, alike := range m.long.needles {
		if len(alike) > 4 { // the two alphabets of base64 often begin alike
			t.Fatalf("%d needles would be tried at one position", len(alike))
		}
	}
}
