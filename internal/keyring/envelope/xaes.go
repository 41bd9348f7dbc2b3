package envelope

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"
)

const xaesNonceSize = 24

// xaes is XAES-256-GCM, as https://c2sp.org/XAES-256-GCM specifies it. The first half of a nonce
// derives a key for that one message, and the second half is its AES-256-GCM nonce.
type xaes struct {
	block cipher.Block
	k1    [aes.BlockSize]byte // CMAC's first subkey
}

func newXAES(block cipher.Block) *xaes {
	x := &xaes{block: block}
	block.Encrypt(x.k1[:], x.k1[:])
	// Double it in GF(2^128), with no branch on the secret bit that is shifted out.
	high, low := binary.BigEndian.Uint64(x.k1[:]), binary.BigEndian.Uint64(x.k1[8:])
	binary.BigEndian.PutUint64(x.k1[:], high<<1|low>>63)
	binary.BigEndian.PutUint64(x.k1[8:], low<<1^(high>>63)*0x87)
	return x
}

// derive returns the cipher of one nonce. It works in key, and wipes it.
func (x *xaes) derive(nonce []byte, key *[KeySize]byte) cipher.AEAD {
	for i := range 2 {
		half := key[i*aes.BlockSize:][:aes.BlockSize]
		half[0], half[1], half[2], half[3] = 0, byte(i+1), 'X', 0
		copy(half[4:], nonce)
		subtle.XORBytes(half, half, x.k1[:])
		x.block.Encrypt(half, half)
	}
	// Neither call can fail with a key of 32 bytes.
	block, _ := aes.NewCipher(key[:])
	aead, _ := cipher.NewGCM(block)
	clear(key[:])
	return aead
}
