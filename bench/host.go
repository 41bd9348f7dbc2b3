package main

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
)

// A host is a service on Postgres that keeps its messages, sealed, in a tracked table.
type host struct {
	*instance
	conn *pgx.Conn
	body *engine.Field
}

var hostSchema = schema.Schema{Tables: map[string]schema.Table{"messages": {
	Key:  []string{"id"},
	Seal: map[string]schema.Sealed{"body": {Purpose: "messages.body", Into: "body_sealed"}},
	Index: &schema.Index{
		Corpus: "messages", Namespace: "agent", Text: []string{"body"}, Time: "created_at", Tags: []string{conversationTag},
	},
}}}

var hostColumns = []string{"id", "agent", conversationTag, "created_at", "body_sealed"}

// newHost returns a host whose messages are compacted.
func (b *bench) newHost(database string, records []search.Record) (h *host, err error) {
	h = &host{}
	if h.conn, err = pgx.Connect(b.ctx, database); err != nil {
		return nil, err
	}
	b.onClose(func() error { return h.conn.Close(context.Background()) })
	if _, err := h.conn.Exec(b.ctx, `CREATE TABLE messages (
		id uuid PRIMARY KEY, agent text, conversation text, created_at timestamptz, body_sealed bytea)`); err != nil {
		return nil, err
	}
	if h.instance, err = b.newInstance(engine.Config{Schema: hostSchema, PostgresURL: database}); err != nil {
		return nil, err
	}
	if h.body, err = h.Field("messages.body"); err != nil {
		return nil, err
	}
	if err := h.copy(records); err != nil {
		return nil, err
	}
	if err := h.messages().Compact(b.ctx); err != nil {
		return nil, err
	}
	_, err = h.conn.Exec(b.ctx, `VACUUM ANALYZE`)
	return h, err
}

// values returns a record as hostColumns.
func (h *host) values(r search.Record) ([]any, error) {
	id, err := uuid.Parse(r.ID)
	if err != nil {
		return nil, err
	}
	sealed, err := h.body.Seal(h.ctx, engine.Key(r.ID), []byte(r.Text))
	return []any{[16]byte(id), "agent", r.Tags.Get(conversationTag), r.Time, sealed.Bytes()}, err
}

func (h *host) copy(records []search.Record) error {
	rows := pgx.CopyFromSlice(len(records), func(i int) ([]any, error) { return h.values(records[i]) })
	_, err := h.conn.CopyFrom(h.ctx, pgx.Identifier{"messages"}, hostColumns, rows)
	return err
}

func (h *host) insert(r search.Record) error {
	values, err := h.values(r)
	if err == nil {
		_, err = h.conn.Exec(h.ctx, `INSERT INTO messages VALUES ($1, $2, $3, $4, $5)`, values...)
	}
	return err
}

// open scans an ID and an envelope.
func (h *host) open(row pgx.CollectableRow) (message, error) {
	var id string
	var sealed engine.Ciphertext
	if err := row.Scan(&id, &sealed); err != nil {
		return message{}, err
	}
	text, err := h.body.Open(h.ctx, engine.Key(id), sealed)
	return message{id, string(text)}, err
}
