package guard

import (
	"bytes"
	"crypto/sha256"

	"github.com/sealdex/sealdex/internal/keyring/envelope"
)

// Misbound reports whether an envelope's binding tag is that of another row, column or tenant. It is
// false of envelope 1, which has none, and of bytes that are no envelope.
func Misbound(sealed []byte, tenant, purpose, recordKey string) bool {
	_, ok := envelope.KeyID(sealed)
	if !ok || sealed[0] == envelope.Version1 {
		return false
	}
	if sealed[0] != envelope.VersionTenant {
		tenant = ""
	}
	const tagAt, tagSize = 17, 8 // after the version and the key's ID
	tag := sha256.Sum256([]byte("sealdex.tag.v2\x00" + tenant + "\x00" + purpose + "\x00" + recordKey))
	return !bytes.HasPrefix(sealed[tagAt:], tag[:tagSize])
}
