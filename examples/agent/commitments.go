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
	// With the agent in the input, a reader of the database cannot tell that two agents agree.
	token, err := c.view.Blind(ctx, "commitments.objective_hash", append(c.agent[:], in.Text...))
	if err != nil {
		return item{}, err
	}
	id := uuid.New()
	objective, err := seal(ctx, c.view, "commitments.objective", engine.Key(id), in.Text)
	if err != nil {
		return item{}, err
	}
	done, err := c.db.Exec(ctx, `
		INSERT INTO commitments (id, agent_id, objective_sealed, objective_token) VALUES ($1, $2, $3, $4)
		ON CONFLICT (objective_token) DO NOTHING`, id, c.agent, objective, token)
	if err == nil && done.RowsAffected() == 0 {
		err = status(http.StatusConflict)
	}
	return item{ID: id.String()}, err
}

func listCommitments(ctx context.Context, c *call, _ none) ([]item, error) {
	rows, _ := c.db.Query(ctx, `SELECT id, objective_sealed FROM commitments WHERE agent_id = $1 ORDER BY created_at`, c.agent)
	return openRows(ctx, c.view, "commitments.objective", rows)
}
