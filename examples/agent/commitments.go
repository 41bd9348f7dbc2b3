package main

import (
	"context"
	"net/http"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/engine"
)

// addCommitment refuses an objective that the agent already has. That answer confirms a guess, so
// the engine makes no token for a management reader.
func addCommitment(ctx context.Context, c *call, in item) (item, error) {
	// Each tenant has tokens of its own. With the agent in the input, so has each of its agents.
	token, err := c.view.Tenant(c.tenant.String()).Blind(ctx, "commitments.objective_hash", append(c.agent[:], in.Text...))
	if err != nil {
		return item{}, err
	}
	id := uuid.New()
	objective, err := seal(ctx, c.fields, "commitments.objective", engine.Key(id), in.Text)
	if err != nil {
		return item{}, err
	}
	done, err := c.db.Exec(ctx, `
		INSERT INTO commitments (id, agent_id, objective_sealed, objective_token, tenant_id) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (objective_token) DO NOTHING`, id, c.agent, objective, token, c.tenant)
	if err == nil && done.RowsAffected() == 0 {
		err = status(http.StatusConflict)
	}
	return item{ID: id.String()}, err
}

func listCommitments(ctx context.Context, c *call, _ none) ([]item, error) {
	rows, _ := c.db.Query(ctx, `SELECT id, objective_sealed FROM commitments WHERE agent_id = $1 ORDER BY created_at`, c.agent)
	return openRows(ctx, c.fields, "commitments.objective", rows)
}
