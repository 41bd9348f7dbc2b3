package segment

import "encoding/binary"

// A key is an ID in 16 bytes, and a last byte that gives its form:
//
//	0 to 16  an ID of that many bytes, padded with zeros
//	17       a lower-case hyphenated UUID, as its 16 bytes
//	18       any other ID: its offset and size among the long IDs, as uint64s
type key [17]byte

const (
	maxShortID = 16
	uuidForm   = 17
	longForm   = 18
	uuidText   = 36
)

func (k *key) form() byte { return k[16] }

// keyOf returns the key of an ID. That of a long one has only its form.
func keyOf(id string) (k key) {
	if len(id) <= maxShortID {
		k[16] = byte(copy(k[:], id))
		return k
	}
	if len(id) != uuidText || id[8] != '-' || id[13] != '-' || id[18] != '-' || id[23] != '-' {
		return key{16: longForm}
	}
	digits := byte(isDigit)
	for i, at := range &pairStarts {
		high, low := digitValues[id[at]], digitValues[id[at+1]]
		k[i], digits = high<<4|low&15, digits&high&low
	}
	if digits == 0 {
		return key{16: longForm}
	}
	k[16] = uuidForm
	return k
}

// Only one spelling of a UUID may take the short form, since an ID must come back as it went in.
const isDigit = 16

var (
	pairStarts  = [16]uint8{0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34}
	digitValues = func() (values [256]byte) {
		for value, digit := range "0123456789abcdef" {
			values[digit] = isDigit | byte(value)
		}
		return values
	}()
)

func (k *key) span() (offset, size uint64) {
	return binary.LittleEndian.Uint64(k[:]), binary.LittleEndian.Uint64(k[8:])
}

func (k *key) setSpan(offset, size int) {
	binary.LittleEndian.PutUint64(k[:], uint64(offset))
	binary.LittleEndian.PutUint64(k[8:], uint64(size))
}

// in returns the ID of a key of the long form.
func (k *key) in(longIDs []byte) []byte {
	offset, size := k.span()
	return longIDs[offset:][:size]
}

// appendUUID is on the path of every hit, and so makes eight digits at a time.
func (k *key) appendUUID(b []byte) []byte {
	b = append(b, "00000000-0000-0000-0000-000000000000"...)
	text, le := (*[uuidText]byte)(b[len(b)-uuidText:]), binary.LittleEndian
	second, third := hexDigits(le.Uint32(k[4:])), hexDigits(le.Uint32(k[8:]))
	le.PutUint64(text[0:], hexDigits(le.Uint32(k[0:])))
	le.PutUint32(text[9:], uint32(second))
	le.PutUint32(text[14:], uint32(second>>32))
	le.PutUint32(text[19:], uint32(third))
	le.PutUint32(text[24:], uint32(third>>32))
	le.PutUint64(text[28:], hexDigits(le.Uint32(k[12:])))
	return b
}

// hexDigits spells four bytes in hexadecimal. Both numbers are little-endian.
func hexDigits(four uint32) uint64 {
	const ones = 0x0101010101010101
	x := uint64(four)
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x>>4 | x<<8) & (15 * ones) // a digit's value in each byte
	return x + '0'*ones + ((x+6*ones)>>4&ones)*('a'-'0'-10)
}
