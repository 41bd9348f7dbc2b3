// Package keyring holds an instance's data keys, and is the only code that sees them.
//
// Start at [Ring.Seal] and [Ring.Open], which read one immutable snapshot and take no lock. The
// rest keeps that snapshot true to a store that other replicas change and that an operator may
// restore: budget.go counts seals, mint.go and rotate.go replace keys, state.go undoes what a
// restore rewound, rewrap.go changes the KEK and lock.go obeys a revocation.
package keyring

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/store"
)

// Ring is the open key hierarchy of one instance. It is safe for concurrent use.
type Ring struct {
	cfg        Config
	store      store.Keys
	custodians *custodians
	blindID    uuid.UUID // tells this instance from a later one of the same name

	memory atomic.Pointer[memory]

	mu         sync.Mutex              // guards what follows, and changes to memory
	descriptor store.Descriptor        // as last read
	rows       map[uuid.UUID]store.Key // the furthest state seen of each key that has unwrapped
	damaged    map[uuid.UUID][]byte    // wraps that the custodian has rejected
	renewing   map[string]*turn        // by class

	used     atomic.Bool // a key has sealed or opened since afterUse last fired
	afterUse *time.Timer

	loading    *turn
	wake       chan struct{}
	stop       context.CancelFunc
	background sync.WaitGroup
}

// memory is everything secret that a ring holds. It is replaced, never changed.
type memory struct {
	locked error
	final  bool // the lock is for good
	keys   map[uuid.UUID]*dataKey
	blocks map[string]*block // by class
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

	minted, err := first.mint(ctx, slices.Concat([]string{BlindClass}, cfg.Classes, cfg.Classes))
	if err != nil {
		return store.KeyState{}, nil, cannotWrap(err)
	}
	for _, m := range minted {
		cfg.enlist(&state, m.row)
	}
	sortKeys(state.Keys)
	return state, integrityKey, nil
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
		rows: map[uuid.UUID]store.Key{}, damaged: map[uuid.UUID][]byte{}, renewing: map[string]*turn{},
		loading: newTurn(), wake: make(chan struct{}, 1),
	}
	r.memory.Store(&memory{})

	_, integrityKey, err := r.custodians.prove(ctx, state.Descriptor)
	if err != nil {
		return nil, err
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
	r.event(ctx, "unwrap", state.Descriptor.KEK, unwrapped...)

	lifetime, stop := context.WithCancel(context.Background())
	r.stop = stop
	r.afterUse = time.AfterFunc(BlockLifetime, func() {
		r.used.Store(false)
		r.requestUpkeep()
	})
	r.afterUse.Stop()
	if err := r.checkIn(ctx, state); err != nil {
		r.Close()
		return nil, err
	}
	if err := r.replenish(ctx, state); err != nil {
		r.requestUpkeep() // which retries and logs; reading needs no new key
	}
	r.background.Go(func() { r.keepUp(lifetime) })
	if cfg.Recheck > 0 {
		r.background.Go(func() { r.watchGrant(lifetime) })
	}
	return r, nil
}

// Close drops the keys and waits for the ring's goroutines. It leaves the store and the
// custodians open.
func (r *Ring) Close() {
	if len(r.memory.Load().blocks) > 0 {
		r.lastLook()
	}
	r.mu.Lock()
	r.memory.Store(&memory{locked: errClosed, final: true})
	r.mu.Unlock()
	r.afterUse.Stop()
	r.stop()
	r.background.Wait()
}

// remember applies change to a copy of memory, unless the ring is locked. It holds r.mu meanwhile.
func (r *Ring) remember(change func(*memory)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.memory.Load()
	if old.locked != nil {
		return
	}
	next := &memory{keys: map[uuid.UUID]*dataKey{}, blocks: map[string]*block{}}
	maps.Copy(next.keys, old.keys)
	maps.Copy(next.blocks, old.blocks)
	change(next)
	r.memory.Store(next)
}

func (r *Ring) held(id uuid.UUID) *dataKey { return r.memory.Load().keys[id] }

// storeTimeout bounds a call to the store that no caller can cancel.
const storeTimeout = 10 * time.Second

func (r *Ring) event(ctx context.Context, action, kek string, ids ...uuid.UUID) {
	// What has happened is recorded even if the caller has just given up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	r.cfg.OnEvent(ctx, store.Event{Trail: store.KeyTrail, Time: now(), Action: action, KEK: kek, IDs: uuid.UUIDs(ids).Strings()})
}

// now is the time as stores keep it.
func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
