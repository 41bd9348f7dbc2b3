package rank

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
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
//	ciphertext  of skip (uint32) and then, if any hit has been shown, its score (float64), time
//	            (int64), index (uint16) and ID. Numbers are little-endian.
//
// The construction is SIV (Rogaway and Shrimpton, 2006) over the keyed hash behind blind tokens.
// The IV is that hash of the query and the plaintext, and authenticates both. The cipher is
// AES-256-CTR under that hash of the IV. With no nonce there is no budget of seals to record in
// the store, so a read-only replica can page.
type cursor struct {
	shown *position
	skip  int
}

const (
	cursorVersion = 2
	cursorHead    = 1 + aes.BlockSize
	skipSize      = 4
	cursorIDStart = skipSize + 8 + 8 + 2

	cursorIVPurpose  = "sealdex.cursor.iv"
	cursorKeyPurpose = "sealdex.cursor.key"
)

var (
	cursorText   = base64.RawURLEncoding.Strict()
	errBadCursor = base.Errorf(base.ErrInvalid, "After is not the Next of an earlier page of this query and index; start again from the first page")
)

func (r *run) sealCursor(c cursor) (string, error) {
	sealed := make([]byte, cursorHead, 96)
	sealed[0] = cursorVersion
	sealed = binary.LittleEndian.AppendUint32(sealed, uint32(c.skip))
	if p := c.shown; p != nil {
		sealed = binary.LittleEndian.AppendUint64(sealed, math.Float64bits(p.score))
		sealed = binary.LittleEndian.AppendUint64(sealed, uint64(p.time))
		sealed = append(binary.LittleEndian.AppendUint16(sealed, uint16(p.owner)), p.id...)
	}
	iv, err := r.cursorIV(sealed[cursorHead:])
	if err != nil {
		return "", err
	}
	copy(sealed[1:], iv)
	if err := r.xorCursor(sealed); err != nil {
		return "", err
	}
	return cursorText.EncodeToString(sealed), nil
}

func (r *run) openCursor() (cursor, error) {
	sealed, err := decodeCursor(r.q.After)
	if err != nil || sealed == nil {
		return cursor{}, err
	}
	if err := r.xorCursor(sealed); err != nil {
		return cursor{}, err
	}
	plain := sealed[cursorHead:]
	iv, err := r.cursorIV(plain)
	if err != nil {
		return cursor{}, err
	}
	if subtle.ConstantTimeCompare(iv, sealed[1:cursorHead]) != 1 {
		return cursor{}, errBadCursor
	}
	c := cursor{skip: int(binary.LittleEndian.Uint32(plain))}
	if len(plain) > skipSize {
		c.shown = &position{
			score: math.Float64frombits(binary.LittleEndian.Uint64(plain[skipSize:])),
			time:  int64(binary.LittleEndian.Uint64(plain[skipSize+8:])),
			owner: int(binary.LittleEndian.Uint16(plain[skipSize+16:])),
			id:    string(plain[cursorIDStart:]),
		}
	}
	return c, nil
}

// decodeCursor returns the sealed bytes, if they have a cursor's shape.
func decodeCursor(text string) ([]byte, error) {
	if text == "" {
		return nil, nil
	}
	if len(text) > cursorText.EncodedLen(cursorHead+cursorIDStart+limit.ID) {
		return nil, errBadCursor
	}
	b, err := cursorText.DecodeString(text)
	if size := len(b) - cursorHead; err != nil || size != skipSize && size <= cursorIDStart || b[0] != cursorVersion {
		return nil, errBadCursor
	}
	return b, nil
}

// keyedHash returns 32 bytes. A token has those at its end.
func (r *run) keyedHash(purpose string, value []byte) ([]byte, error) {
	token, err := r.targets[0].source.Blind(r.ctx, purpose, value)
	if err != nil {
		return nil, err
	}
	return token[len(token)-32:], nil
}

// xorCursor encrypts or decrypts in place what follows the IV.
func (r *run) xorCursor(sealed []byte) error {
	iv, rest := sealed[1:cursorHead], sealed[cursorHead:]
	key, err := r.keyedHash(cursorKeyPurpose, iv)
	if err != nil {
		return err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return err
	}
	cipher.NewCTR(block, iv).XORKeyStream(rest, rest)
	return nil
}

// cursorIV binds a plaintext to the indexes, and to all of the query that decides the order.
//
// A filter may change between pages, as one for "the last 30 days" does, so long as the cursor
// holds only what was shown. One that skips candidates is bound to the filter too, since under a
// narrower filter it would count them.
func (r *run) cursorIV(plain []byte) ([]byte, error) {
	q, b := &r.q, make([]byte, 0, 192)
	number := func(n uint64) { b = binary.AppendUvarint(b, n) }
	text := func(s string) { b = append(binary.AppendUvarint(b, uint64(len(s))), s...) }
	text(string(plain))
	text(q.Text)
	text(q.Model)
	for _, set := range [...]bool{q.AllWords, q.Literal, q.Typos, q.AllStatistics, q.NoStatistics, q.OnePerThread, q.Rescore != nil} {
		b = strconv.AppendBool(b, set)[:len(b)+1]
	}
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
	sum, err := r.keyedHash(cursorIVPurpose, b)
	if err != nil {
		return nil, err
	}
	return sum[:aes.BlockSize], nil
}
