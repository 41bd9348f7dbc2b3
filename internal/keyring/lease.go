package keyring

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/store"
)

// Nonces are random, so a key must stop well before 2^32 seals, counted over every replica. Asking
// the store for each seal would be too slow. A process therefore takes a lease: the store adds a
// number of seals to the key's count first, and the process may then make that many within 30
// seconds. The count can overstate what a key has sealed, but never understate it.
//
// A restore breaks that, since it rewinds the count and may remove a key. The lease's short life is
// what makes a running process notice. For example:
//
//	09:00  A backup is taken. It holds the key K1, active, with a count of 1,000.
//	10:00  An operator rotates. K1 is retired at 5,000, and replica A leases 256 seals of K2.
//	10:01  The backup is restored under A. The store has K1, active at 1,000, and no K2.
//	10:01  A's lease ends, and it reads the store for another. It compares that with the
//	       furthest state that it has seen of each key ([Ring.repair]). It puts K2 back, since
//	       envelopes name it, and raises K1 to 5,000. It retires both, since other replicas may
//	       have sealed more than it knows. Then it mints K3, and leases from that.
//
// A process that starts after the restore has seen nothing to compare, which is why the runbook
// ends a restore with a rotation.

// LeaseLifetime is the longest that a process seals without asking the store, and so the longest
// that it can miss a rotation, a restore or the instance's destruction.
const LeaseLifetime = 30 * time.Second

// Leases start small, since an exit forfeits what is left, and double whenever one runs out.
const (
	firstLease   = 256
	largestLease = 1 << 18
	leasesPerKey = 16 // at least, so that replicas can share a small budget
)

// lease is a number of seals that the store has already counted against a key.
type lease struct {
	key    uuid.UUID
	cipher *envelope.Key
	size   int64
	left   atomic.Int64
	// The lease serves between these readings of the wall clock, which unlike the monotonic clock
	// counts the time that a machine spent suspended.
	from, until int64
}

// take claims one seal.
func (l *lease) take() bool {
	if l == nil {
		return false
	}
	at := time.Now().UnixMicro()
	return l.from <= at && at < l.until && l.left.Add(-1) >= 0
}

// renew returns a lease from which one seal has been taken for the caller.
func (r *Ring) renew(ctx context.Context, class string) (*lease, error) {
	if err := checkClass(class); err != nil {
		return nil, err
	}
	for {
		var mine *lease // stays nil if another caller did the renewing
		err := r.singleFlight(ctx, "lease "+class, func() error {
			defer r.requestMaintenance()
			return store.RetryConflicts(ctx, func() (err error) {
				mine, err = r.acquire(ctx, class)
				return err
			})
		})
		if err != nil {
			return nil, err
		}
		if mine != nil {
			return mine, nil
		}
		if l := r.current.Load().leases[class]; l.take() {
			return l, nil
		}
	}
}

// acquire finds the key that should seal a class, rotating if need be, and reserves under it in
// the same transaction. Of replicas that race here, one rotates and the others conflict.
func (r *Ring) acquire(ctx context.Context, class string) (*lease, error) {
	old := r.current.Load().leases[class]
	if old.take() {
		return old, nil
	}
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

	var l *lease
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
		l = r.cfg.grant(row, key.cipher, old, at)
		return nil
	})
	if err != nil {
		return nil, err
	}
	l.left.Add(-1)
	r.publish(func(m *snapshot) {
		if r.rows[l.key].Status != store.KeyRetired {
			m.leases[class] = l
		}
	})
	return l, nil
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

// grant counts a lease against a key. Seals that expired unused are carried over from the old one,
// or a quiet service would spend its budget on them.
func (c Config) grant(row *store.Key, cipher *envelope.Key, old *lease, from time.Time) *lease {
	size, unused := int64(firstLease), int64(0)
	if old != nil && old.key == row.ID {
		size, unused = old.size, max(0, old.left.Swap(0))
		if unused == 0 {
			size *= 2
		}
	}
	counted := max(1, min(min(size, largestLease, c.MaxSeals/leasesPerKey)-unused, c.MaxSeals-row.SealCount))
	row.SealCount += counted
	l := &lease{key: row.ID, cipher: cipher, size: unused + counted, from: from.UnixMicro()}
	l.until = min(from.Add(LeaseLifetime).UnixMicro(), row.RetireAfter.UnixMicro())
	l.left.Store(l.size)
	return l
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
		if l := r.current.Load().leases[row.Class]; l != nil && l.key == row.ID {
			left[row.Class] += max(0, l.left.Load())
		}
	}
	return left
}
