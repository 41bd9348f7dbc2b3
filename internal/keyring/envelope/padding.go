package envelope

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// A length tells "yes" from "no", so a value is padded before it is sealed: with one 0x80, as in
// ISO/IEC 7816-4, and then with zeros.
const (
	padMarker = 0x80
	minPadded = 32
)

// Padded returns the size to which a value of n bytes is padded. Past the least size that is the
// Padmé rule, which adds under 12%, and about 3% to megabytes.
func Padded(n int) int {
	size := max(n+1, minPadded)
	exponent := bits.Len(uint(size)) - 1
	mask := 1<<(exponent-bits.Len(uint(exponent))) - 1
	return (size + mask) &^ mask
}

// unpad sees only authenticated bytes, so its timing tells a forger nothing.
func unpad(padded []byte) ([]byte, bool) {
	end := len(padded)
	for end >= 8 && binary.LittleEndian.Uint64(padded[end-8:]) == 0 {
		end -= 8
	}
	value, marked := bytes.CutSuffix(bytes.TrimRight(padded[:end:end], "\x00"), []byte{padMarker})
	return value, marked && Padded(len(value)) == len(padded)
}
