package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
)

// Format is the version of the stored data that this release writes.
const Format = 2

// Keys holds the descriptor and the wrapped data keys. Each call commits on its own, durably,
// and never waits for a connection that the host or another part of the store holds.
type Keys interface {
	// KeyState reads the descriptor and every key in one snapshot.
	KeyState(ctx context.Context) (KeyState, error)

	// UpdateKeys stores what change does to the state, in one transaction that excludes every
	// other update. An error from change stores nothing. change must be quick:
	// it calls neither a custodian nor the store.
	UpdateKeys(ctx context.Context, change func(*KeyState) error) error
}

// KeyState is the whole key hierarchy of an instance.
type KeyState struct {
	Descriptor Descriptor
	Keys       []Key // by CreatedAt, then ID
}

// Descriptor identifies an instance and its current KEK.
type Descriptor struct {
	Instance      string
	Format        int
	KEK           string
	Check         []byte // a known value, wrapped under the KEK
	OldestRelease int64  // the oldest host release that may open the instance; 0 allows any
	Destroyed     bool
	History       History
}

// History is the part of the descriptor that stores keep as JSON.
type History struct {
	Releases   []int64     `json:"releases,omitempty"` // host releases that have run, ascending
	FormerKEKs []FormerKEK `json:"former_keks,omitempty"`
	Escrows    []Escrow    `json:"escrows,omitempty"`
	Tenancy    *Tenancy    `json:"tenancy,omitempty"`

	// KeysMAC authenticates the keys' status, age and count. Tampered is when it was last found not
	// to hold, until an operator answers with a rotation.
	KeysMAC  []byte    `json:"keys_mac,omitempty"`
	Tampered time.Time `json:"tampered,omitzero"`
}

// FormerKEK is a KEK that backups taken before Replaced still need.
type FormerKEK struct {
	KEK      string    `json:"kek"`
	Replaced time.Time `json:"replaced"`
}

// Escrow records that a copy of a KEK was sealed to some holders.
type Escrow struct {
	KEK     string    `json:"kek"`
	Holders []string  `json:"holders"`
	Created time.Time `json:"created"`
}

// KeyStatus says whether a data key may seal. Every key opens.
type KeyStatus string

// A key is minted ahead of need, seals for a while, and then only opens.
const (
	KeyPending KeyStatus = "pending"
	KeyActive  KeyStatus = "active"
	KeyRetired KeyStatus = "retired"
)

// Key is one wrapped data key. Stores keep its times to the microsecond.
type Key struct {
	ID          uuid.UUID `json:"id"`
	Class       string    `json:"class"`
	Wrapped     []byte    `json:"wrapped"`
	KEK         string    `json:"kek"`
	CreatedAt   time.Time `json:"created"`
	RetireAfter time.Time `json:"retire_after"`
	SealCount   int64     `json:"seals"`
	Status      KeyStatus `json:"status"`
}

// SortKeys puts keys in the order of [KeyState.Keys], and returns them.
func SortKeys(keys []Key) []Key {
	slices.SortFunc(keys, func(a, b Key) int {
		return cmp.Or(cmp.Compare(a.CreatedAt.UnixMicro(), b.CreatedAt.UnixMicro()), bytes.Compare(a.ID[:], b.ID[:]))
	})
	return keys
}

// ErrUnknownKey reports a write of an envelope whose key the store lacks, as after a restore under a
// running process. Nothing was changed.
var ErrUnknownKey = base.Errorf(base.ErrUnavailable, "the store lacks the key of an envelope, as it does just after a restore; try again")

// maxConflicts is generous because every conflict means that another writer got on.
const maxConflicts = 100

// RetryConflicts runs an attempt to change keys until it ends in anything but ErrConflict.
func RetryConflicts(ctx context.Context, attempt func() error) error {
	for range maxConflicts {
		if err := attempt(); !errors.Is(err, ErrConflict) {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return base.Errorf(base.ErrUnavailable, "other processes keep changing the keys; try again, or let a key serve more seals")
}
