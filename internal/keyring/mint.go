package keyring

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// newKey is a pending key that is not yet stored, and so must not seal.
type newKey struct {
	row store.Key
	key *dataKey
}

// mint makes one key for each element of classes.
func (k *kek) mint(ctx context.Context, classes []string) ([]newKey, error) {
	minted := make([]newKey, len(classes))
	created := now()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for i, class := range classes {
		group.Go(func() (err error) {
			secret := randomKey()
			defer clear(secret)
			row := store.Key{Class: class, KEK: k.id, CreatedAt: created, RetireAfter: created, Status: store.KeyPending}
			if row.ID, err = uuid.NewRandomFromReader(rand.Reader); err != nil {
				return err
			}
			if row.Wrapped, err = k.wrap(ctx, secret, k.binding(row.ID, class)); err != nil {
				return err
			}
			minted[i].row = row
			minted[i].key, err = newDataKey(k.cfg.Instance, row, secret)
			return err
		})
	}
	return minted, group.Wait()
}

// mint makes keys under the descriptor's KEK, for commitKeys.
func (r *Ring) mint(ctx context.Context, d store.Descriptor, classes []string) ([]newKey, error) {
	k, err := r.custodians.find(ctx, d.KEK)
	if err != nil {
		return nil, err
	}
	minted, err := k.mint(ctx, classes)
	if errors.Is(err, custody.ErrWrongKey) {
		return nil, base.Errorf(base.ErrRecoveryRequired, "the KEK %s cannot wrap a new key (%w); restore it", k.id, err)
	}
	if err != nil {
		return nil, err
	}
	// The proof comes last, so that it covers the key which made these wraps.
	if _, _, err := r.custodians.prove(ctx, d); err != nil {
		return nil, err
	}
	return minted, nil
}

// commitKeys runs a change that may store some of the minted keys. It conflicts if there has been
// a rewrap since they were minted under d, which would leave them under a former KEK.
func (r *Ring) commitKeys(ctx context.Context, d store.Descriptor, minted []newKey, change func(*store.KeyState) error) error {
	after, err := r.update(ctx, func(s *store.KeyState) error {
		if len(minted) > 0 && !sameWrap(s.Descriptor, d) {
			return store.ErrConflict
		}
		return change(s)
	})
	if err != nil {
		return err
	}
	r.publish(func(m *snapshot) {
		for _, n := range minted {
			if row := findID(&after, n.row.ID); row != nil {
				r.adopt(m, *row, n.key)
			} else {
				r.requestMaintenance() // to fetch the key of the replica that got there first
			}
		}
	})
	return nil
}

func sameWrap(a, b store.Descriptor) bool { return a.KEK == b.KEK && bytes.Equal(a.Check, b.Check) }

// addKey stores a new key if its class lacks an active key or a successor.
func (c Config) addKey(s *store.KeyState, row store.Key) {
	c.promote(s, row.Class)
	if find(s, row.Class, store.KeyPending) == nil {
		s.Keys = append(s.Keys, row)
		c.promote(s, row.Class)
	}
}

// promote activates the successor of a class that has no active key.
func (c Config) promote(s *store.KeyState, class string) {
	if next := find(s, class, store.KeyPending); next != nil && find(s, class, store.KeyActive) == nil {
		c.activate(s, next)
	}
}

// activate makes row the only key of its class that seals. Its age counts from now.
func (c Config) activate(s *store.KeyState, row *store.Key) {
	retireClass(s, row.Class)
	row.Status, row.RetireAfter = store.KeyActive, c.retireAfter()
}

func (c Config) retireAfter() time.Time { return now().Add(c.MaxAge).Truncate(time.Microsecond) }

func retireClass(s *store.KeyState, class string) {
	for i := range s.Keys {
		if s.Keys[i].Class == class {
			s.Keys[i].Status = store.KeyRetired
		}
	}
}

// replenish gives every class an active key and a successor. The successor is minted a whole key's
// life ahead, so that rotating needs no custodian.
func (r *Ring) replenish(ctx context.Context, state store.KeyState) error {
	var lacking []string
	for _, class := range r.classes(state) {
		for _, status := range []store.KeyStatus{store.KeyActive, store.KeyPending} {
			if find(&state, class, status) == nil {
				lacking = append(lacking, class)
			}
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	minted, err := r.mint(ctx, state.Descriptor, lacking)
	if err != nil {
		return err
	}
	return r.commitKeys(ctx, state.Descriptor, minted, func(s *store.KeyState) error {
		for _, m := range minted {
			r.cfg.addKey(s, m.row)
		}
		return nil
	})
}

// classes lists those that seal: the configured ones, and any other that has a sound key.
func (r *Ring) classes(state store.KeyState) []string {
	classes := slices.Clone(r.cfg.Classes)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, row := range state.Keys {
		if seen, ok := r.rows[row.ID]; ok && seen.Class != BlindClass {
			classes = append(classes, seen.Class)
		}
	}
	slices.Sort(classes)
	return slices.Compact(classes)
}
