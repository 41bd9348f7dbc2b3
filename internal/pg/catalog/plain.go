package catalog

import (
	"encoding/binary"

	"github.com/sealdex/sealdex/internal/base"
)

// IsVector reports whether the column holds embeddings.
func (c *Column) IsVector() bool {
	return c.Array && c.Base == "float4" || c.Is("vector", "halfvec")
}

// PlainSQL returns a plaintext column as bytea, which Plain turns into what its envelope holds.
func (c *Column) PlainSQL(alias string) string {
	switch {
	case c.Is("bytea"):
		return c.SQL(alias) + "::bytea"
	case c.IsVector():
		return "array_send(" + c.SQL(alias) + "::real[])"
	case c.Array:
		return "convert_to(to_json(" + c.SQL(alias) + ")::text, 'UTF8')"
	case c.Is("date", "timestamp", "timestamptz"):
		// JSON's form does not depend on the session's DateStyle.
		return "convert_to(to_json(" + c.SQL(alias) + ") #>> '{}', 'UTF8')"
	}
	return "convert_to(" + c.SQL(alias) + "::text, 'UTF8')"
}

// Plain finishes what PlainSQL began: a vector becomes little-endian float32s. Nil stays nil.
func (c *Column) Plain(raw []byte) ([]byte, error) {
	if raw == nil || !c.IsVector() {
		return raw, nil
	}
	// An array is sent as big-endian words: dimensions, whether it has a NULL, element type; the
	// length and lower bound of each dimension; then the size and the value of each element.
	const header, dimension, element = 12, 8, 8
	if len(raw) == header {
		return []byte{}, nil
	}
	if len(raw) < header+dimension || binary.BigEndian.Uint32(raw) != 1 ||
		uint64(len(raw)-header-dimension) != element*uint64(binary.BigEndian.Uint32(raw[header:])) {
		return nil, base.Errorf(base.ErrInvalid, "a value of column %q has a NULL or a second dimension, so is no vector; correct the row", c.Name)
	}
	elements := raw[header+dimension:]
	plain := make([]byte, 0, len(elements)/2)
	for ; len(elements) > 0; elements = elements[element:] {
		plain = binary.LittleEndian.AppendUint32(plain, binary.BigEndian.Uint32(elements[4:]))
	}
	return plain, nil
}
