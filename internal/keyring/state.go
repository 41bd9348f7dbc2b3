package keyring

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// State reads the descriptor and the wrapped keys, having first undone any restore or forgery.
func (r *Ring) State(ctx context.Context) (store.KeyState, error) {
	if err := r.Locked(); err != nil {
		return store.KeyState{}, err
	}
	state, err := r.read(ctx)
	if err != nil {
		return state, err
	}
	// A read may only have raced with a write. The transaction decides.
	trial := clone(state)
	if !r.stateKey.authentic(&state) || len(r.repair(&trial)) > 0 {
		return r.update(ctx, func(*store.KeyState) error { return nil })
	}
	r.observe(state)
	return state, nil
}

func (r *Ring) read(ctx context.Context) (store.KeyState, error) {
	state, err := r.store.KeyState(ctx)
	if err != nil {
		return state, err
	}
	return state, r.recognise(&state)
}

// update is the only way that the ring changes stored keys. It undoes any restore in the same
// transaction, and records what changed.
func (r *Ring) update(ctx context.Context, change func(*store.KeyState) error) (store.KeyState, error) {
	if err := r.Locked(); err != nil {
		return store.KeyState{}, err
	}
	var before, after store.KeyState
	var repaired []uuid.UUID
	var distrusted string
	err := r.store.UpdateKeys(ctx, func(s *store.KeyState) error {
		if err := r.recognise(s); err != nil {
			return err
		}
		authentic := r.stateKey.authentic(s)
		repaired = r.repair(s)
		before = clone(*s)
		if !authentic {
			distrusted = distrust(s)
		}
		// A restore to before there were tenants must not let a process start without them.
		s.Descriptor.History.Tenancy = cmp.Or(s.Descriptor.History.Tenancy, r.lastDescriptor().History.Tenancy)
		if err := change(s); err != nil {
			return err
		}
		store.SortKeys(s.Keys)
		r.stateKey.sign(s)
		after = clone(*s)
		return nil
	})
	if err != nil {
		return store.KeyState{}, err
	}
	r.observe(after)
	if distrusted == "tamper" {
		r.cfg.Log.ErrorContext(ctx, "the rows of the data keys were changed without the KEK, so all are retired; run keys check")
	}
	if distrusted != "" {
		r.event(ctx, distrusted, after.Descriptor.KEK)
		r.requestMaintenance()
	}
	if len(repaired) > 0 {
		r.cfg.Log.WarnContext(ctx, "the store has been rewound; its keys are put back and retired", "keys", len(repaired))
		r.event(ctx, "repair", after.Descriptor.KEK, repaired...)
		r.requestMaintenance()
	}
	r.recordChanges(ctx, before, after)
	return after, nil
}

func (r *Ring) recordChanges(ctx context.Context, before, after store.KeyState) {
	changed := map[string][]uuid.UUID{}
	for _, row := range after.Keys {
		old := findID(&before, row.ID)
		if old == nil {
			changed["mint"] = append(changed["mint"], row.ID)
		}
		switch {
		case old != nil && old.Status == row.Status:
		case row.Status == store.KeyActive:
			changed["activate"] = append(changed["activate"], row.ID)
		case row.Status == store.KeyRetired:
			changed["retire"] = append(changed["retire"], row.ID)
		}
	}
	for _, action := range []string{"mint", "retire", "activate"} {
		if ids := changed[action]; ids != nil {
			r.event(ctx, action, after.Descriptor.KEK, ids...)
		}
	}
}

// recognise refuses a state that is no longer the instance that this ring opened.
func (r *Ring) recognise(s *store.KeyState) error {
	err := r.cfg.checkDescriptor(s.Descriptor)
	if blind := find(s, BlindClass, store.KeyActive); err == nil && blind != nil && findID(s, r.blindID) == nil {
		err = base.Errorf(base.ErrRecoveryRequired, "the store now holds another instance named %q; restart this process", r.cfg.Instance)
	}
	if s.Descriptor.Destroyed && s.Descriptor.Instance == r.cfg.Instance {
		r.lock(err, true)
	}
	return err
}

// repair undoes a restore, and returns the keys that it touched. A key that is missing is put
// back, since envelopes may have been sealed under it since. Neither it nor one whose count or
// status went backwards seals again, since its true count is lost.
func (r *Ring) repair(s *store.KeyState) (repaired []uuid.UUID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, seen := range r.rows {
		row := findID(s, id)
		if row == nil {
			s.Keys = append(s.Keys, seen)
			row = &s.Keys[len(s.Keys)-1]
		} else if row.SealCount >= seen.SealCount && stage(row.Status) >= stage(seen.Status) {
			continue
		}
		row.SealCount = max(row.SealCount, seen.SealCount)
		row.Status = store.KeyRetired
		if id == r.blindID {
			row.Status = store.KeyActive
		}
		repaired = append(repaired, id)
	}
	return repaired
}

// observe notes a committed state, and stops sealing under any key that it retires.
func (r *Ring) observe(s store.KeyState) {
	r.publish(func(m *snapshot) {
		s.Descriptor.History.Tenancy = cmp.Or(s.Descriptor.History.Tenancy, r.descriptor.History.Tenancy)
		r.descriptor = s.Descriptor
		for _, row := range s.Keys {
			r.advance(row)
			if b := m.leases[row.Class]; b != nil && b.key == row.ID && row.Status == store.KeyRetired {
				delete(m.leases, row.Class)
			}
		}
	})
}

// advance moves what is known of a key forwards only, since readings arrive in any order. It
// needs r.mu.
func (r *Ring) advance(row store.Key) {
	seen, ok := r.rows[row.ID]
	if !ok {
		return
	}
	row.Class, row.SealCount = seen.Class, max(row.SealCount, seen.SealCount)
	if stage(row.Status) < stage(seen.Status) {
		row.Status, row.RetireAfter = seen.Status, seen.RetireAfter
	}
	r.rows[row.ID] = row
}

func (r *Ring) lastDescriptor() store.Descriptor {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.descriptor
}

func stage(status store.KeyStatus) int {
	return slices.Index([]store.KeyStatus{store.KeyPending, store.KeyActive, store.KeyRetired}, status)
}

func find(s *store.KeyState, class string, status store.KeyStatus) *store.Key {
	return findFunc(s, func(row store.Key) bool { return row.Class == class && row.Status == status })
}

func findID(s *store.KeyState, id uuid.UUID) *store.Key {
	return findFunc(s, func(row store.Key) bool { return row.ID == id })
}

func findFunc(s *store.KeyState, match func(store.Key) bool) *store.Key {
	if i := slices.IndexFunc(s.Keys, match); i >= 0 {
		return &s.Keys[i]
	}
	return nil
}

func clone(s store.KeyState) store.KeyState {
	s.Keys = slices.Clone(s.Keys)
	return s
}
