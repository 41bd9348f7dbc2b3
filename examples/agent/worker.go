package main

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine"
)

const (
	pollEvery  = 500 * time.Millisecond
	retryAfter = time.Minute
)

// enqueue asks for a reply to a prompt. The database numbers jobs, and an envelope is bound to its
// row's key, so the number is drawn before the row is written.
func enqueue(ctx context.Context, db querier, from fields, conversation uuid.UUID, prompt string) error {
	var id int64
	if err := db.QueryRow(ctx, `SELECT nextval(pg_get_serial_sequence('work', 'id'))`).Scan(&id); err != nil {
		return err
	}
	payload, err := seal(ctx, from, "work.payload", engine.Key(id), prompt)
	if err != nil {
		return err
	}
	_, err = db.Exec(ctx, `INSERT INTO work (id, conversation_id, payload_sealed, tenant_id) VALUES ($1, $2, $3, $4)`,
		id, conversation, payload, from.tenant)
	return err
}

// work runs until ctx ends. It acts for no caller, so it uses the engine directly.
func (a *app) work(ctx context.Context) {
	for {
		a.drain(ctx)
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollEvery):
		}
	}
}

// drain fires the due schedules and runs the due jobs, until none is left or one fails.
func (a *app) drain(ctx context.Context) {
	for _, step := range []func(context.Context) error{a.fireSchedule, a.runJob} {
		var err error
		for err == nil {
			err = step(ctx)
		}
		if !errors.Is(err, pgx.ErrNoRows) && ctx.Err() == nil {
			a.log.ErrorContext(ctx, "background work failed", "error", a.eng.Redact(err))
		}
	}
}

// runJob takes a job off the queue and answers it, in one transaction.
func (a *app) runJob(ctx context.Context) error {
	payloads, err := a.eng.Field("work.payload")
	if err != nil {
		return err
	}
	var id int64
	err = pgx.BeginFunc(ctx, a.db, func(tx pgx.Tx) error {
		var conversation, tenant uuid.UUID
		var sealed engine.Ciphertext
		if err := tx.QueryRow(ctx, `
			DELETE FROM work
			WHERE id = (SELECT id FROM work WHERE run_after <= now() ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)
			RETURNING id, conversation_id, tenant_id, payload_sealed`).Scan(&id, &conversation, &tenant, &sealed); err != nil {
			return err
		}
		prompt, err := payloads.For(tenant.String()).Open(ctx, engine.Key(id), sealed)
		if err != nil {
			return err
		}
		return a.answer(ctx, tx, fields{a.eng, tenant}, conversation, string(prompt))
	})
	if err != nil && id != 0 {
		// An error column is the classic way for content to get back into a database.
		_, _ = a.db.Exec(ctx, `UPDATE work SET run_after = now() + $2, last_error = $3 WHERE id = $1`,
			id, retryAfter, a.eng.Redact(err).Error())
	}
	return err
}
