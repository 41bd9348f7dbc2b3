package main

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

func addMemory(ctx context.Context, c *call, in item) (item, error) {
	return writeRevision(ctx, c, uuid.New(), in.Text, `INSERT INTO memories VALUES ($1, $2, 1) RETURNING revision`)
}

func reviseMemory(ctx context.Context, c *call, in item) (item, error) {
	return writeRevision(ctx, c, c.memory, in.Text,
		`UPDATE memories SET revision = revision + 1 WHERE id = $1 AND agent_id = $2 RETURNING revision`)
}

// writeRevision claims a revision number first, since the envelopes are bound to it. An older
// revision's envelope therefore cannot be passed off as this one's.
func writeRevision(ctx context.Context, c *call, id uuid.UUID, text, claim string) (item, error) {
	vectors, err := c.Field("memories.vector")
	if err != nil {
		return item{}, err
	}
	return item{ID: id.String()}, pgx.BeginFunc(ctx, c.db, func(tx pgx.Tx) error {
		var revision int
		if err := tx.QueryRow(ctx, claim, id, c.agent).Scan(&revision); err != nil {
			return err
		}
		key := engine.Key(id, revision)
		body, err := seal(ctx, c.fields, "memories.body", key, text)
		if err != nil {
			return err
		}
		vector, err := vectors.SealVector(ctx, key, embed(text))
		if err != nil {
			return err
		}
		var batch pgx.Batch
		batch.Queue(`UPDATE memory_revisions SET superseded = true WHERE memory_id = $1 AND NOT superseded`, id)
		batch.Queue(`INSERT INTO memory_revisions (memory_id, revision, agent_id, body_sealed, tenant_id) VALUES ($1, $2, $3, $4, $5)`,
			id, revision, c.agent, body, c.tenant)
		// Every part of the record key is the conflict's or is set with the envelope, so it opens.
		batch.Queue(`
			INSERT INTO memory_embeddings VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (memory_id)
			DO UPDATE SET revision = EXCLUDED.revision, model = EXCLUDED.model, vector_sealed = EXCLUDED.vector_sealed`,
			id, revision, c.agent, embeddingModel, vector, c.tenant)
		return tx.SendBatch(ctx, &batch).Close()
	})
}

func listRevisions(ctx context.Context, c *call, _ none) ([]item, error) {
	rows, _ := c.db.Query(ctx, `SELECT memory_id, revision, body_sealed FROM memory_revisions WHERE memory_id = $1 ORDER BY revision`, c.memory)
	return openRows(ctx, c.fields, "memories.body", rows)
}

// forgetMemory cascades to the revisions and the embedding, and so to both indexes.
func forgetMemory(ctx context.Context, c *call, _ none) (none, error) {
	_, err := c.db.Exec(ctx, `DELETE FROM memories WHERE id = $1`, c.memory)
	return none{}, err
}

func searchMemories(ctx context.Context, c *call, in query) (page[item], error) {
	res, err := recall(ctx, c.index("memories"), search.Query{Text: in.Text, After: in.After})
	return pageOf(res, func(rec search.Record) item { return item{rec.ID, rec.Text} }), err
}

// recall fuses the words of one table with the vectors of another.
func recall(ctx context.Context, memories *engine.Index, q search.Query) (search.Results, error) {
	if q.Text != "" {
		q.Vector, q.Model = embed(q.Text), embeddingModel
	}
	return memories.WithVectors("embeddings").Search(ctx, q)
}
