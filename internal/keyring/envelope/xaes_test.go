package envelope

import (
	"crypto/aes"
	"crypto/sha3"
	"encoding/hex"
	"testing"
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
		_, _ = digest.Write(newXAES(block).derive(nonce, new([KeySize]byte)).Seal(nil, nonce[12:], plain, associated))
	}
	if got := hex.EncodeToString(draw(digest, 32)); got != "e6b9edf2df6cec60c8cbd864e2211b597fb69a529160cd040d56c0c210081939" {
		t.Fatal(got)
	}
}
