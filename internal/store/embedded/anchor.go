package embedded

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/embedded/boltfile"
	"github.com/sealdex/sealdex/internal/store/embedded/merkle"
)

// An anchor describes one checkpoint, and is the root of trust for all of it. It is stored as node 0:
//
//	format    uint32, little-endian
//	fields    as in seal
//	mac       HMAC-SHA256 of the above, under the integrity key
//	checksum  SHA-256 of the above, since the keys are read before there is an integrity key
//
// The wrapped keys are here, and not in the tree, so that no older version of it holds them.
type anchor struct {
	checkpoint uint64
	root       merkle.Root
	counters   counters
	scrub      bool // free pages may hold a wrapped key that has been replaced or destroyed
	keys       []byte

	stored []byte
}

const anchorNumber = 0

// counters are the last sequence numbers given out.
type counters struct{ log, reads, keyEvents int64 }

func (c counters) encode(e *encoder) {
	e.signed(c.log)
	e.signed(c.reads)
	e.signed(c.keyEvents)
}

func decodeCounters(d *decoder) counters {
	return counters{log: d.signed(), reads: d.signed(), keyEvents: d.signed()}
}

// seal sets stored.
func (a *anchor) seal(integrityKey []byte) {
	e := encoder(binary.LittleEndian.AppendUint32(nil, store.Format))
	e.number(a.checkpoint)
	e.number(a.root.Top.Number)
	e.number(uint64(a.root.Top.Size))
	e.bytes(a.root.Top.Digest[:])
	e.number(a.root.LastNode)
	e.number(a.root.LastValue)
	a.counters.encode(&e)
	e.flag(a.scrub)
	e.bytes(a.keys)
	e = append(e, anchorMAC(integrityKey, e)...)
	sum := sha256.Sum256(e)
	a.stored = append(e, sum[:]...)
}

func anchorMAC(integrityKey, fields []byte) []byte {
	mac := hmac.New(sha256.New, integrityKey)
	mac.Write([]byte("sealdex.embedded.anchor\x00"))
	mac.Write(fields)
	return mac.Sum(nil)
}

func (a *anchor) authentic(integrityKey []byte) bool {
	end := len(a.stored) - 2*sha256.Size
	return hmac.Equal(a.stored[end:][:sha256.Size], anchorMAC(integrityKey, a.stored[:end]))
}

var errAnchor = base.Errorf(base.ErrCorrupt, "the data file's record of its checkpoint and keys is damaged; restore a backup")

func decodeAnchor(b []byte) (*anchor, error) {
	end := len(b) - sha256.Size
	if end < 4+sha256.Size || sha256.Sum256(b[:end]) != [sha256.Size]byte(b[end:]) {
		return nil, errAnchor
	}
	if err := checkFormat("store", int64(binary.LittleEndian.Uint32(b))); err != nil {
		return nil, err
	}
	d := decoder{rest: b[4 : end-sha256.Size]}
	a := &anchor{stored: b, checkpoint: d.number()}
	a.root.Top = merkle.Ref{Number: d.number(), Size: uint32(d.number()), Digest: d.sixteen()}
	a.root.LastNode, a.root.LastValue = d.number(), d.number()
	a.counters, a.scrub, a.keys = decodeCounters(&d), d.flag(), d.bytes()
	return a, d.done("the checkpoint")
}

func checkFormat(what string, format int64) error {
	if format > store.Format {
		return base.Errorf(base.ErrNewerFormat, "the %s has format %d and this release reads %d; upgrade Sealdex", what, format, store.Format)
	}
	return nil
}

// readAnchor takes the later copy, since a damaged pointer can lead to a page of an old commit.
func readAnchor(file *boltfile.File) (a *anchor, err error) {
	err = boltfile.Guard(func() (err error) {
		a, err = decodeAnchor(file.Read(nil, boltfile.Nodes, anchorNumber))
		spare, spareErr := decodeAnchor(file.Read(nil, boltfile.Spares, anchorNumber))
		if errors.Is(err, base.ErrCorrupt) || err == nil && spareErr == nil && spare.checkpoint > a.checkpoint {
			a, err = spare, spareErr
		}
		return err
	})
	return a, err
}

func encodeKeys(state store.KeyState) ([]byte, error) {
	history, err := json.Marshal(state.Descriptor.History)
	if err != nil {
		return nil, base.Errorf(base.ErrInvalid, "the descriptor's history cannot be encoded (%w); check the clock", err)
	}
	var e encoder
	e.text(state.Descriptor.Instance)
	e.signed(int64(state.Descriptor.Format))
	e.text(state.Descriptor.KEK)
	e.bytes(state.Descriptor.Check)
	e.signed(state.Descriptor.OldestRelease)
	e.flag(state.Descriptor.Destroyed)
	e.bytes(history)
	e.number(uint64(len(state.Keys)))
	for _, key := range store.SortKeys(slices.Clone(state.Keys)) {
		e.bytes(key.ID[:])
		e.text(key.Class)
		e.bytes(key.Wrapped)
		e.text(key.KEK)
		e.time(key.CreatedAt)
		e.time(key.RetireAfter)
		e.signed(key.SealCount)
		e.text(string(key.Status))
	}
	return e, nil
}

func decodeKeys(b []byte) (store.KeyState, error) {
	d := decoder{rest: bytes.Clone(b)}
	state := store.KeyState{Descriptor: store.Descriptor{
		Instance: d.text(), Format: int(d.signed()), KEK: d.text(), Check: d.bytes(), OldestRelease: d.signed(), Destroyed: d.flag(),
	}}
	if json.Unmarshal(d.bytes(), &state.Descriptor.History) != nil {
		d.fail()
	}
	for n := d.count(); n > 0 && !d.failed; n-- {
		state.Keys = append(state.Keys, store.Key{
			ID: d.sixteen(), Class: d.text(), Wrapped: d.bytes(), KEK: d.text(),
			CreatedAt: d.time(), RetireAfter: d.time(), SealCount: d.signed(), Status: store.KeyStatus(d.text()),
		})
	}
	return state, d.done("the list of keys")
}
