package keyring

import (
	"context"
	"crypto/hmac"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// An export is wrapped keys outside their store, as JSON. It is as safe as a backup, and as much in
// need of the KEK. Its MAC shows that it is this instance's and whole, since a tombstone in it erases.
type export struct {
	Format   int            `json:"sealdex_keys"`
	Instance string         `json:"instance"`
	Created  time.Time      `json:"created"`
	Keys     []store.Key    `json:"keys"`
	Tenants  []store.Tenant `json:"tenants,omitempty"`
	MAC      []byte         `json:"mac,omitempty"`
}

func (e export) rows(yield func(store.Tenant, error) bool) {
	for _, row := range e.Tenants {
		if !yield(row, nil) {
			return
		}
	}
}

// maxExport is room for about two million tenants.
const maxExport = 1 << 30

func (r *Ring) sumExport(e export) ([]byte, error) {
	e.MAC = nil
	text, err := json.Marshal(e)
	return r.stateKey.sum("export", text), err
}

// Counts says how many data keys and tenants an export holds, or how many a merge added or looked at.
type Counts struct{ Keys, Tenants int }

// Export writes every wrapped data key and, if asked, every tenant's row.
func (r *Ring) Export(ctx context.Context, w io.Writer, tenants bool) (Counts, error) {
	e := export{Format: store.Format, Instance: r.cfg.Instance, Created: now()}
	if tenants {
		for row, err := range r.Tenants(ctx) {
			if err != nil {
				return Counts{}, err
			}
			e.Tenants = append(e.Tenants, row)
		}
	}
	// The keys come last, so that they include any which a row above is sealed under.
	state, err := r.State(ctx)
	if err != nil {
		return Counts{}, err
	}
	e.Keys = state.Keys
	if e.MAC, err = r.sumExport(e); err != nil {
		return Counts{}, err
	}
	if err := json.NewEncoder(w).Encode(e); err != nil {
		return Counts{}, err
	}
	r.event(ctx, "export", state.Descriptor.KEK)
	return Counts{len(e.Keys), len(e.Tenants)}, nil
}

// Merge adds what an export has and the store lacks. It removes nothing but the roots of a tenant
// that either has erased. It ends with a rotation, since a store that lacks keys has been restored.
func (r *Ring) Merge(ctx context.Context, from io.Reader) (Counts, error) {
	e, err := r.readExport(from)
	if err != nil {
		return Counts{}, err
	}
	if len(e.Tenants) > 0 && r.Roots == nil {
		return Counts{}, base.Errorf(base.ErrInvalid, "the file holds tenants' keys; add the instance's [tenants] section to the configuration")
	}
	var done Counts
	if done.Keys, err = r.addKeys(ctx, e.Keys); err != nil {
		return done, err
	}
	var failed []error
	if len(e.Tenants) > 0 {
		done.Tenants, err = r.Roots.MergeAll(ctx, e.rows)
		if err != nil && !base.OfOneTenant(err) {
			return done, err
		}
		failed = append(failed, err)
	}
	failed = append(failed, r.copyTombstones(ctx))
	if done.Keys > 0 {
		failed = append(failed, r.Rotate(ctx))
	}
	return done, errors.Join(failed...)
}

// copyTombstones gives a key store that is kept apart the erasures that are newer than its backup,
// which until then only the content's store knows of.
func (r *Ring) copyTombstones(ctx context.Context) error {
	if !r.keysApart() {
		return nil
	}
	for row, err := range store.AllTenants(ctx, r.cfg.Tenants.Content) {
		if err == nil && row.Tombstone != nil {
			err = r.Roots.Merge(ctx, row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Ring) readExport(from io.Reader) (e export, err error) {
	// A shell's redirection on Windows writes a byte order mark, and may write UTF-16.
	text := transform.NewReader(io.LimitReader(from, maxExport), unicode.BOMOverride(transform.Nop))
	if json.NewDecoder(text).Decode(&e) != nil || e.Format == 0 {
		return e, base.Errorf(base.ErrInvalid, "that is not a whole file of keys; give one that `sealdex keys export` or `sealdex tenant backup` wrote")
	}
	if e.Format > store.Format {
		return e, base.Errorf(base.ErrNewerFormat, "the file of keys has format %d and this release reads %d; upgrade Sealdex", e.Format, store.Format)
	}
	mac, err := r.sumExport(e)
	if err == nil && !hmac.Equal(mac, e.MAC) {
		err = base.Errorf(base.ErrRecoveryRequired, "the file of keys was changed, or is of another instance than this one (it says %q); nothing was merged", e.Instance)
	}
	return e, err
}

// addKeys stores, under the current KEK, those of the rows that the store lacks. They only open,
// since their true counts are unknown.
func (r *Ring) addKeys(ctx context.Context, rows []store.Key) (added int, err error) {
	err = store.RetryConflicts(ctx, func() error {
		state, err := r.State(ctx)
		if err != nil {
			return err
		}
		missing := slices.DeleteFunc(slices.Clone(rows), func(row store.Key) bool { return findID(&state, row.ID) != nil })
		added = len(missing)
		if added == 0 {
			return nil
		}
		current, _, err := r.custodians.prove(ctx, state.Descriptor)
		if err != nil {
			return err
		}
		wraps := map[uuid.UUID][]byte{}
		if err := r.rewrapKeys(ctx, missing, current, wraps); err != nil {
			return err
		}
		_, err = r.update(ctx, func(s *store.KeyState) error {
			for _, row := range missing {
				if !sameWrap(s.Descriptor, state.Descriptor) || findID(s, row.ID) != nil {
					return store.ErrConflict
				}
				row.KEK, row.Wrapped, row.Status = current.id, wraps[row.ID], store.KeyRetired
				s.Keys = append(s.Keys, row)
			}
			return nil
		})
		if err == nil {
			r.event(ctx, "merge", current.id, slices.Collect(maps.Keys(wraps))...)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return added, nil
}
