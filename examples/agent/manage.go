package main

import (
	"context"
	"time"

	"github.com/sealdex/sealdex/engine/search"
)

type counts struct {
	Messages int `json:"messages"`
	Memories int `json:"memories"`
}

func countRecords(ctx context.Context, c *call, _ none) (n counts, err error) {
	if n.Messages, err = c.index("messages").Count(ctx, search.Filter{}); err != nil {
		return n, err
	}
	n.Memories, err = c.index("memories").Count(ctx, search.Filter{})
	return n, err
}

type retention struct {
	Before time.Time `json:"before"`
}

// purge deletes old messages, and the calls and checkpoints that quote them.
func purge(ctx context.Context, c *call, in retention) (none, error) {
	if in.Before.IsZero() {
		return none{}, errBadRequest
	}
	_, err := c.db.Exec(ctx, `
		WITH theirs AS (SELECT id FROM conversations WHERE agent_id = $1),
		     calls AS (DELETE FROM model_calls WHERE conversation_id IN (TABLE theirs) AND created_at < $2),
		     states AS (DELETE FROM checkpoints WHERE conversation_id IN (TABLE theirs) AND created_at < $2)
		DELETE FROM messages WHERE agent_id = $1 AND created_at < $2`, c.agent, in.Before)
	return none{}, err
}
