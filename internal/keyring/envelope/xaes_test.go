package envelope

import (
	"crypto/aes"
	"crypto/sha3"
	"encoding/hex"
	"testing"

	"github.com/google/uuid"
)

// The specification's accumulated test: 10,000 seals of inputs drawn from SHAKE-128.
func TestXAESAgreesWithItsSpecification(t *testing.T) {
	source, digest := sha3.NewSHAKE128(), sha3.NewSHAKE128()
	draw := func(from *sha3.SHAKE, n int) []byte {
		b := make([]byte, n)
		_, _ = from.Read(b)
		return b
	}
	for range 10_000 {
		block, _ := aes.NewCipher(draw(source, KeySize))
		nonce := draw(source, xaesNonceSize)
		plain := draw(source, int(draw(source, 1)[0]))
		associated := draw(source, int(draw(source, 1)[0]))
		_, _ = digest.Write(newXAES(block).derive(prefix(nonce), new([KeySize]byte)).Seal(nil, nonce[12:], plain, associated))
	}
	if got := hex.EncodeToString(draw(digest, 32)); got != "e6b9edf2df6cec60c8cbd864e2211b597fb69a529160cd040d56c0c210081939" {
		t.Fatal(got)
	}
}

func TestAPrefixIsNotSharedAndIsReplacedWhenSpent(t *testing.T) {
	id, secret := uuid.New(), make([]byte, KeySize)
	load := func() *Key {
		key, err := NewTenantKey("acme", "globex", id, secret)
		if err != nil {
			t.Fatal(err)
		}
		return key
	}
	var sealed [][]byte
	prefixes, nonces := map[string]int{}, map[string]bool{}
	seal := func(key *Key) {
		envelope, _ := key.Seal("p", "r", []byte("value"))
		sealed = append(sealed, envelope)
		prefixes[string(envelope[25:37])]++
		nonces[string(envelope[37:49])] = true
	}
	const processes = 3
	for range processes {
		key := load()
		seal(key)
		key.xaes.sealing.Load().seals.Store(sealsPerPrefix - 1)
		for range 3 {
			seal(key)
		}
	}
	for _, uses := range prefixes {
		if uses != 2 || len(prefixes) != 2*processes || len(nonces) != len(sealed) {
			t.Fatalf("%d seals have %d prefixes and %d nonces", len(sealed), len(prefixes), len(nonces))
		}
	}
	// There are more prefixes than a reader keeps subkeys for.
	reader := load()
	for _, envelope := range append(sealed, sealed...) {
		if value, err := reader.Open("p", "r", envelope); string(value) != "value" {
			t.Fatal(err)
		}
	}
}
