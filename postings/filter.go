package postings

import "encoding/binary"

// A positionFilter is a set of positions that wraps around, so it may seem to have others too.
// Its loops read every position of a word, and are written to keep all they need in registers.
type positionFilter [1 << 17 / 64]uint64

func (f *positionFilter) word(position uint32) *uint64 { return &f[position/64%uint32(len(f))] }

// add adds some of an array's positions, each moved by an offset.
func (f *positionFilter) add(positions *array, first, end, offset uint32) {
	data, width, mask := positions.from(first)
	for at, stop := uint(0), uint(end-first)*width; at < stop; at += width {
		position := binary.LittleEndian.Uint32(data[at:at+4:at+4])&mask + offset
		*f.word(position) |= 1 << (position % 64)
	}
}

// filter copies those of an array's positions that the set seems to have, until dst is full. It
// returns their number, and where it stopped.
func (f *positionFilter) filter(dst []uint32, positions *array, first, end uint32) (n int, next uint32) {
	data, width, mask := positions.from(first)
	for at, stop := uint(0), uint(end-first)*width; at < stop; at += width {
		position := binary.LittleEndian.Uint32(data[at:at+4:at+4]) & mask
		if *f.word(position)&(1<<(position%64)) != 0 {
			if n == len(dst) {
				return n, first + uint32(at/width)
			}
			dst[n] = position
			n++
		}
	}
	return n, end
}
