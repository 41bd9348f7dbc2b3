// Package keyring holds an instance's data keys, and seals and opens with them. They leave it
// only through [Ring.Secrets], for a scan that looks for them where they must not be.
//
// Start at [Ring.Seal] and [Ring.Open], which read one immutable snapshot and take no lock. The
// rest keeps that snapshot true to a store that other replicas change and that an operator may
// restore: lease.go counts seals, mint.go and rotate.go replace keys, state.go undoes what a
// restore rewound, rewrap.go changes the KEK and recheck.go obeys a revocation.
// A [Scope] does the same for one tenant, with the keys that package roots keeps.
package keyring

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/singleflight"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/coalesce"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/keyring/roots"
	"github.com/sealdex/sealdex/internal/store"
)

// Ring is the open key hierarchy of one instance. It is safe for concurrent use.
type Ring struct {
	// Roots is nil for an instance without tenants.
	Roots *roots.Manager

	cfg        Config
	store      store.Keys
	custodians *custodians
	blindID    uuid.UUID // tells this instance from a later one of the same name
	stateKey   stateKey
	adopted    bool        // the instance has content from before it had tenants
	onlyReads  atomic.Bool // the store has denied this process a write

	current atomic.Pointer[snapshot]

	mu         sync.Mutex              // guards what follows, and changes to the snapshot
	descriptor store.Descriptor        // as last read
	rows       map[uuid.UUID]store.Key // the furthest state seen of each key that has unwrapped
	damaged    map[uuid.UUID][]byte    // wraps that the custodian has rejected

	afterUse, afterSeal followUp
	grant               grantWatch

	preparing  coalesce.Group[struct{}, struct{}] // calls of PrepareKeyStore
	flights    singleflight.Group
	wake       chan struct{}
	stop       context.CancelFunc
	background sync.WaitGroup
}

// A snapshot is everything secret that a ring holds. It is replaced, never changed.
type snapshot struct {
	locked error
	final  bool // the lock is for good
	keys   map[uuid.UUID]*dataKey
	leases map[string]*lease // by class
}

// dataKey is an unwrapped key. The blind key has tokens, and every other has a cipher.
type dataKey struct {
	cipher *envelope.Key
	tokens *tokenKeys
}

// Genesis makes the key state of a new instance, under the first custodian.
func Genesis(ctx context.Context, cfg Config) (state store.KeyState, integrityKey []byte, err error) {
	if cfg, err = cfg.complete(); err != nil {
		return state, nil, err
	}
	first, err := newCustodians(cfg).identify(ctx, cfg.Custodians[0])
	if err != nil {
		return state, nil, cannotWrap(err)
	}
	integrityKey = randomKey()
	check, err := first.wrapCheck(ctx, integrityKey)
	if err != nil {
		return state, nil, cannotWrap(err)
	}
	state.Descriptor = store.Descriptor{Instance: cfg.Instance, Format: store.Format, KEK: first.id, Check: check}
	if cfg.Tenants != nil {
		state.Descriptor.History.Tenancy = &store.Tenancy{Separator: cfg.Tenants.Separator}
	}

	minted, err := first.mint(ctx, slices.Concat([]string{BlindClass}, cfg.Classes, cfg.Classes))
	if err != nil {
		return store.KeyState{}, nil, cannotWrap(err)
	}
	for _, m := range minted {
		cfg.addKey(&state, m.row)
	}
	store.SortKeys(state.Keys)
	key, err := newStateKey(integrityKey)
	key.sign(&state)
	return state, integrityKey, err
}

// Open proves the instance and its KEK, unwraps every key and calls activate. Only then does it
// write. With every key in memory, an outage of the custodian goes unnoticed.
func Open(ctx context.Context, keys store.Keys, cfg Config, activate func(ctx context.Context, integrityKey []byte) error) (*Ring, error) {
	cfg, err := cfg.complete()
	if err != nil {
		return nil, err
	}
	state, err := keys.KeyState(ctx)
	if err != nil {
		return nil, err
	}
	if err := cfg.checkDescriptor(state.Descriptor); err != nil {
		return nil, err
	}
	if err := cfg.checkRelease(state.Descriptor); err != nil {
		return nil, err
	}
	r := &Ring{
		cfg: cfg, store: keys, custodians: newCustodians(cfg), descriptor: state.Descriptor,
		rows: map[uuid.UUID]store.Key{}, damaged: map[uuid.UUID][]byte{},
		wake: make(chan struct{}, 1), grant: grantWatch{wake: make(chan struct{}, 1)},
	}
	r.current.Store(&snapshot{})
	r.preparing.Run = r.prepareKeyStore

	_, integrityKey, err := r.custodians.prove(ctx, state.Descriptor)
	if err != nil {
		return nil, err
	}
	if r.stateKey, err = newStateKey(integrityKey); err != nil {
		return nil, err
	}
	tenancy := state.Descriptor.History.Tenancy
	var keyStore header
	if t := cfg.Tenants; t != nil && t.KeyStore != nil {
		if keyStore, err = r.readHeader(ctx, t.Restoring || tenancy == nil || !tenancy.Apart); err != nil {
			return nil, err
		}
	}
	unwrapped, err := r.unwrapAll(ctx, state.Keys)
	if err != nil {
		return nil, err
	}
	if blind := find(&state, BlindClass, store.KeyActive); blind != nil && r.held(blind.ID) != nil {
		r.blindID = blind.ID
	} else {
		return nil, base.Errorf(base.ErrRecoveryRequired, "the key of the class %q is missing or damaged; restore its row from a backup", BlindClass)
	}
	if err := activate(ctx, integrityKey); err != nil {
		return nil, err
	}
	if from := state.Descriptor.Format; from < store.Format {
		cfg.Log.WarnContext(ctx, "migrating the store to this release's format; the earlier release can no longer open it, or a backup made from now on",
			"from", from, "to", store.Format)
	}
	r.event(ctx, "unwrap", state.Descriptor.KEK, unwrapped...)

	lifetime, stop := context.WithCancel(context.Background())
	r.stop = stop
	r.afterUse.start(LeaseLifetime, r.requestMaintenance)
	r.afterSeal.start(cmp.Or(cfg.WatchSeals, LeaseLifetime), r.requestMaintenance)
	if err := r.checkIn(ctx, state); err != nil {
		r.Close()
		return nil, err
	}
	if !r.stateKey.authentic(&state) {
		state, err = r.State(ctx)
	}
	if err != nil || r.replenish(ctx, state) != nil {
		r.requestMaintenance() // which retries and logs; reading needs no write and no new key
	}
	if cfg.Tenants != nil {
		if err := r.openTenants(ctx, tenancy, keyStore); err != nil {
			r.Close()
			return nil, err
		}
	}
	r.background.Go(func() { r.maintenanceLoop(lifetime) })
	r.background.Go(func() { r.watchGrant(lifetime) })
	return r, nil
}

// Close drops the keys and waits for the ring's goroutines. It leaves the store and the
// custodians open.
func (r *Ring) Close() {
	if len(r.current.Load().leases) > 0 || r.Roots != nil && len(r.Roots.Watched()) > 0 {
		r.finalRepair()
	}
	r.mu.Lock()
	r.current.Store(&snapshot{locked: errClosed, final: true})
	r.mu.Unlock()
	if r.Roots != nil {
		if err := r.Roots.Close(); err != nil {
			r.cfg.Log.Warn("a tenant's custodian did not close", "error", base.ErrorClass(err))
		}
	}
	r.afterUse.timer.Stop()
	r.afterSeal.timer.Stop()
	r.stop()
	r.background.Wait()
}

// publish applies change to a copy of the snapshot, unless the ring is locked. It holds r.mu meanwhile.
func (r *Ring) publish(change func(*snapshot)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.current.Load()
	if old.locked != nil {
		return
	}
	next := &snapshot{keys: map[uuid.UUID]*dataKey{}, leases: map[string]*lease{}}
	maps.Copy(next.keys, old.keys)
	maps.Copy(next.leases, old.leases)
	change(next)
	r.current.Store(next)
}

func (r *Ring) held(id uuid.UUID) *dataKey { return r.current.Load().keys[id] }

// singleFlight runs work once for all who ask under one name at the same time. Those who wait
// through an outage share its error, rather than pay for the backoff one after another.
func (r *Ring) singleFlight(ctx context.Context, name string, work func() error) error {
	for {
		flight := r.flights.DoChan(name, func() (any, error) {
			err := work()
			return ctx.Err() != nil, err
		})
		select {
		case <-ctx.Done():
			return ctx.Err()
		case result := <-flight:
			// The error of a caller who gave up says nothing about the others.
			if gaveUp := result.Val.(bool); result.Err == nil || !gaveUp || ctx.Err() != nil {
				return result.Err
			}
		}
	}
}

// storeTimeout bounds a call to the store that no caller can cancel.
const storeTimeout = 10 * time.Second

func (r *Ring) event(ctx context.Context, action, kek string, ids ...uuid.UUID) {
	r.record(ctx, store.Event{Action: action, KEK: kek, IDs: uuid.UUIDs(ids).Strings()})
}

func (r *Ring) record(ctx context.Context, e store.Event) {
	e.Trail, e.Time = store.KeyTrail, now()
	// What has happened is recorded even if the caller has just given up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	r.cfg.OnEvent(ctx, e)
}

// now is the time as stores keep it.
func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
