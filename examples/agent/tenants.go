package main

import (
	"context"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/engine"
)

// addAgent makes the tenant too, if this is its first. The engine needs no telling: a tenant's key is
// minted at its first write.
func (a *app) addAgent(ctx context.Context, tenant uuid.UUID) (uuid.UUID, error) {
	id := uuid.New()
	_, err := a.db.Exec(ctx, `
		WITH made AS (INSERT INTO tenants VALUES ($2) ON CONFLICT DO NOTHING)
		INSERT INTO agents VALUES ($1, $2)`, id, tenant)
	return id, err
}

// offboard erases a tenant's key, which ends every copy of its content, and then tidies its rows away.
// If it fails halfway it can be run again.
func (a *app) offboard(ctx context.Context, tenant uuid.UUID) (engine.Erasure, error) {
	erasure, err := a.eng.Tenant(tenant.String()).Erase(ctx)
	if err != nil {
		return erasure, err
	}
	_, err = a.db.Exec(ctx, `DELETE FROM tenants WHERE id = $1`, tenant)
	return erasure, err
}
