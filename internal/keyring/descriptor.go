package keyring

import (
	"context"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

func (c Config) checkDescriptor(d store.Descriptor) error {
	switch {
	case d.Format > store.Format:
		return base.Errorf(base.ErrNewerFormat, "the store has format %d and this release reads %d; upgrade Sealdex", d.Format, store.Format)
	case d.Instance != c.Instance:
		return base.Errorf(base.ErrRecoveryRequired,
			"the store holds the instance %q, not %q; correct the instance ID or the store's address", d.Instance, c.Instance)
	case d.Destroyed:
		return destroyed(d)
	}
	return c.checkTenancy(d.History.Tenancy)
}

func (c Config) checkRelease(d store.Descriptor) error {
	if c.Release != 0 && c.Release < d.OldestRelease {
		return base.Errorf(base.ErrNewerFormat,
			"this is host release %d and the data needs release %d or later; deploy one of those", c.Release, d.OldestRelease)
	}
	return nil
}

// checkIn records that this release has run, and holds active keys to a MaxAge that has been
// shortened. It writes only if there is something to change.
func (r *Ring) checkIn(ctx context.Context, state store.KeyState) error {
	if trial := clone(state); !r.cfg.applyTo(&trial) {
		return nil
	}
	_, err := r.update(ctx, func(s *store.KeyState) error {
		r.cfg.applyTo(s)
		return r.cfg.checkRelease(s.Descriptor)
	})
	return err
}

func (c Config) applyTo(s *store.KeyState) (changed bool) {
	history := &s.Descriptor.History
	if at, found := slices.BinarySearch(history.Releases, c.Release); !found && c.Release != 0 {
		history.Releases, changed = slices.Insert(slices.Clone(history.Releases), at, c.Release), true
	}
	latest := c.retireAfter()
	for i := range s.Keys {
		if row := &s.Keys[i]; row.Status == store.KeyActive && row.Class != BlindClass && row.RetireAfter.After(latest) {
			row.RetireAfter, changed = latest, true
		}
	}
	return changed
}

// SetOldestRelease makes Open refuse every host release before the given one. Zero allows any. It
// does not stop a process that is already running.
func (r *Ring) SetOldestRelease(ctx context.Context, release int64) error {
	_, err := r.update(ctx, func(s *store.KeyState) error {
		s.Descriptor.OldestRelease = release
		return nil
	})
	return err
}

// RecordEscrow notes that a copy of a KEK exists. Recording the same copy twice changes nothing.
func (r *Ring) RecordEscrow(ctx context.Context, e store.Escrow) error {
	_, err := r.update(ctx, func(s *store.KeyState) error {
		history := &s.Descriptor.History
		if !slices.ContainsFunc(history.Escrows, func(old store.Escrow) bool {
			return old.KEK == e.KEK && old.Created.Equal(e.Created) && slices.Equal(old.Holders, e.Holders)
		}) {
			history.Escrows = append(slices.Clone(history.Escrows), e)
		}
		return nil
	})
	if err == nil {
		r.event(ctx, "escrow", e.KEK)
	}
	return err
}

// keksOf lists the current KEK and then the former ones.
func keksOf(d store.Descriptor) []string {
	keks := []string{d.KEK}
	for _, former := range d.History.FormerKEKs {
		keks = append(keks, former.KEK)
	}
	return keks
}
