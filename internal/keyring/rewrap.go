package keyring

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// Rewrapped describes a rewrap.
type Rewrapped struct {
	From, To string
	Keys     int
}

// Rewrap makes to the current KEK. Every new wrap is made and seen to open first, and one
// transaction then stores them all, so a failure at any point changes nothing. A dry run stops
// short of that transaction.
func (r *Ring) Rewrap(ctx context.Context, to custody.KeyWrapper, dryRun bool) (Rewrapped, error) {
	named, target, err := r.destination(ctx, to)
	if err != nil {
		return Rewrapped{}, err
	}
	var done Rewrapped
	wraps := map[uuid.UUID][]byte{} // kept across attempts, so that each has less to do
	err = store.RetryConflicts(ctx, func() error {
		state, err := r.State(ctx)
		if err != nil {
			return err
		}
		check, err := r.rewrapCheck(ctx, state.Descriptor, target)
		if err != nil {
			return err
		}
		if err := r.rewrapKeys(ctx, state.Keys, target, wraps); err != nil {
			return err
		}
		// The proof comes last, so that it covers the key which made the other wraps.
		if _, err = named.unwrapCheck(ctx, check); errors.Is(err, custody.ErrWrongKey) {
			return base.Errorf(base.ErrInvalid, "two different keys go by the ID %s; give the new one a name or label of its own", named.id)
		}
		done = Rewrapped{From: state.Descriptor.KEK, To: target.id, Keys: len(state.Keys)}
		if err != nil || dryRun {
			return err
		}
		_, err = r.update(ctx, func(s *store.KeyState) error {
			if !sameWrap(s.Descriptor, state.Descriptor) || replaceWraps(s, target.id, wraps) < len(s.Keys) {
				return store.ErrConflict
			}
			replaceKEK(&s.Descriptor, target.id, check)
			return nil
		})
		return err
	})
	if err != nil {
		return Rewrapped{}, err
	}
	if !dryRun {
		r.event(ctx, "rewrap", target.id, slices.Collect(maps.Keys(wraps))...)
		if err := r.PrepareKeyStore(ctx); err != nil {
			return done, fmt.Errorf("the KEK has moved, but the tenants' key store keeps wraps under the old one until the next start: %w", err)
		}
	}
	return done, nil
}

// destination returns the KEK as the caller names it and as it is configured. The second does the
// work, since its credentials are those of the next start.
func (r *Ring) destination(ctx context.Context, to custody.KeyWrapper) (named, configured *kek, err error) {
	if to == nil {
		return nil, nil, base.Errorf(base.ErrInvalid, "the new KEK is missing; name one of the configured custodians")
	}
	if named, err = r.custodians.identify(ctx, to); err != nil {
		return nil, nil, cannotWrap(err)
	}
	if configured, err = r.custodians.find(ctx, named.id); errors.Is(err, base.ErrRecoveryRequired) {
		err = base.Errorf(base.ErrInvalid,
			"the KEK %s is not among the configured custodians, so the next start would fail; add it to the custody list of every replica first", named.id)
	}
	return named, configured, err
}

func (r *Ring) rewrapCheck(ctx context.Context, d store.Descriptor, target *kek) ([]byte, error) {
	_, integrityKey, err := r.custodians.prove(ctx, d)
	if err != nil {
		return nil, err
	}
	defer clear(integrityKey)
	check, err := target.wrapCheck(ctx, integrityKey)
	return check, cannotWrap(err)
}

// rewrapKeys adds to wraps a new wrap of each row that has none there.
func (r *Ring) rewrapKeys(ctx context.Context, rows []store.Key, target *kek, wraps map[uuid.UUID][]byte) error {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row store.Key) bool { return wraps[row.ID] != nil })
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for i, row := range rows {
		group.Go(func() error {
			secret, err := r.secretOf(ctx, row)
			if err != nil {
				return err
			}
			defer clear(secret)
			rows[i].Wrapped, err = target.wrap(ctx, secret, target.binding(row.ID, row.Class))
			return cannotWrap(err)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, row := range rows {
		wraps[row.ID] = row.Wrapped
	}
	return nil
}

func replaceWraps(s *store.KeyState, kek string, wraps map[uuid.UUID][]byte) (replaced int) {
	for i := range s.Keys {
		if row := &s.Keys[i]; wraps[row.ID] != nil {
			row.KEK, row.Wrapped = kek, wraps[row.ID]
			replaced++
		}
	}
	return replaced
}

func replaceKEK(d *store.Descriptor, kek string, check []byte) {
	// A KEK that lives on as a layer is not a former one: an operator may delete those.
	inUse := append(layersOf(kek), kek)
	former := append(slices.Clone(d.History.FormerKEKs), store.FormerKEK{KEK: d.KEK, Replaced: now()})
	former = slices.DeleteFunc(former, func(f store.FormerKEK) bool { return slices.Contains(inUse, f.KEK) })
	d.KEK, d.Check, d.History.FormerKEKs = kek, check, former
}

// rewrapStrays brings some keys under the descriptor's KEK, to open only: whoever has learnt a
// former KEK could have planted them.
func (r *Ring) rewrapStrays(ctx context.Context, d store.Descriptor, strays []store.Key) error {
	current, _, err := r.custodians.prove(ctx, d)
	if err != nil {
		return err
	}
	wraps := map[uuid.UUID][]byte{}
	if err := r.rewrapKeys(ctx, strays, current, wraps); err != nil {
		return err
	}
	_, err = r.update(ctx, func(s *store.KeyState) error {
		if !sameWrap(s.Descriptor, d) {
			return store.ErrConflict
		}
		replaceWraps(s, current.id, wraps)
		for id := range wraps {
			if row := findID(s, id); row != nil && id != r.blindID {
				row.Status = store.KeyRetired
			}
		}
		return nil
	})
	if err == nil {
		r.event(ctx, "rewrap", current.id, slices.Collect(maps.Keys(wraps))...)
		r.requestMaintenance()
	}
	return err
}
