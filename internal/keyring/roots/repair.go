package roots

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// parallelRows is how many tenants' rows are worked on at once, so that they share the store's round
// trips and syncs.
const parallelRows = 128

// Repair puts back the roots of a tenant that a restore has removed from either store. It mints none.
func (m *Manager) Repair(ctx context.Context, tenant string) error {
	k, err := m.Reload(ctx, tenant, ToOpen)
	if err == nil && k.secrets != nil && !k.canSeal() {
		_, err = m.Reload(ctx, tenant, ToSeal)
	}
	return err
}

// Watch notes that the keys have sealed a value. The host stores it with SQL of its own, so this process
// never hears that the database refused it for want of the root, and must look for itself.
func (m *Manager) Watch(k *Keys) {
	if k.watched.Load() || k.watched.Swap(true) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sealed[k] = struct{}{}
}

// Watched returns the keys that have sealed since [Manager.RepairWatched] last looked at them.
func (m *Manager) Watched() []*Keys {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Collect(maps.Keys(m.sealed))
}

// RepairWatched puts back any of the watched roots that the content's store no longer lists.
func (m *Manager) RepairWatched(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRows)
	for _, k := range m.Watched() {
		group.Go(func() error { return m.repairWatched(ctx, k) })
	}
	return group.Wait()
}

func (m *Manager) repairWatched(ctx context.Context, k *Keys) error {
	k.watched.Store(false) // first, so that a seal from now on is looked at again
	listed, err := m.Content.Tenant(ctx, k.row.Name)
	if err == nil && !subset(k.row.Roots, listed.Roots) {
		err = m.Merge(ctx, k.row)
	}
	// What is wrong with one tenant alone is for its next caller to hear.
	if err != nil && !base.OfOneTenant(err) && !errors.Is(err, base.ErrRecoveryRequired) {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !k.watched.Load() {
		delete(m.sealed, k)
	}
	return nil
}

// MergeAll is Merge for many rows, and returns how many it has done. A tenant whose KEK cannot be used
// does not hold up the others: it is among the errors in the end.
func (m *Manager) MergeAll(ctx context.Context, rows iter.Seq2[store.Tenant, error]) (merged int, _ error) {
	var mu sync.Mutex
	var failed []error
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRows)
	for row, err := range rows {
		group.Go(func() error {
			if err == nil {
				err = m.Merge(ctx, row)
			}
			mu.Lock()
			defer mu.Unlock()
			switch {
			case base.OfOneTenant(err):
				failed = append(failed, err)
			case err != nil:
				return err
			default:
				merged++
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return merged, err
	}
	return merged, errors.Join(failed...)
}
