package engine

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/keyring"
	"github.com/sealdex/sealdex/internal/store"
)

// Keys is the operations on an instance's data keys and KEK. Each is safe while this engine and
// its replicas are serving, and none returns key material.
type Keys struct{ handle }

// KeyList describes an instance's keys.
type KeyList struct {
	Instance string `json:"instance"`
	// KEK is the ID of the current KEK.
	KEK string `json:"kek"`
	// Keys are the data keys, oldest first.
	Keys       []DataKey   `json:"keys"`
	FormerKEKs []FormerKEK `json:"former_keks,omitempty"`
	Escrows    []Escrow    `json:"escrows,omitempty"`
	// Unescrowed lists the environment secrets that the current KEK needs, and of which no escrow
	// copy is recorded.
	Unescrowed []string `json:"unescrowed,omitempty"`
	// Releases are the host's releases that have run. None before OldestRelease may.
	Releases      []int64 `json:"releases,omitempty"`
	OldestRelease int64   `json:"oldest_release,omitempty"`
}

// DataKey describes one data key.
type DataKey struct {
	ID    string `json:"id"`
	Class string `json:"class"`
	// Status is "pending" for a successor, "active" for the key that seals, and then "retired".
	// Every key opens.
	Status string `json:"status"`
	// Seals may overstate what the key has sealed, and never understates it.
	Seals   int64     `json:"seals"`
	Created time.Time `json:"created"`
	// RetireAfter is when an active key becomes too old. It is zero for any other, and for the key
	// of blind tokens.
	RetireAfter time.Time `json:"retire_after,omitzero"`
}

// FormerKEK is a KEK that backups taken before Replaced still need.
type FormerKEK struct {
	KEK      string    `json:"kek"`
	Replaced time.Time `json:"replaced"`
	// NeededUntil is when the last of those backups expires. It is zero, for unknown, without
	// [Config.BackupRetention].
	NeededUntil time.Time `json:"needed_until,omitzero"`
}

// Escrow records that a copy of a KEK exists, as its label describes it. Package escrow makes one.
type Escrow struct {
	KEK     string    `json:"kek"`
	Holders []string  `json:"holders"`
	Created time.Time `json:"created"`
}

// secretID matches the ID of an environment KEK, also as one layer of another.
var secretID = regexp.MustCompile(`secret:[0-9a-f]{32}`)

// List describes the keys as they are stored. It asks no custodian.
func (k *Keys) List(ctx context.Context) (KeyList, error) {
	ctx, err := k.manage(ctx)
	if err != nil {
		return KeyList{}, err
	}
	state, err := k.instance.Ring.State(ctx)
	if err != nil {
		return KeyList{}, err
	}
	return k.describe(state), nil
}

func (k *Keys) describe(state store.KeyState) KeyList {
	d := state.Descriptor
	list := KeyList{Instance: d.Instance, KEK: d.KEK, Releases: d.History.Releases, OldestRelease: d.OldestRelease}
	for _, row := range state.Keys {
		key := DataKey{ID: row.ID.String(), Class: row.Class, Status: string(row.Status), Seals: row.SealCount, Created: row.CreatedAt.UTC()}
		if row.Status == store.KeyActive && row.Class != keyring.BlindClass {
			key.RetireAfter = row.RetireAfter.UTC()
		}
		list.Keys = append(list.Keys, key)
	}
	for _, f := range d.History.FormerKEKs {
		former := FormerKEK{KEK: f.KEK, Replaced: f.Replaced}
		if k.instance.BackupRetention > 0 {
			former.NeededUntil = f.Replaced.Add(k.instance.BackupRetention)
		}
		list.FormerKEKs = append(list.FormerKEKs, former)
	}
	for _, e := range d.History.Escrows {
		list.Escrows = append(list.Escrows, Escrow(e))
	}
	for _, secret := range secretID.FindAllString(d.KEK, -1) {
		if !slices.ContainsFunc(list.Escrows, func(e Escrow) bool { return e.KEK == secret }) {
			list.Unescrowed = append(list.Unescrowed, secret)
		}
	}
	return list
}

// Check proves that a process which started now could use every key: it has the custodian unwrap
// the check value and each stored key afresh. It returns what it checked, and an error that names
// each key that failed.
func (k *Keys) Check(ctx context.Context) (KeyList, error) {
	ctx, err := k.manage(ctx)
	if err != nil {
		return KeyList{}, err
	}
	state, failed, err := k.instance.Ring.Check(ctx)
	if err != nil {
		return KeyList{}, err
	}
	return k.describe(state), errors.Join(failed...)
}

// Rotate gives each of the classes, or all when none is named, a new data key and a new successor,
// and retires those it had. Other replicas follow within 30 seconds. It changes no content, and
// leaves the key of blind tokens alone.
func (k *Keys) Rotate(ctx context.Context, classes ...string) error {
	ctx, err := k.manage(ctx)
	if err != nil {
		return err
	}
	return k.instance.Ring.Rotate(ctx, classes...)
}

// Retire stops one data key from sealing, within 30 seconds on other replicas. It still opens what
// it has sealed. If it was active, its successor takes over.
func (k *Keys) Retire(ctx context.Context, id string) error {
	ctx, err := k.manage(ctx)
	if err != nil {
		return err
	}
	parsed, err := uuid.Parse(id)
	if err != nil {
		return base.Errorf(base.ErrInvalid, "a data key's ID is a UUID; copy one from the list of keys")
	}
	return k.instance.Ring.Retire(ctx, parsed)
}

// RewrapOptions adjust [Keys.Rewrap].
type RewrapOptions struct {
	// DryRun makes and proves every new wrap, and stores none.
	DryRun bool
}

// Rewrap is the outcome of [Keys.Rewrap]: the IDs of both KEKs, and the number of data keys.
type Rewrap struct {
	From string `json:"from"`
	To   string `json:"to"`
	Keys int    `json:"keys"`
}

// Rewrap makes another KEK the current one, and touches no content. It proves that each new wrap
// opens and then stores them all in one transaction, so any failure leaves the old KEK working.
// The new KEK must be in [Config.Custody], here and on every replica. Naming the current KEK moves
// the keys to its newest version.
func (k *Keys) Rewrap(ctx context.Context, to custody.KeyWrapper, o RewrapOptions) (Rewrap, error) {
	ctx, err := k.manage(ctx)
	if err != nil {
		return Rewrap{}, err
	}
	done, err := k.instance.Ring.Rewrap(ctx, to, o.DryRun)
	return Rewrap(done), err
}

// RecordEscrow notes that a copy of an environment KEK is in safe keeping. The copy itself does
// not belong in the store. Recording one twice changes nothing.
func (k *Keys) RecordEscrow(ctx context.Context, e Escrow) error {
	ctx, err := k.manage(ctx)
	if err != nil {
		return err
	}
	if len(e.Holders) == 0 || e.KEK == "" || secretID.FindString(e.KEK) != e.KEK {
		return base.Errorf(base.ErrInvalid, "an escrow record needs the ID of an environment KEK and a holder; take both from the copy's label")
	}
	for _, holder := range e.Holders {
		if err := limit.CheckHolder(holder); err != nil {
			return err
		}
	}
	return k.instance.Ring.RecordEscrow(ctx, store.Escrow(e))
}

// Destroy removes every wrapped key for good, after which nothing that the instance sealed can be
// read, and locks the engine. Confirm it with the instance's ID. Backups still hold the keys, so it
// returns the KEKs and escrow copies that must be destroyed as well.
func (k *Keys) Destroy(ctx context.Context, instance string) (KeyList, error) {
	ctx, err := k.manage(ctx)
	if err != nil {
		return KeyList{}, err
	}
	if instance != k.instance.ID {
		return KeyList{}, base.Errorf(base.ErrInvalid, "that is not this instance's ID, so nothing was destroyed; check which instance is configured")
	}
	remains, err := k.instance.Ring.Destroy(ctx)
	if err != nil {
		return KeyList{}, err
	}
	return k.describe(store.KeyState{Descriptor: remains}), nil
}
