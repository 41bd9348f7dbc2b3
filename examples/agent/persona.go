package main

import (
	"context"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/engine"
)

// setPersona may upsert, since the record key is the column that conflicts.
func setPersona(ctx context.Context, c *call, in item) (none, error) {
	prompt, err := seal(ctx, c.fields, "personas.prompt", engine.Key(c.agent), in.Text)
	if err != nil {
		return none{}, err
	}
	_, err = c.db.Exec(ctx, `
		INSERT INTO personas VALUES ($1, $2, $3)
		ON CONFLICT (agent_id) DO UPDATE SET prompt_sealed = EXCLUDED.prompt_sealed`, c.agent, prompt, c.tenant)
	return none{}, err
}

func getPersona(ctx context.Context, c *call, _ none) (item, error) {
	return readPersona(ctx, c.db, c.fields, c.agent)
}

func readPersona(ctx context.Context, db querier, from fields, agent uuid.UUID) (item, error) {
	rows, _ := db.Query(ctx, `SELECT agent_id, prompt_sealed FROM personas WHERE agent_id = $1`, agent)
	return openRow(ctx, from, "personas.prompt", rows)
}
