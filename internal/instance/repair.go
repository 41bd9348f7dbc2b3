package instance

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/store"
)

// A restore, or a failover to a standby that lags, can take a key from the store while this process
// still seals with it. The store refuses such a write, since the envelope would be lost with the
// process. This process has the key's row, so it puts that back and writes again.

// WithKeys runs a write of envelopes that were sealed for a tenant, or for "" by the instance.
func (in *Instance) WithKeys(ctx context.Context, tenant string, write func() error) error {
	return in.withKeysOf(ctx, []string{tenant}, write)
}

func (in *Instance) withKeysOf(ctx context.Context, tenants []string, write func() error) error {
	err := write()
	if !errors.Is(err, store.ErrUnknownKey) {
		return err
	}
	for _, tenant := range tenants {
		if err := in.Ring.For(tenant).Repair(ctx); err != nil {
			return err
		}
	}
	return write()
}

// repairing is the store, with each write of envelopes made through WithKeys.
type repairing struct {
	store.Store
	in *Instance
}

func (s repairing) to(ctx context.Context, ix store.Index, write func() error) error {
	return s.in.WithKeys(ctx, s.in.Schema.TenantOf(ix.Namespace), write)
}

func (s repairing) Write(ctx context.Context, ix store.Index, writes []store.Write) error {
	return s.to(ctx, ix, func() error { return s.Store.Write(ctx, ix, writes) })
}

func (s repairing) WriteTx(ctx context.Context, tx pgx.Tx, ix store.Index, writes []store.Write) error {
	return s.to(ctx, ix, func() error { return s.Store.WriteTx(ctx, tx, ix, writes) })
}

func (s repairing) Commit(ctx context.Context, ix store.Index, c store.Commit) error {
	return s.to(ctx, ix, func() error { return s.Store.Commit(ctx, ix, c) })
}

func (s repairing) Stage(ctx context.Context, ix store.Index, head store.Head, segment store.Segment) error {
	return s.to(ctx, ix, func() error { return s.Store.Stage(ctx, ix, head, segment) })
}

func (s repairing) AppendEvent(ctx context.Context, e store.Event) error {
	if e.Trail == store.KeyTrail {
		return s.Store.AppendEvent(ctx, e) // it holds no envelope, and may be from before there is a ring
	}
	return s.in.WithKeys(ctx, e.Tenant, func() error { return s.Store.AppendEvent(ctx, e) })
}

func (s repairing) ResealEvents(ctx context.Context, events []store.Event) error {
	var tenants []string
	for _, e := range events {
		if e.Sealed != nil && !slices.Contains(tenants, e.Tenant) {
			tenants = append(tenants, e.Tenant)
		}
	}
	return s.in.withKeysOf(ctx, tenants, func() error { return s.Store.ResealEvents(ctx, events) })
}
