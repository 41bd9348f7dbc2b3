// Package roots keeps each tenant's root keys. A root is random, so that removing it erases all
// that it sealed.
//
// A tenant has one row in the key store, which holds its roots sealed under an instance key, and
// wrapped by the tenant's own KEK if it has one. The key store is the content's store unless it is
// kept apart. The content's store then has a row too, with the roots' IDs and no secret. That lets
// it refuse a write under a root that is gone, and tells a key store which has lost a tenant from
// one that never had it.
//
// Either store may be restored at any time, so copies of a row are reconciled by two rules. A
// true tombstone anywhere wins. Otherwise no root is ever dropped. For example, with the keys apart:
//
//	Monday     The content is dumped. It lists acme's root R1.
//	Tuesday    acme is erased. Both rows become tombstones, the key store's first.
//	Wednesday  Monday's dump is restored. It lists R1 again, but has no copy of it. The next
//	           process to read acme finds the key store's tombstone, and copies it back.
//
// Start at [Manager.Keys]. load.go reconciles, change.go mints and rotates, erase.go erases, repair.go
// looks for restores, and kek.go speaks to the tenants' custodians.
package roots

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/singleflight"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/store"
)

// Config is what a Manager works with. Only KeyStore and the sources of KEKs may be zero.
type Config struct {
	Instance string
	// Content is the content's store, and KeyStore the one that is kept apart from it.
	Content, KeyStore store.Tenants
	Instances         InstanceKeys
	Custody           Custody

	// Lease is how long a reading of a row serves, and Recheck how long a tenant's KEK's answer does.
	Lease, Recheck time.Duration
	// Capacity is how many tenants' keys are kept in memory.
	Capacity int

	// OnLock is told when a tenant is found erased or locked, and OnEvent of each change.
	OnLock  func(tenant string)
	OnEvent func(ctx context.Context, e store.Event)
}

// InstanceKeys is the ring, as tenants' rows need it.
type InstanceKeys interface {
	SealRoots(ctx context.Context, tenant string, plain []byte) ([]byte, error)
	OpenRoots(ctx context.Context, tenant string, sealed []byte) ([]byte, error)
	// State puts back any of the instance's keys that a restore has removed.
	State(ctx context.Context) (store.KeyState, error)
	// Sum returns a MAC under a key that the instance never changes.
	Sum(label string, message []byte) []byte
	// PrepareKeyStore fails unless a key store that is kept apart is this instance's, and gives it
	// a copy of every key that rows are sealed under.
	PrepareKeyStore(ctx context.Context) error
}

// Manager holds the keys of the tenants that are in use. It is safe for concurrent use, and no
// tenant waits for another's custodian.
type Manager struct {
	Config

	mu     sync.RWMutex // guards what follows, and is never held across a call
	cache  map[string]*Keys
	opened map[string]custody.KeyWrapper // by URL
	sealed map[*Keys]struct{}            // see [Manager.Watch]

	flights singleflight.Group
	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// New reads nothing.
func New(cfg Config) *Manager {
	m := &Manager{Config: cfg, cache: map[string]*Keys{}, opened: map[string]custody.KeyWrapper{}, sealed: map[*Keys]struct{}{}}
	m.ctx, m.stop = context.WithCancel(context.Background())
	return m
}

// Close drops every key, and closes the custodians that it opened.
func (m *Manager) Close() error {
	m.mu.Lock()
	m.stop()
	m.mu.Unlock()
	m.workers.Wait()
	m.Evict(0)
	m.mu.Lock()
	defer m.mu.Unlock()
	defer clear(m.opened)
	return custody.Close(slices.Collect(maps.Values(m.opened))...)
}

// Keys is what one reading of a tenant's row gave. Only its atomics change.
type Keys struct {
	row    store.Tenant
	listed []uuid.UUID // the roots that the content's store knows
	// Times are Unix nanoseconds by the wall clock, which counts the time that a machine spent suspended.
	read    int64
	used    atomic.Int64
	watched atomic.Bool

	*secrets       // nil when the tenant has no root, or err is set
	err      error // the tenant is erased or locked, or its roots are lost
}

// secrets last for as long as the row's sealed bytes stay the same.
type secrets struct {
	ciphers []*envelope.Key // oldest first
	tokens  []byte
	state   state // only for a tenant with its own KEK, whose roots are still wrapped in it

	proved  atomic.Int64 // when that KEK was last asked, in Unix nanoseconds
	refused atomic.Bool
}

// Sealing returns the root that seals, or nil if there is none yet.
func (k *Keys) Sealing() *envelope.Key {
	if k.secrets == nil {
		return nil
	}
	return k.ciphers[len(k.ciphers)-1]
}

// Token turns the instance's blind token of a value into the tenant's, which erasure reaches.
func (k *Keys) Token(generation byte, instanceToken []byte) []byte {
	mac := hmac.New(sha256.New, k.tokens)
	mac.Write(instanceToken)
	return mac.Sum(append(make([]byte, 0, 1+sha256.Size), generation))
}

// Outdated reports whether an envelope is under anything but the newest root, or one minted since.
func (k *Keys) Outdated(sealed []byte) bool {
	id, ok := envelope.KeyID(sealed)
	return ok && (sealed[0] != envelope.VersionTenant || k.cipher(id) != nil && k.cipher(id) != k.Sealing())
}

func (k *Keys) cipher(id uuid.UUID) *envelope.Key {
	if at := slices.Index(k.row.Roots, id); at >= 0 && k.secrets != nil {
		return k.ciphers[at]
	}
	return nil
}

// canSeal reports whether the store would take an envelope under the newest root.
func (k *Keys) canSeal() bool { return k.secrets != nil && slices.Contains(k.listed, k.Sealing().ID()) }

// Need says what a tenant's keys are wanted for.
type Need bool

// Only sealing gives a tenant its first root.
const (
	ToOpen Need = false
	ToSeal Need = true
)

// Keys returns a tenant's keys as of one lease ago at most, from memory if it can.
func (m *Manager) Keys(ctx context.Context, tenant string, need Need) (*Keys, error) {
	now := time.Now().UnixNano()
	k := m.cached(tenant)
	if k == nil || now < k.read || !k.serves(now-int64(m.Lease), need) {
		return m.Reload(ctx, tenant, need)
	}
	return m.granted(ctx, tenant, k, now)
}

// Reload is Keys as of now.
func (m *Manager) Reload(ctx context.Context, tenant string, need Need) (*Keys, error) {
	if err := limit.CheckName("tenant", tenant); err != nil {
		return nil, err
	}
	began := time.Now().UnixNano()
	for {
		var mine bool
		flight := m.fly("load "+tenant, func(ctx context.Context) (*Keys, error) {
			mine = true
			return m.load(ctx, tenant, need)
		})
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case result := <-flight:
			if result.Err != nil {
				return nil, result.Err
			}
			// Another caller's reading may have begun before this call did.
			if k := result.Val.(*Keys); mine || k.serves(began, need) {
				return m.granted(ctx, tenant, k, began)
			}
		}
	}
}

func (k *Keys) serves(since int64, need Need) bool {
	return k.read >= since && (k.err != nil || need == ToOpen || k.canSeal())
}

// Opening returns the root that an envelope names, which must be one of this tenant's.
func (m *Manager) Opening(ctx context.Context, tenant string, id uuid.UUID) (*envelope.Key, error) {
	k, err := m.Keys(ctx, tenant, ToOpen)
	if err != nil {
		return nil, err
	}
	if cipher := k.cipher(id); cipher != nil {
		return cipher, nil
	}
	k, err = m.Reload(ctx, tenant, ToOpen) // another replica may just have minted it
	switch {
	case err != nil:
		return nil, err
	case k.cipher(id) != nil:
		return k.cipher(id), nil
	case slices.Contains(k.listed, id):
		return nil, errLost(tenant)
	}
	return nil, base.Errorf(base.ErrCorrupt, "the envelope names the root %s, which is not one of the tenant %q; "+
		"check whose it is, or run `sealdex keys merge` if the store was restored", id, tenant)
}

// fly runs work once for all who ask under one name. It goes on if they stop waiting, so that a
// slow custodian's answer is there for the next caller.
func (m *Manager) fly(name string, work func(context.Context) (*Keys, error)) <-chan singleflight.Result {
	return m.flights.DoChan(name, func() (any, error) {
		m.mu.RLock()
		if m.ctx.Err() != nil {
			m.mu.RUnlock()
			return nil, base.Errorf(base.ErrInvalid, "the engine is closed; open it again")
		}
		m.workers.Add(1)
		m.mu.RUnlock()
		defer m.workers.Done()
		ctx, cancel := context.WithTimeout(m.ctx, time.Minute)
		defer cancel()
		k, err := work(ctx)
		if err != nil && ctx.Err() != nil && base.KindOf(err) == nil {
			err = base.Errorf(base.ErrUnavailable, "the store did not give a tenant's keys in time; try again")
		}
		return k, err
	})
}

func (m *Manager) cached(tenant string) *Keys {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.cache[tenant]
}

// remember caches a reading, unless a tombstone is there, and returns the one that counts.
func (m *Manager) remember(k *Keys) *Keys {
	k.used.Store(k.read)
	m.mu.Lock()
	old := m.cache[k.row.Name]
	if old != nil && old.row.Tombstone != nil && k.row.Tombstone == nil {
		m.mu.Unlock()
		return old
	}
	m.cache[k.row.Name] = k
	if len(m.cache) > m.Capacity {
		// Making more room than is needed spares the next loads this sort.
		byUse := slices.SortedFunc(maps.Values(m.cache), func(a, b *Keys) int { return cmp.Compare(a.used.Load(), b.used.Load()) })
		for _, idle := range byUse[:len(byUse)/8+1] {
			delete(m.cache, idle.row.Name)
		}
	}
	m.mu.Unlock()
	if k.err != nil && (old == nil || old.err == nil) {
		m.OnLock(k.row.Name)
	}
	return k
}

// Evict drops from memory the keys of the tenants that have not been used for so long.
func (m *Manager) Evict(idle time.Duration) {
	since := time.Now().Add(-idle).UnixNano()
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.cache, func(_ string, k *Keys) bool { return idle == 0 || k.used.Load() < since })
	maps.DeleteFunc(m.sealed, func(k *Keys, _ struct{}) bool { return idle == 0 || k.used.Load() < since })
}

func errLost(tenant string) error {
	return base.Errorf(base.ErrRecoveryRequired, "the key store lacks a root that the tenant %q has sealed with; "+
		"check which key store is configured, or run `sealdex tenant restore` with its latest backup", tenant)
}
