package replica

import (
	"context"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/expect"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestMain(m *testing.M) {
	if url := os.Getenv(workerURL); url != "" {
		os.Exit(serve(url, os.Getenv(workerSecret)))
	}
	os.Exit(pgtest.Main(m))
}

// An agent has a tracked corpus, and one of the engine's own records.
const agent, tracked, own = "agent", "messages", "memory"

const messagesDDL = `CREATE TABLE messages (
	id bigint PRIMARY KEY, agent text NOT NULL DEFAULT 'agent', body_sealed bytea, embedding_sealed bytea,
	audience text NOT NULL DEFAULT 'all', sent_at timestamptz NOT NULL DEFAULT now())`

func config(url, secret string) (engine.Config, error) {
	kek, err := env.Parse(secret)
	return engine.Config{
		Instance: "acme", Custody: []custody.KeyWrapper{kek}, PostgresURL: url,
		Schema: schema.Schema{Tables: map[string]schema.Table{"messages": {
			Key: []string{"id"},
			Seal: map[string]schema.Sealed{
				"body":      {Purpose: "messages.body", Into: "body_sealed"},
				"embedding": {Purpose: "messages.embedding", Into: "embedding_sealed"},
			},
			Index: &schema.Index{
				Corpus: tracked, Namespace: "agent", Text: []string{"body"}, Vector: "embedding", Time: "sent_at", Tags: []string{"audience"},
			},
		}}},
	}, err
}

// A service is a database with an instance, as its host sees it.
type service struct {
	*testing.T
	url, secret string
	db          *pgxpool.Pool
}

func newService(t *testing.T) *service { return newServiceAt(t, pgtest.Database(t)) }

func newServiceAt(t *testing.T, url string) *service {
	t.Helper()
	s := &service{T: t, url: url, secret: env.Generate(), db: pgtest.Pool(t, url)}
	s.exec(messagesDDL)
	s.check(enginetest.Must(engine.Create(t.Context(), s.config()))(t).Close())
	return s
}

func (s *service) config() engine.Config { return enginetest.Must(config(s.url, s.secret))(s) }

func (s *service) check(err error) {
	s.Helper()
	enginetest.Check(s, err)
}

func (s *service) exec(sql string, args ...any) {
	s.Helper()
	enginetest.Must(s.db.Exec(s.Context(), sql, args...))(s)
}

func (s *service) count(sql string) (n int) {
	s.Helper()
	s.check(s.db.QueryRow(s.Context(), sql).Scan(&n))
	return n
}

func (s *service) begin() pgx.Tx {
	s.Helper()
	tx := enginetest.Must(s.db.Begin(s.Context()))(s)
	s.Cleanup(func() { _ = tx.Rollback(context.Background()) })
	return tx
}

func (s *service) eventually(what string, done func() bool) {
	s.Helper()
	expect.Eventually(s, what, done)
}

// A replica is one engine of the service.
type replica struct {
	*service
	*engine.Engine
}

func (s *service) replica(adjust ...func(*engine.Config)) *replica {
	s.Helper()
	cfg := s.config()
	for _, change := range adjust {
		change(&cfg)
	}
	return &replica{s, enginetest.Open(s, cfg)}
}

type executor interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
}

func writeMessage(ctx context.Context, eng *engine.Engine, db executor, rec search.Record) error {
	body, err := eng.Field("messages.body")
	if err != nil {
		return err
	}
	sealed, err := body.Seal(ctx, engine.Key(rec.ID), []byte(rec.Text))
	if err != nil {
		return err
	}
	_, err = db.Exec(ctx, `INSERT INTO messages (id, body_sealed, sent_at) VALUES ($1::text::bigint, $2, $3)
		ON CONFLICT (id) DO UPDATE SET body_sealed = excluded.body_sealed, sent_at = excluded.sent_at`, rec.ID, sealed, rec.Time)
	return err
}

// writeIn writes a record to both corpora.
func (r *replica) writeIn(tx pgx.Tx, id int, text string) {
	r.Helper()
	rec := search.Record{ID: strconv.Itoa(id), Text: text, Time: time.Unix(int64(id), 0)}
	r.check(writeMessage(r.Context(), r.Engine, tx, rec))
	r.check(r.Index(agent, own).PutTx(r.Context(), tx, rec))
}

func (r *replica) deleteIn(tx pgx.Tx, id int) {
	r.Helper()
	enginetest.Must(tx.Exec(r.Context(), `DELETE FROM messages WHERE id = $1`, id))(r)
	r.check(r.Index(agent, own).DeleteTx(r.Context(), tx, strconv.Itoa(id)))
}

func (r *replica) commit(work func(pgx.Tx)) {
	r.Helper()
	tx := r.begin()
	work(tx)
	r.check(tx.Commit(r.Context()))
}

func (r *replica) write(id int, text string) { r.commit(func(tx pgx.Tx) { r.writeIn(tx, id, text) }) }

func (r *replica) delete(id int) { r.commit(func(tx pgx.Tx) { r.deleteIn(tx, id) }) }

// onBoth calls a method, such as (*engine.Index).Flush, on both corpora.
func (r *replica) onBoth(method func(*engine.Index, context.Context) error) {
	r.Helper()
	r.check(method(r.Index(agent, tracked), r.Context()))
	r.check(method(r.Index(agent, own), r.Context()))
}

func (r *replica) flush() { r.onBoth((*engine.Index).Flush) }

// wantIn checks what a corpus finds. Rank comes first, since Search would mend a stale hit.
func (r *replica) wantIn(corpus, text string, want ...int) {
	r.Helper()
	ix, q := r.Index(agent, corpus), search.Query{Text: text, Limit: 1000}
	var ranked []string
	for _, hit := range enginetest.Must(ix.Rank(r.Context(), q))(r).Hits {
		ranked = append(ranked, hit.ID)
	}
	for _, ids := range [][]string{ranked, enginetest.IDs(r, ix, q)} {
		var got []int
		for _, id := range ids {
			got = append(got, enginetest.Must(strconv.Atoi(id))(r))
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			r.Fatalf("%s has %v for %q; want %v", corpus, got, text, want)
		}
	}
}

func (r *replica) want(text string, want ...int) {
	r.Helper()
	r.wantIn(tracked, text, want...)
	r.wantIn(own, text, want...)
}

func (r *replica) wantVerified() {
	r.Helper()
	if report, err := r.Verify(r.Context(), engine.VerifyOptions{}); err != nil {
		r.Fatalf("%v: %+v", err, report)
	}
}
