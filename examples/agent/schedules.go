package main

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine"
)

type newSchedule struct {
	Text string    `json:"text"`
	Due  time.Time `json:"due"`
}

func addSchedule(ctx context.Context, c *call, in newSchedule) (item, error) {
	id := uuid.New()
	prompt, err := seal(ctx, c.fields, "schedules.prompt", engine.Key(id), in.Text)
	if err != nil {
		return item{}, err
	}
	_, err = c.db.Exec(ctx, `INSERT INTO schedules VALUES ($1, $2, $3, $4, $5)`, id, c.conversation, prompt, in.Due, c.tenant)
	return item{ID: id.String()}, err
}

func listSchedules(ctx context.Context, c *call, _ none) ([]item, error) {
	rows, _ := c.db.Query(ctx, `SELECT id, prompt_sealed FROM schedules WHERE conversation_id = $1 ORDER BY due_at`, c.conversation)
	return openRows(ctx, c.fields, "schedules.prompt", rows)
}

// fireSchedule moves a due prompt to the work queue. INSERT ... SELECT would copy an envelope that
// is bound to the schedule, so the prompt is opened and sealed again.
func (a *app) fireSchedule(ctx context.Context) error {
	prompts, err := a.eng.Field("schedules.prompt")
	if err != nil {
		return err
	}
	var id, conversation, tenant uuid.UUID
	var sealed engine.Ciphertext
	err = pgx.BeginFunc(ctx, a.db, func(tx pgx.Tx) error {
		if err := tx.QueryRow(ctx, `
			DELETE FROM schedules
			WHERE id = (SELECT id FROM schedules WHERE due_at <= now() ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
			RETURNING id, conversation_id, tenant_id, prompt_sealed`).Scan(&id, &conversation, &tenant, &sealed); err != nil {
			return err
		}
		prompt, err := prompts.For(tenant.String()).Open(ctx, engine.Key(id), sealed)
		if err != nil {
			return err
		}
		return enqueue(ctx, tx, fields{a.eng, tenant}, conversation, string(prompt))
	})
	if err != nil && id != uuid.Nil {
		// Let the others go first. If this fails too, the schedule is merely tried sooner.
		_, _ = a.db.Exec(ctx, `UPDATE schedules SET due_at = now() + $2 WHERE id = $1`, id, retryAfter)
	}
	return err
}
