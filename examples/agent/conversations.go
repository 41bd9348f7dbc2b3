package main

import (
	"context"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/engine"
)

type newConversation struct {
	Title string `json:"title"`
	// Private keeps it to its maker and the participants.
	Private      bool     `json:"private"`
	Participants []string `json:"participants"`
}

func addConversation(ctx context.Context, c *call, in newConversation) (item, error) {
	id := uuid.New() // made here, since the envelope is bound to it
	title, err := seal(ctx, c.fields, "conversations.title", engine.Key(id), in.Title)
	if err != nil {
		return item{}, err
	}
	_, err = c.db.Exec(ctx, `
		WITH made AS (INSERT INTO conversations (id, agent_id, private, title_sealed, tenant_id) VALUES ($1, $2, $3, $4, $6))
		INSERT INTO participants SELECT DISTINCT $1::uuid, unnest($5::text[])`,
		id, c.agent, in.Private, title, append(in.Participants, c.actor), c.tenant)
	return item{ID: id.String()}, err
}

func listConversations(ctx context.Context, c *call, _ none) ([]item, error) {
	rows, _ := c.db.Query(ctx, `SELECT id, title_sealed FROM conversations WHERE id = ANY ($1) ORDER BY created_at`, c.visible)
	return openRows(ctx, c.fields, "conversations.title", rows)
}

// deleteConversation tells the engine nothing: the index follows the cascade.
func deleteConversation(ctx context.Context, c *call, _ none) (none, error) {
	_, err := c.db.Exec(ctx, `DELETE FROM conversations WHERE id = $1`, c.conversation)
	return none{}, err
}
