package vector

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
)

// Block is vectors of one length, each with the ID of its record. Stored, it is:
//
//	dimensions  uvarint
//	rows        uvarint
//	IDs         for each row, a uvarint length and that many bytes
//	values      for each row, its little-endian float32s
//
// The rounded copy that a scan reads is not stored. It is quick to make, and its bounds are then
// measured against these very values.
type Block struct {
	Matrix  *Matrix
	IDs     []string
	idBytes int
}

// Rows is a matrix, and the document of a segment that each of its rows belongs to.
type Rows struct {
	Matrix *Matrix
	Docs   []uint32
}

// NewBlock returns an empty block with room for rows vectors.
func NewBlock(dimensions, rows int) *Block {
	return &Block{Matrix: NewMatrix(dimensions, rows), IDs: make([]string, 0, rows)}
}

// Add copies a vector in. It refuses what [Matrix.Append] does.
func (b *Block) Add(id string, v []float32) error {
	if err := b.Matrix.Append(v); err != nil {
		return err
	}
	b.IDs, b.idBytes = append(b.IDs, strings.Clone(id)), b.idBytes+len(id)
	return nil
}

// Size is the bytes held.
func (b *Block) Size() int64 { return b.Matrix.Size() + int64(16*cap(b.IDs)+b.idBytes) }

// Encode returns the block as it is stored.
func (b *Block) Encode() []byte {
	out := make([]byte, 0, 2*binary.MaxVarintLen64+2*len(b.IDs)+b.idBytes+4*len(b.Matrix.values))
	out = binary.AppendUvarint(binary.AppendUvarint(out, uint64(b.Matrix.dimensions)), uint64(len(b.IDs)))
	for _, id := range b.IDs {
		out = append(binary.AppendUvarint(out, uint64(len(id))), id...)
	}
	for _, x := range b.Matrix.values {
		out = binary.LittleEndian.AppendUint32(out, math.Float32bits(x))
	}
	return out
}

var errMalformed = base.Errorf(base.ErrCorrupt, "a block of vectors is malformed; run reindex")

// DecodeBlock reverses Encode. The block shares no memory with its input.
func DecodeBlock(rest []byte) (*Block, error) {
	// Each number counts things that take at least a byte of what follows.
	count := func() int {
		n, width := binary.Uvarint(rest)
		if width <= 0 || n > uint64(len(rest)-width) {
			rest = nil
			return 0
		}
		rest = rest[width:]
		return int(n)
	}
	dimensions, rows := count(), count()
	if dimensions == 0 || dimensions > limit.Dimensions || rows == 0 || rows > len(rest)/(4*dimensions) {
		return nil, errMalformed
	}
	ids := make([]string, rows)
	for row := range ids {
		n := count()
		ids[row], rest = string(rest[:n]), rest[n:]
	}
	if len(rest) != 4*dimensions*rows {
		return nil, errMalformed
	}
	b, v := NewBlock(dimensions, rows), make([]float32, dimensions)
	for _, id := range ids {
		for i := range v {
			v[i] = math.Float32frombits(binary.LittleEndian.Uint32(rest[4*i:]))
		}
		if b.Add(id, v) != nil {
			return nil, errMalformed
		}
		rest = rest[4*dimensions:]
	}
	return b, nil
}
