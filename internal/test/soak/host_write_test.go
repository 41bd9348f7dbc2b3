package soak

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/pg"
)

func (c call) records() (records []search.Record) {
	for _, id := range c.IDs {
		records = append(records, c.record(id, c.Version))
	}
	return records
}

func (c call) put() error { return c.index().Put(c.ctx, c.records()...) }

// sealFor seals the request's first record as a host should, if the tenant and the key are the row's.
func (c call) sealFor(tenant string, key int64) ([]byte, error) {
	sealed, err := c.body.For(tenant).Seal(c.ctx, engine.Key(key), []byte(c.records()[0].Text))
	return sealed.Bytes(), err
}

// writeRow stores any bytes as the body of the request's first record.
func (c call) writeRow(db executor, body []byte) error {
	return c.exec(db, `INSERT INTO messages VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET sent_at = excluded.sent_at, body_sealed = excluded.body_sealed`,
		c.IDs[0], c.namespace(), c.Writer, time.Unix(c.Version, 0), body)
}

func (c call) sealAndWriteRow(db executor, tenant string, key int64) error {
	sealed, err := c.sealFor(tenant, key)
	if err != nil {
		return err
	}
	return c.writeRow(db, sealed)
}

func (c call) upsert() error { return c.sealAndWriteRow(c.db, c.Tenant, c.IDs[0]) }

// seal and store are an upsert in two halves, for an envelope that waits in a queue.
func (c call) seal() (err error) {
	c.reply.Envelope, err = c.sealFor(c.Tenant, c.IDs[0])
	return err
}

func (c call) store() error { return c.writeRow(c.db, c.Envelope) }

func (c call) delete() error {
	if c.Corpus == own {
		return c.index().Delete(c.ctx, c.records()[0].ID)
	}
	return c.exec(c.db, `DELETE FROM messages WHERE id = $1`, c.IDs[0])
}

// writeBoth dawdles before it commits, so that later transactions commit and are flushed first.
func (c call) writeBoth() error {
	return c.afterWritingBoth(func(tx pgx.Tx) error {
		time.Sleep(time.Duration(c.Version%50) * time.Millisecond)
		return pg.Failure(tx.Commit(c.ctx))
	})
}

func (c call) rollBack() error {
	return c.afterWritingBoth(func(tx pgx.Tx) error { return pg.Failure(tx.Rollback(c.ctx)) })
}

// afterWritingBoth writes one record to both corpora in a transaction, and leaves the rest to finish.
func (c call) afterWritingBoth(finish func(pgx.Tx) error) error {
	tx, err := c.db.Begin(c.ctx)
	if err != nil {
		return pg.Failure(err)
	}
	defer func() { _ = tx.Rollback(c.ctx) }()
	if err := c.sealAndWriteRow(tx, c.Tenant, c.IDs[0]); err != nil {
		return err
	}
	if err := c.Index(c.namespace(), own).PutTx(c.ctx, tx, c.records()...); err != nil {
		return err
	}
	return finish(tx)
}

// An executor is a pool or a transaction.
type executor interface {
	Exec(ctx context.Context, statement string, args ...any) (pgconn.CommandTag, error)
}

// exec gives the errors of the host's own statements the kinds that the engine's have.
func (c call) exec(db executor, statement string, args ...any) error {
	_, err := db.Exec(c.ctx, statement, args...)
	return pg.Failure(err)
}

// A mistake must be refused, in the way given, and change nothing.
type mistake struct {
	refusal outcome
	make    func(call) error
}

var mistakes = map[string]mistake{
	"seal for ID 0":           {guarded, func(c call) error { return c.sealAndWriteRow(c.db, c.Tenant, 0) }},
	"seal for another tenant": {guarded, func(c call) error { return c.sealAndWriteRow(c.db, "bystander", c.IDs[0]) }},
	"store plaintext":         {guarded, func(c call) error { return c.writeRow(c.db, []byte(c.records()[0].Text)) }},

	"change a row's ID":       {guarded, slip(`UPDATE messages SET id = -id WHERE id = $1`)},
	"change a row's tenant":   {guarded, slip(`UPDATE messages SET namespace = 'bystander/agent' WHERE id = $1`)},
	"append to an envelope":   {guarded, slip(`UPDATE messages SET body_sealed = body_sealed || ' and more' WHERE id = $1`)},
	"copy a row":              {guarded, slip(`INSERT INTO messages SELECT -id, namespace, writer, sent_at, body_sealed FROM messages WHERE id = $1`)},
	"put to a tracked corpus": {invalid, func(c call) error { return c.Index(c.namespace(), tracked).Put(c.ctx, c.records()...) }},

	"put a batch with a bad record": {invalid, func(c call) error {
		return c.Index(c.namespace(), own).Put(c.ctx, append(c.records(), search.Record{Text: "it has no ID"})...)
	}},
	"seal for no tenant": {invalid, func(c call) error {
		_, err := c.body.Seal(c.ctx, engine.Key(c.IDs[0]), []byte(c.records()[0].Text))
		return err
	}},
}

// slip runs a statement on a row that has just been written soundly, and commits if Postgres lets it.
func slip(statement string) func(call) error {
	return func(c call) error {
		return c.afterWritingBoth(func(tx pgx.Tx) error {
			if err := c.exec(tx, statement, c.IDs[0]); err != nil {
				return err
			}
			return pg.Failure(tx.Commit(c.ctx))
		})
	}
}
