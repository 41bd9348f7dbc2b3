package guard

import (
	"bytes"
	"slices"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/keyring/envelope"
)

// KeyNames returns, once each, the first bytes of the envelopes: a version and a key's ID, which is
// all that the SQL function has_key reads. It passes over whatever is not an envelope.
func KeyNames(envelopes [][]byte) (names [][]byte) {
	for _, sealed := range envelopes {
		_, ok := envelope.KeyID(sealed)
		if ok && !slices.ContainsFunc(names, func(name []byte) bool { return bytes.HasPrefix(sealed, name) }) {
			names = append(names, sealed[:1+len(uuid.UUID{})])
		}
	}
	return names
}
