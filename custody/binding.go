package custody

import "encoding/binary"

// Binding ties a wrapped key to its place. Without it, whoever can write to the database could
// move a key that they know into a row of their choosing.
type Binding struct {
	Instance string
	KeyID    string // the data key's UUID, lower-case and hyphenated
	Class    string
}

const bindingVersion = "sealdex.binding.v1"

// Bytes returns the binding as associated data:
//
//	"sealdex.binding.v1" | length, instance | length, key ID | length, class
//
// Each length is four big-endian bytes, so no two bindings share an encoding.
func (b Binding) Bytes() []byte {
	out := []byte(bindingVersion)
	for _, field := range []string{b.Instance, b.KeyID, b.Class} {
		out = binary.BigEndian.AppendUint32(out, uint32(len(field)))
		out = append(out, field...)
	}
	return out
}
