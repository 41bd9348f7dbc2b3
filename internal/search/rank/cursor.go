package rank

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"hash"
	"math"
	"sync"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/search/filter"
)

// A cursor says where a page ended: at the last hit that was shown and, if the page ended at the
// cap, so many rejected candidates after it.
//
// It travels to the host's clients. One who could set that number could count the records that
// Check hides, so a cursor is sealed. It is unpadded URL-safe base64 of
//
//	version     1 byte, 0x02
//	IV          16 bytes
//	ciphertext  of skip (uint32), the size (uint32) of the statistics, those, and then, if any hit has been
//	            shown, its score (float64), time (int64), index (uint16) and ID. Numbers are little-endian.
//
// The construction is SIV (Rogaway and Shrimpton, 2006). The IV is HMAC-SHA-256 of the plaintext and
// the query, and authenticates both. The cipher is AES-256-CTR from that IV. With no nonce there is
// no budget of seals to record in the store, so a read-only replica can page.
type cursor struct {
	shown      *position
	skip       int
	statistics []byte // of an opened cursor
}

const (
	cursorVersion   = 2
	cursorHead      = 1 + aes.BlockSize
	statisticsStart = 4 + 4
	positionSize    = 8 + 8 + 2 // before its ID
	// maxCursor has room for the statistics of the longest query in several corpora.
	maxCursor = 1 << 20

	cursorPurpose = "sealdex.cursor"
)

var (
	cursorText   = base64.RawURLEncoding.Strict()
	errBadCursor = base.Errorf(base.ErrInvalid,
		"the cursor is not from an earlier page of this query and index; repeat that page's text, order and options, or start again from the first")
)

func (r *run) sealCursor(c cursor) (string, error) {
	keys, err := r.cursorKeys()
	if err != nil {
		return "", err
	}
	sealed := make([]byte, cursorHead+statisticsStart, 128)
	sealed = r.appendStatistics(sealed)
	sealed[0] = cursorVersion
	binary.LittleEndian.PutUint32(sealed[cursorHead:], uint32(c.skip))
	binary.LittleEndian.PutUint32(sealed[cursorHead+4:], uint32(len(sealed)-cursorHead-statisticsStart))
	if p := c.shown; p != nil {
		sealed = binary.LittleEndian.AppendUint64(sealed, math.Float64bits(p.score))
		sealed = binary.LittleEndian.AppendUint64(sealed, uint64(p.time))
		sealed = append(binary.LittleEndian.AppendUint16(sealed, uint16(p.owner)), p.id...)
	}
	iv := r.cursorIV(keys, sealed[cursorHead:])
	copy(sealed[1:], iv[:])
	keys.xor(sealed)
	return cursorText.EncodeToString(sealed), nil
}

func (r *run) openCursor() (cursor, error) {
	sealed, err := decodeCursor(r.q.After)
	if err != nil || sealed == nil {
		return cursor{}, err
	}
	keys, err := r.cursorKeys()
	if err != nil {
		return cursor{}, err
	}
	keys.xor(sealed)
	plain := sealed[cursorHead:]
	if iv := r.cursorIV(keys, plain); !hmac.Equal(iv[:], sealed[1:cursorHead]) {
		return cursor{}, errBadCursor
	}
	// The IV has shown that sealCursor wrote these bytes.
	size, rest := binary.LittleEndian.Uint32(plain[4:]), plain[statisticsStart:]
	c := cursor{skip: int(binary.LittleEndian.Uint32(plain)), statistics: rest[:size]}
	if p := rest[size:]; len(p) > 0 {
		c.shown = &position{
			score: math.Float64frombits(binary.LittleEndian.Uint64(p)),
			time:  int64(binary.LittleEndian.Uint64(p[8:])),
			owner: int(binary.LittleEndian.Uint16(p[16:])),
			id:    string(p[positionSize:]),
		}
	}
	return c, nil
}

// decodeCursor returns the sealed bytes, if they have a cursor's shape.
func decodeCursor(text string) ([]byte, error) {
	if text == "" {
		return nil, nil
	}
	if len(text) > maxCursor {
		return nil, errBadCursor
	}
	b, err := cursorText.DecodeString(text)
	if err != nil || len(b) < cursorHead+statisticsStart || b[0] != cursorVersion {
		return nil, errBadCursor
	}
	return b, nil
}

// cursorKeys are derived from a namespace's blind key, once for each index in memory.
type cursorKeys struct {
	block cipher.Block
	macs  sync.Pool // of *cursorMAC
}

type cursorMAC struct {
	hash.Hash
	input []byte
}

func (r *run) cursorKeys() (*cursorKeys, error) {
	source := r.targets[0].source
	if keys := source.Ranker.cursorKeys.Load(); keys != nil {
		return keys, nil
	}
	var secrets [2][]byte
	keep := true
	for i, use := range []string{"cipher", "mac"} {
		token, lasting, err := source.Blind(r.ctx, cursorPurpose, []byte(use))
		if err != nil {
			return nil, err
		}
		keep = keep && lasting
		secrets[i] = token[len(token)-sha256.Size:] // a token begins with its version
	}
	block, err := aes.NewCipher(secrets[0])
	if err != nil {
		return nil, err
	}
	keys := &cursorKeys{block: block}
	keys.macs.New = func() any { return &cursorMAC{Hash: hmac.New(sha256.New, secrets[1])} }
	if keep {
		source.Ranker.cursorKeys.Store(keys)
	}
	return keys, nil
}

// xor encrypts or decrypts in place what follows the IV.
func (k *cursorKeys) xor(sealed []byte) {
	rest := sealed[cursorHead:]
	cipher.NewCTR(k.block, sealed[1:cursorHead]).XORKeyStream(rest, rest)
}

// cursorIV binds a plaintext to the indexes, and to all of the query that decides the order.
//
// A filter may change between pages, as one for "the last 30 days" does, so long as the cursor
// holds only what was shown. One that skips candidates is bound to the filter too, since under a
// narrower filter it would count them.
func (r *run) cursorIV(keys *cursorKeys, plain []byte) [aes.BlockSize]byte {
	mac := keys.macs.Get().(*cursorMAC)
	defer keys.macs.Put(mac)
	q, b := &r.q, mac.input[:0]
	number := func(n uint64) { b = binary.AppendUvarint(b, n) }
	text := func(s string) { b = append(binary.AppendUvarint(b, uint64(len(s))), s...) }
	number(uint64(len(plain)))
	b = append(b, plain...)
	text(q.Text)
	text(q.Model)
	var options uint64
	for bit, set := range [...]bool{q.AllWords, q.Literal, q.Typos, q.AllStatistics, q.NoStatistics, q.OnePerThread, q.Rescore != nil} {
		if set {
			options |= 1 << bit
		}
	}
	number(options)
	number(uint64(q.Sort))
	number(math.Float64bits(q.MinSimilarity))
	number(math.Float64bits(q.VectorWeight))
	number(uint64(len(q.Vector)))
	for _, x := range q.Vector {
		number(uint64(math.Float32bits(x)))
	}
	for _, t := range r.targets {
		text(t.source.Namespace)
		text(t.source.Corpus)
		text(cmp.Or(t.source.Vectors, t.source).Corpus)
		if binary.LittleEndian.Uint32(plain) > 0 {
			b = append(b, filter.Filter(t.filter).Digest()...)
		}
	}
	mac.Reset()
	mac.Write(b)
	clear(b) // it has the query
	mac.input = mac.Sum(b[:0])
	return [aes.BlockSize]byte(mac.input)
}
