package envelope

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"sync/atomic"
)

// XAES-256-GCM (https://c2sp.org/XAES-256-GCM) takes a nonce of 24 bytes. The first half, here called
// its prefix, derives a subkey, and the second half is the AES-256-GCM nonce under that.
//
// Setting up a subkey costs as much as sealing a kibibyte. So a process draws a random prefix and keeps
// it for sealsPerPrefix seals, each with a second half that is random too. No two processes share a
// prefix, so they need no common count. Within one, the chance that two nonces collide is below 2^-57,
// and a root reaches the usual bound of 2^-32 only after 2^45 seals. A reader needs to know none of this.
const (
	xaesNonceSize  = prefixSize + gcmNonceSize
	prefixSize     = 12
	sealsPerPrefix = 1 << 20
)

type prefix [prefixSize]byte

// xaes is one XAES-256-GCM key. It is safe for concurrent use.
type xaes struct {
	block cipher.Block
	k1    [2]uint64 // CMAC's first subkey, the high half first

	sealing atomic.Pointer[subkey]
	// recent holds the last few subkeys that sealed or opened, since values which are read together
	// were mostly written by the same few processes.
	recent [4]atomic.Pointer[subkey]
	kept   atomic.Uint32 // how many have been put there
}

type subkey struct {
	cipher.AEAD
	prefix prefix
	seals  atomic.Int32
}

func newXAES(block cipher.Block) *xaes {
	var l [aes.BlockSize]byte
	block.Encrypt(l[:], l[:])
	defer clear(l[:])
	// Double it in GF(2^128), with no branch on the secret bit that is shifted out.
	high, low := binary.BigEndian.Uint64(l[:]), binary.BigEndian.Uint64(l[8:])
	return &xaes{block: block, k1: [2]uint64{high<<1 | low>>63, low<<1 ^ (high>>63)*0x87}}
}

// forSeal counts one seal against a subkey, and returns it. Callers that race to replace a spent one
// each use their own.
func (x *xaes) forSeal(work *[KeySize]byte) *subkey {
	if s := x.sealing.Load(); s != nil && s.seals.Add(1) <= sealsPerPrefix {
		return s
	}
	var p prefix
	rand.Read(p[:])
	s := x.derive(p, work)
	s.seals.Store(1)
	x.sealing.Store(s)
	x.keep(s)
	return s
}

// forOpen returns the subkey of a prefix, and whether it is kept already.
func (x *xaes) forOpen(p prefix, work *[KeySize]byte) (_ *subkey, kept bool) {
	for i := range x.recent {
		if s := x.recent[i].Load(); s != nil && s.prefix == p {
			return s, true
		}
	}
	return x.derive(p, work), false
}

// keep puts a subkey in the place of the oldest.
func (x *xaes) keep(s *subkey) { x.recent[x.kept.Add(1)%uint32(len(x.recent))].Store(s) }

// derive makes the subkey of a prefix in work, which it then wipes. Half i of the key is the
// encryption of 0x00, i, 'X', 0x00 and the prefix, XORed with k1.
func (x *xaes) derive(p prefix, work *[KeySize]byte) *subkey {
	for i := range 2 {
		half, label := work[i*aes.BlockSize:][:aes.BlockSize], uint64(i+1)<<48|'X'<<40
		binary.BigEndian.PutUint64(half, (label|uint64(binary.BigEndian.Uint32(p[:])))^x.k1[0])
		binary.BigEndian.PutUint64(half[8:], binary.BigEndian.Uint64(p[4:])^x.k1[1])
	}
	x.block.Encrypt(work[:], work[:])
	x.block.Encrypt(work[aes.BlockSize:], work[aes.BlockSize:])
	// Neither call can fail with a key of 32 bytes.
	block, _ := aes.NewCipher(work[:])
	aead, _ := cipher.NewGCM(block)
	clear(work[:])
	return &subkey{AEAD: aead, prefix: p}
}
