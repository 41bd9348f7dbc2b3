package main

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sealdex/sealdex/engine"
)

// fields gives one tenant's fields: from the engine, for the worker, or from a reader's view of it, for
// a request. A view refuses a tenant that the reader has no grant in.
type fields struct {
	source interface {
		Field(purpose string) (*engine.Field, error)
	}
	tenant uuid.UUID
}

func (f fields) Field(purpose string) (*engine.Field, error) {
	field, err := f.source.Field(purpose)
	if err != nil {
		return nil, err
	}
	return field.For(f.tenant.String()), nil
}

// namespace is what sealdex.toml makes of a row's tenant_id and agent_id.
func namespace(tenant, agent uuid.UUID) string { return tenant.String() + "/" + agent.String() }

// A querier is the pool or a transaction.
type querier interface {
	Begin(context.Context) (pgx.Tx, error)
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// An item is one piece of content in a request or a response.
type item struct {
	ID   string `json:"id,omitempty"`
	Text string `json:"text,omitempty"`
}

func seal(ctx context.Context, from fields, purpose string, key engine.RecordKey, text string) (engine.Ciphertext, error) {
	field, err := from.Field(purpose)
	if err != nil {
		return engine.Ciphertext{}, err
	}
	return field.Seal(ctx, key, []byte(text))
}

// openRows opens the rows of a query, with one audit record. Each row is the columns of its record
// key and then an envelope.
func openRows(ctx context.Context, from fields, purpose string, rows pgx.Rows) ([]item, error) {
	values, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (v engine.SealedValue, err error) {
		columns, err := row.Values()
		if err != nil {
			return v, err
		}
		last := len(columns) - 1
		v.Key = engine.Key(columns[:last]...)
		return v, v.Sealed.Scan(columns[last])
	})
	if err != nil {
		return nil, err
	}
	field, err := from.Field(purpose)
	if err != nil {
		return nil, err
	}
	texts, err := field.OpenAll(ctx, values)
	items := make([]item, len(texts))
	for i, text := range texts {
		items[i] = item{ID: values[i].Key.String(), Text: string(text)}
	}
	return items, err
}

// openRow is openRows for a query that finds one row, or else is not found.
func openRow(ctx context.Context, from fields, purpose string, rows pgx.Rows) (item, error) {
	items, err := openRows(ctx, from, purpose, rows)
	if err != nil {
		return item{}, err
	}
	if len(items) == 0 {
		return item{}, errNotFound
	}
	return items[0], nil
}
