package main

import (
	"context"
	"errors"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

// answer takes one turn of a conversation. The prompt ends up in four more tables, sealed in each.
func (a *app) answer(ctx context.Context, tx pgx.Tx, from fields, conversation uuid.UUID, prompt string) error {
	// A reply may draw only on what all of its audience could read: this conversation and channels.
	var agent uuid.UUID
	var sources []string
	if err := tx.QueryRow(ctx, `
		SELECT agent_id, ARRAY(SELECT id::text FROM conversations WHERE agent_id = c.agent_id AND (id = c.id OR NOT private))
		FROM conversations c WHERE id = $1`, conversation).Scan(&agent, &sources); err != nil {
		return err
	}
	persona, err := readPersona(ctx, tx, from, agent)
	if err != nil && !errors.Is(err, errNotFound) {
		return err
	}
	q := search.Query{Text: prompt[:min(len(prompt), 32<<10)], Literal: true, Limit: 3}
	memories, err := recall(ctx, a.eng.Index(namespace(from.tenant, agent), "memories"), q)
	if err != nil {
		return err
	}
	q.Filter = search.Tag("conversation_id", sources...)
	history, err := a.eng.Index(namespace(from.tenant, agent), "messages").Search(ctx, q)
	if err != nil {
		return err
	}

	reply := respond(len(memories.Hits), len(history.Hits))
	tools := map[string]string{"recall": texts(memories), "history": texts(history)}
	request := strings.Join([]string{persona.Text, tools["recall"], tools["history"], prompt}, "\n\n")
	if err := recordCall(ctx, tx, from, conversation, request, reply, tools); err != nil {
		return err
	}
	if err := checkpoint(ctx, tx, from, conversation, prompt+"\n"+reply); err != nil {
		return err
	}
	_, err = insertMessage(ctx, tx, from, conversation, "agent", reply)
	return err
}

func texts(res search.Results) string {
	lines := make([]string, len(res.Hits))
	for i, hit := range res.Hits {
		lines[i] = hit.Text
	}
	return strings.Join(lines, "\n")
}

func recordCall(ctx context.Context, tx pgx.Tx, from fields, conversation uuid.UUID, request, response string, tools map[string]string) error {
	id := uuid.New()
	sealedRequest, err := seal(ctx, from, "model_calls.request", engine.Key(id), request)
	if err != nil {
		return err
	}
	sealedResponse, err := seal(ctx, from, "model_calls.response", engine.Key(id), response)
	if err != nil {
		return err
	}
	var batch pgx.Batch
	batch.Queue(`INSERT INTO model_calls VALUES ($1, $2, $3, $4, DEFAULT, $5)`, id, conversation, sealedRequest, sealedResponse, from.tenant)
	for tool, output := range tools {
		sealed, err := seal(ctx, from, "tool_results.output", engine.Key(id, tool), output)
		if err != nil {
			return err
		}
		batch.Queue(`INSERT INTO tool_results VALUES ($1, $2, $3, $4)`, id, tool, sealed, from.tenant)
	}
	return tx.SendBatch(ctx, &batch).Close()
}

func checkpoint(ctx context.Context, tx pgx.Tx, from fields, conversation uuid.UUID, state string) error {
	sealed, err := seal(ctx, from, "checkpoints.state", engine.Key(conversation), state)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `
		INSERT INTO checkpoints VALUES ($1, $2, DEFAULT, $3)
		ON CONFLICT (conversation_id) DO UPDATE SET state_sealed = EXCLUDED.state_sealed, created_at = DEFAULT`, conversation, sealed, from.tenant)
	return err
}

func listCalls(ctx context.Context, c *call, _ none) ([]item, error) {
	rows, _ := c.db.Query(ctx, `SELECT id, request_sealed FROM model_calls WHERE conversation_id = $1 ORDER BY created_at`, c.conversation)
	return openRows(ctx, c.fields, "model_calls.request", rows)
}

func listToolResults(ctx context.Context, c *call, _ none) ([]item, error) {
	rows, _ := c.db.Query(ctx, `
		SELECT call_id, tool, output_sealed FROM tool_results JOIN model_calls ON id = call_id
		WHERE conversation_id = $1 ORDER BY created_at, tool`, c.conversation)
	return openRows(ctx, c.fields, "tool_results.output", rows)
}

func getCheckpoint(ctx context.Context, c *call, _ none) (item, error) {
	rows, _ := c.db.Query(ctx, `SELECT conversation_id, state_sealed FROM checkpoints WHERE conversation_id = $1`, c.conversation)
	return openRow(ctx, c.fields, "checkpoints.state", rows)
}
