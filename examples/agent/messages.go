package main

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

type message struct {
	item
	Conversation string    `json:"conversation"`
	Author       string    `json:"author"`
	Time         time.Time `json:"time"`
}

func messageOf(rec search.Record) message {
	return message{item{rec.ID, rec.Text}, rec.Tags.Get("conversation_id"), rec.Tags.Get("author"), rec.Time}
}

// insertMessage is plain SQL. The table is tracked, so the row is searchable once it commits.
func insertMessage(ctx context.Context, db querier, from fields, conversation uuid.UUID, author, text string) (uuid.UUID, error) {
	id := uuid.New()
	body, err := seal(ctx, from, "messages.body", engine.Key(id), text)
	if err != nil {
		return id, err
	}
	_, err = db.Exec(ctx, `
		INSERT INTO messages (id, agent_id, conversation_id, author, body_sealed, tenant_id)
		SELECT $1, agent_id, id, $3, $4, tenant_id FROM conversations WHERE id = $2`, id, conversation, author, body)
	return id, err
}

// postMessage stores a message and asks the worker for a reply.
func postMessage(ctx context.Context, c *call, in item) (out item, err error) {
	err = pgx.BeginFunc(ctx, c.db, func(tx pgx.Tx) error {
		id, err := insertMessage(ctx, tx, c.fields, c.conversation, c.actor, in.Text)
		if err != nil {
			return err
		}
		out.ID = id.String()
		return enqueue(ctx, tx, c.fields, c.conversation, in.Text)
	})
	return out, err
}

func getMessage(ctx context.Context, c *call, _ none) (message, error) {
	rec, err := c.index("messages").Get(ctx, c.message.String())
	return messageOf(rec), err
}

type query struct {
	Text  string `json:"text"`
	After string `json:"after"`
}

// A page names the records that did not open, rather than pass for complete without them.
type page[T any] struct {
	Hits    []T      `json:"hits"`
	Next    string   `json:"next,omitempty"`
	Corrupt []string `json:"corrupt,omitempty"`
}

func pageOf[T any](res search.Results, convert func(search.Record) T) page[T] {
	p := page[T]{Hits: make([]T, len(res.Hits)), Next: res.Next, Corrupt: res.Corrupt}
	for i, hit := range res.Hits {
		p.Hits[i] = convert(hit.Record)
	}
	return p
}

// listMessages gives the latest first, as a query with no text does.
func listMessages(ctx context.Context, c *call, _ none) (page[message], error) {
	res, err := c.index("messages").Search(ctx, search.Query{
		Filter: search.Tag("conversation_id", c.conversation.String()),
		Limit:  200,
	})
	return pageOf(res, messageOf), err
}

// searchMessages ranks within the conversations that SQL allowed. No other affects the answer.
func searchMessages(ctx context.Context, c *call, in query) (page[message], error) {
	res, err := c.index("messages").Search(ctx, search.Query{
		Text:   in.Text,
		Filter: search.Tag("conversation_id", c.visible...),
		After:  in.After,
	})
	return pageOf(res, messageOf), err
}
