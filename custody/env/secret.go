package env

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"strings"

	"github.com/sealdex/sealdex/internal/base"
)

// Size is the length of a secret in bytes.
const Size = 32

// Generate returns a new random secret in base64, ready for a variable or a secret file.
func Generate() string {
	secret := make([]byte, Size)
	defer clear(secret)
	rand.Read(secret)
	return base64.StdEncoding.EncodeToString(secret)
}

// Parse returns the KEK whose secret is written in text: hex, or base64 in either alphabet, padded
// or not. Space, quotes and a byte-order mark around it are ignored.
func Parse(text string) (*KEK, error) {
	secret, err := decode("the secret", text)
	if err != nil {
		return nil, err
	}
	defer clear(secret)
	return New(secret)
}

// decode reads a pasted secret. Hex is tried first because all hex is also base64. That is never
// ambiguous for 32 bytes, which are 64 characters in one and 43 or 44 in the other.
func decode(source, text string) ([]byte, error) {
	text = strings.Trim(text, " \t\r\n\"'\uFEFF")
	secret, err := hex.DecodeString(strings.Join(strings.Fields(strings.TrimPrefix(text, "0x")), ""))
	if err != nil {
		standard := strings.NewReplacer("-", "+", "_", "/").Replace(strings.TrimRight(text, "="))
		secret, err = base64.RawStdEncoding.DecodeString(standard)
	}
	switch {
	case err != nil: // its text would quote a byte of the secret
		return nil, base.Errorf(base.ErrInvalid, "%s is neither base64 nor hex; it must hold %d random bytes, as `sealdex keys generate` prints", source, Size)
	case len(secret) != Size:
		return nil, wrongSize(source, len(secret))
	}
	return secret, nil
}

func wrongSize(source string, size int) error {
	return base.Errorf(base.ErrInvalid, "%s holds %d bytes; it must hold exactly %d random bytes, as `sealdex keys generate` prints", source, size, Size)
}
