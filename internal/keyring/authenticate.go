package keyring

import (
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// A wrap binds a key to its instance, ID and class, but says nothing of whether it may still seal.
// Whoever has learnt a retired key, and can write to the database, would only have to mark it
// active. So the descriptor holds a MAC over the state of all the keys together.
//
// A state whose MAC does not hold is not refused, since its keys are the only way to the content.
// They all go on opening and none seals again. Format 1 had no MAC, so that is also how it
// migrates, and passing a state off as format 1 gains nothing.

const stateLabel = "sealdex.keys.v2"

// stateKey authenticates the key state, and the copies of keys that are kept outside the store.
type stateKey []byte

func newStateKey(integrityKey []byte) (stateKey, error) {
	return hkdf.Key(sha256.New, integrityKey, nil, stateLabel, sha256.Size)
}

func (k stateKey) sum(label string, message []byte) []byte {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(label + "\x00"))
	mac.Write(message)
	return mac.Sum(nil)
}

// mac covers a line for each key, in the order of the state.
func (k stateKey) mac(s *store.KeyState) []byte {
	var lines []byte
	for _, row := range store.SortKeys(slices.Clone(s.Keys)) {
		lines = fmt.Appendf(lines, "%s %x %x %d %d\n", row.ID, row.Class, row.Status, row.SealCount, row.RetireAfter.UnixMicro())
	}
	if tampered := s.Descriptor.History.Tampered; !tampered.IsZero() {
		lines = fmt.Appendf(lines, "tampered %d\n", tampered.UnixMicro())
	}
	if t := s.Descriptor.History.Tenancy; t != nil {
		// An erasure's statement rests on these.
		lines = fmt.Appendf(lines, "tenancy %x %t %d %t %t %d\n", t.Separator, t.Adopted, t.Moved.Unix(), t.Apart, t.Leaving, t.Left.Unix())
	}
	return k.sum("state", lines)
}

func (k stateKey) sign(s *store.KeyState) { s.Descriptor.History.KeysMAC = k.mac(s) }

func (k stateKey) authentic(s *store.KeyState) bool {
	return s.Descriptor.Format == store.Format && hmac.Equal(s.Descriptor.History.KeysMAC, k.mac(s))
}

// distrust retires every key of a state that is not authentic, and returns the action to record.
func distrust(s *store.KeyState) (action string) {
	for i := range s.Keys {
		if s.Keys[i].Class != BlindClass {
			s.Keys[i].Status = store.KeyRetired
		}
	}
	if t := s.Descriptor.History.Tenancy; t != nil {
		unproved := *t
		unproved.Moved = time.Time{}
		s.Descriptor.History.Tenancy = &unproved
	}
	if s.Descriptor.Format < store.Format {
		s.Descriptor.Format = store.Format
		return "upgrade"
	}
	s.Descriptor.History.Tampered = now()
	return "tamper"
}

func errTampered(at time.Time) error {
	return base.Errorf(base.ErrCorrupt, "the rows of the data keys were changed without the KEK, as found on %s, so all were retired; "+
		"find out who can write to the store, and then run `sealdex keys rotate`", at.Format(time.RFC3339))
}
