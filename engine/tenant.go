package engine

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/keyring/roots"
)

// Tenant is one customer of an instance that has tenants. It needs no creating: its root key is
// minted at its first write. Through a [View], Blind and Tokens need a grant within the tenant, and
// the rest a management reader of every namespace.
type Tenant struct {
	handle
	name string
}

// Tenant returns a tenant. A bad name fails its calls.
func (e *Engine) Tenant(name string) *Tenant { return &Tenant{e.handle, name} }

// Tenant is [Engine.Tenant], within the reader's grants.
func (v *View) Tenant(name string) *Tenant { return &Tenant{v.handle, name} }

// Blind is [Engine.Blind] with the tenant's key, so that equal values of two tenants have different
// tokens. A purpose that is declared AcrossTenants has the instance's tokens all the same. Since
// the token may be stored, it gives a new tenant its root, unless the reader's grants are read-only.
func (t *Tenant) Blind(ctx context.Context, purpose string, value []byte) ([]byte, error) {
	o := owner{t.name, true}
	if t.grants(o, toSeal) != nil {
		return t.blindToRead(ctx, o, purpose, value)
	}
	return t.blind(ctx, o, purpose, value)
}

// Tokens returns every token that a stored value may have, to look it up with "= ANY". That is
// Blind's and, where the instance ran without tenants first, the one from before re-encryption. It
// mints no root.
func (t *Tenant) Tokens(ctx context.Context, purpose string, value []byte) ([][]byte, error) {
	token, err := t.blindToRead(ctx, owner{t.name, true}, purpose, value)
	if token == nil {
		return nil, err
	}
	former, err := t.instance.Ring.Blind(ctx, purpose, value)
	if err != nil {
		return nil, err
	}
	return slices.CompactFunc([][]byte{token, former}, bytes.Equal), nil
}

// TenantStatus describes a tenant's keys.
type TenantStatus struct {
	Name string `json:"name"`
	// Roots are the versions of its root key, oldest first. The last one seals.
	Roots []TenantRoot `json:"roots,omitempty"`
	// KEK is the ID of its own KEK, if it has one.
	KEK    string    `json:"kek,omitempty"`
	Erased time.Time `json:"erased,omitzero"`

	// Only [Tenant.Status] fills these in. Problem says why a tenant that is not erased cannot be
	// used now, and Erasure what its erasure has reached by now.
	Problem string   `json:"problem,omitempty"`
	Erasure *Erasure `json:"erasure,omitempty"`
}

// TenantRoot is one version of a tenant's root key.
type TenantRoot struct {
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
}

func tenantStatusOf(s roots.Status) TenantStatus {
	status := TenantStatus{Name: s.Name, KEK: s.KEK}
	for _, root := range s.Roots {
		status.Roots = append(status.Roots, TenantRoot{root.ID.String(), root.Created})
	}
	if s.Tombstone != nil {
		status.Erased = s.Tombstone.At.UTC()
	}
	return status
}

// Tenants yields every tenant that has a key or has been erased, in no useful order. It asks no
// tenant's custodian. An error ends it.
func (k *Keys) Tenants(ctx context.Context) iter.Seq2[TenantStatus, error] {
	return func(yield func(TenantStatus, error) bool) {
		ctx, err := k.manage(ctx)
		if err == nil && k.instance.Ring.Roots == nil {
			err = checkTenant(k.instance.Schema, "")
		}
		if err != nil {
			yield(TenantStatus{}, err)
			return
		}
		for row, err := range k.instance.Ring.Tenants(ctx) {
			var status roots.Status
			if err == nil {
				status, err = k.instance.Ring.Roots.Describe(ctx, row)
			}
			if !yield(tenantStatusOf(status), err) || err != nil {
				return
			}
		}
	}
}

// change runs an operation on the tenant's keys.
func (t *Tenant) change(ctx context.Context, work func(context.Context, *roots.Manager) error) error {
	ctx, err := t.manage(ctx)
	if err := cmp.Or(err, checkTenant(t.instance.Schema, t.name)); err != nil {
		return err
	}
	if err := t.instance.Ring.Use(ctx); err != nil {
		return err
	}
	return work(ctx, t.instance.Ring.Roots)
}

// Status describes the tenant, and tries its keys. One that has none is [ErrNotFound].
func (t *Tenant) Status(ctx context.Context) (status TenantStatus, err error) {
	err = t.change(ctx, func(ctx context.Context, m *roots.Manager) error {
		found, err := m.Status(ctx, t.name)
		if err != nil {
			return err
		}
		status = tenantStatusOf(found)
		if found.Tombstone != nil {
			erasure, err := t.statement(ctx, *found.Tombstone)
			status.Erasure = &erasure
			return err
		}
		if _, err = m.Reload(ctx, t.name, roots.ToOpen); base.OfOneTenant(err) {
			status.Problem, err = err.Error(), nil
		}
		return err
	})
	return status, err
}

// Rotate gives the tenant a new root, which other replicas seal with within 30 seconds.
// [Keys.Reencrypt] then moves its content. Its blind tokens stay as they are.
func (t *Tenant) Rotate(ctx context.Context) error {
	return t.change(ctx, func(ctx context.Context, m *roots.Manager) error { return m.Rotate(ctx, t.name) })
}

// Rewrap puts the tenant's roots under a KEK of its own, or under another, and touches no content.
// It is for a KEK that the host's code makes: [TenantOptions.KEKs] must list it on every replica, and
// until this returns any KEK that it replaces. For one that has a URL, use [Tenant.RewrapURL].
func (t *Tenant) Rewrap(ctx context.Context, to custody.KeyWrapper) error {
	return t.rewrap(ctx, roots.Source{Wrapper: to})
}

// RewrapURL is Rewrap that needs no change to any replica's configuration: the URL is sealed in the
// tenant's row, and each replica opens it with [TenantOptions.Open].
func (t *Tenant) RewrapURL(ctx context.Context, url string) error {
	return t.rewrap(ctx, roots.Source{URL: url})
}

func (t *Tenant) rewrap(ctx context.Context, to roots.Source) error {
	if to.URL == "" && to.Wrapper == nil {
		return base.Errorf(base.ErrInvalid, "the new KEK is missing; name one, or call RemoveKEK")
	}
	return t.replaceKEK(ctx, to)
}

// RemoveKEK leaves the tenant's roots under the instance's KEK alone. It needs the tenant's KEK.
func (t *Tenant) RemoveKEK(ctx context.Context) error { return t.replaceKEK(ctx, roots.Source{}) }

func (t *Tenant) replaceKEK(ctx context.Context, to roots.Source) error {
	return t.change(ctx, func(ctx context.Context, m *roots.Manager) error {
		if err := m.Rewrap(ctx, t.name, to); err != nil {
			return err
		}
		// An embedded store's free pages still hold the roots as they were wrapped before.
		return t.instance.Store.Erase(ctx, time.Time{})
	})
}

// MoveNamespace moves every record of a namespace to another, as when it changes hands, and returns
// how many. They are sealed again for the other's tenant. It replaces no record there by different
// content, loses no concurrent write, and can be run again if it is interrupted. Rows of the host's
// tables move with package migrate.
func (e *Engine) MoveNamespace(ctx context.Context, from, to string) (int, error) {
	return e.moveNamespace(ctx, from, to)
}

// MoveNamespace is [Engine.MoveNamespace] for a reader who may write to both.
func (v *View) MoveNamespace(ctx context.Context, from, to string) (int, error) {
	return v.moveNamespace(ctx, from, to)
}

func (h handle) moveNamespace(ctx context.Context, from, to string) (moved int, err error) {
	if err := cmp.Or(h.ready(), limit.CheckName("namespace", from), limit.CheckName("namespace", to), h.mayChange(from), h.mayChange(to)); err != nil {
		return 0, err
	}
	names, err := h.instance.IndexesOf(ctx, func(namespace string) bool { return namespace == from })
	switch {
	case err != nil:
		return 0, err
	case from == to:
		return 0, base.Errorf(base.ErrInvalid, "the two namespaces are the same; name another")
	case len(names) == 0:
		return 0, cmp.Or(h.instance.Sealer(from).Confirm(ctx), base.Errorf(base.ErrNotFound, "the namespace holds nothing; give its whole name, as `sealdex status` shows it"))
	}
	own := slices.DeleteFunc(slices.Clone(names), h.instance.Tracked)
	for _, name := range own {
		ix := h.index(from, name.Corpus)
		if err := ix.recordDeletion(ctx, "move", nil); err != nil {
			return moved, err
		}
		n, err := h.instance.Records.Move(ctx, name, to)
		moved += n
		if err == nil {
			err = h.instance.Indexes.Compact(ctx, name) // its segments still hold the words
		}
		if err != nil {
			return moved, err
		}
	}
	if len(own) < len(names) {
		return moved, base.Errorf(base.ErrInvalid, "the namespace also has rows in tracked tables, which were not moved; move each with `sealdex tenant move --table`")
	}
	return moved, nil
}
