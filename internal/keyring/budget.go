package keyring

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/store"
)

// BlockLifetime is the longest that a process seals without asking the store, and so the longest
// that it can miss a rotation, a restore or the instance's destruction.
const BlockLifetime = 30 * time.Second

// Blocks start small, since an exit forfeits what is left, and double whenever one runs out.
const (
	firstBlock   = 256
	largestBlock = 1 << 18
	blocksPerKey = 16 // at least, so that replicas can share a small budget
)

// block is a number of seals that the store has already counted against a key.
type block struct {
	key    uuid.UUID
	cipher *envelope.Key
	size   int64
	left   atomic.Int64
	// The block serves between these readings of the wall clock, which unlike the monotonic clock
	// counts the time that a machine spent suspended.
	from, until int64
}

// take claims one seal.
func (b *block) take() bool {
	if b == nil {
		return false
	}
	at := time.Now().UnixMicro()
	return b.from <= at && at < b.until && b.left.Add(-1) >= 0
}

// renew returns a block from which one seal has been taken for the caller.
func (r *Ring) renew(ctx context.Context, class string) (b *block, err error) {
	if err := checkClass(class); err != nil {
		return nil, err
	}
	err = r.renewal(class).do(ctx, func() error {
		m := r.memory.Load()
		if m.locked != nil {
			return m.locked
		}
		old := m.blocks[class]
		if old.take() {
			b = old
			return nil
		}
		defer r.requestUpkeep()
		if b, err = r.extend(ctx, old); errors.Is(err, store.ErrConflict) {
			err = retryConflicts(ctx, func() (err error) {
				b, err = r.firstBlock(ctx, class)
				return err
			})
		}
		if err != nil {
			return err
		}
		b.left.Add(-1)
		r.remember(func(m *memory) {
			if r.rows[b.key].Status != store.KeyRetired {
				m.blocks[class] = b
			}
		})
		return nil
	})
	return b, err
}

func (r *Ring) renewal(class string) *turn {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.renewing[class] == nil {
		r.renewing[class] = newTurn()
	}
	return r.renewing[class]
}

func (r *Ring) blockSize(wanted int64) int64 {
	return max(1, min(wanted, largestBlock, r.cfg.MaxSeals/blocksPerKey))
}

// extend renews a block with one conditional update. Seals that expired unused are carried over,
// or a quiet service would spend its budget on them.
func (r *Ring) extend(ctx context.Context, old *block) (*block, error) {
	if old == nil {
		return nil, store.ErrConflict
	}
	size, unused := old.size, max(0, old.left.Swap(0))
	if unused == 0 {
		size = r.blockSize(2 * size)
	}
	r.mu.Lock()
	row := r.rows[old.key]
	r.mu.Unlock()

	request := store.Reservation{Key: old.key, Seals: max(1, size-unused), Floor: row.SealCount, Limit: r.cfg.MaxSeals, Now: now()}
	count, err := r.store.Reserve(ctx, request)
	if err != nil {
		return nil, err
	}
	row.SealCount = count
	r.mu.Lock()
	r.advance(row)
	r.mu.Unlock()
	return newBlock(row, old.cipher, unused+request.Seals, request.Now), nil
}

// firstBlock finds the key that should seal a class, rotating if need be, and reserves under it in
// the same transaction. Of replicas that race here, one rotates and the others conflict.
func (r *Ring) firstBlock(ctx context.Context, class string) (*block, error) {
	at := now()
	state, err := r.State(ctx)
	if err != nil {
		return nil, err
	}
	var id uuid.UUID
	var key *dataKey
	var minted []newKey
	if row := r.cfg.sealingKey(&state, class, at); row != nil {
		id = row.ID
		key, err = r.load(ctx, *row)
	} else if minted, err = r.mint(ctx, state.Descriptor, []string{class}); err == nil {
		id, key = minted[0].row.ID, minted[0].key
	}
	if err != nil {
		return nil, err
	}

	var b *block
	err = r.commitKeys(ctx, state.Descriptor, minted, func(s *store.KeyState) error {
		at := now()
		if minted != nil && r.cfg.sealingKey(s, class, at) == nil {
			s.Keys = append(s.Keys, minted[0].row)
		}
		row := r.cfg.sealingKey(s, class, at)
		if row == nil || row.ID != id {
			return store.ErrConflict
		}
		if row.Status == store.KeyPending {
			r.cfg.activate(s, row)
		}
		seals := min(r.blockSize(firstBlock), r.cfg.MaxSeals-row.SealCount)
		row.SealCount += seals
		b = newBlock(*row, key.cipher, seals, at)
		return nil
	})
	return b, err
}

// sealingKey returns the active key of a class while it is young enough and has room, or else the
// successor, or nil.
func (c Config) sealingKey(s *store.KeyState, class string, at time.Time) *store.Key {
	if row := find(s, class, store.KeyActive); row != nil && c.hasRoom(s, row) && row.RetireAfter.After(at) {
		return row
	}
	for i := range s.Keys {
		if row := &s.Keys[i]; row.Class == class && row.Status == store.KeyPending && c.hasRoom(s, row) {
			return row
		}
	}
	return nil
}

func (c Config) hasRoom(s *store.KeyState, row *store.Key) bool {
	return row.KEK == s.Descriptor.KEK && 0 <= row.SealCount && row.SealCount < c.MaxSeals
}

func newBlock(row store.Key, cipher *envelope.Key, seals int64, from time.Time) *block {
	b := &block{key: row.ID, cipher: cipher, size: seals, from: from.UnixMicro()}
	b.until = min(from.Add(BlockLifetime).UnixMicro(), row.RetireAfter.UnixMicro())
	b.left.Store(seals)
	return b
}

// SealsLeft returns how many more seals each class's active key allows, as far as this process
// knows. It asks nobody.
func (r *Ring) SealsLeft() map[string]int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	left := map[string]int64{}
	for _, row := range r.rows {
		if row.Status != store.KeyActive || row.Class == BlindClass {
			continue
		}
		left[row.Class] = max(0, r.cfg.MaxSeals-row.SealCount)
		if b := r.memory.Load().blocks[row.Class]; b != nil && b.key == row.ID {
			left[row.Class] += max(0, b.left.Load())
		}
	}
	return left
}
