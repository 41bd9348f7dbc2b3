package model

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

// corpora are the same in all but that chat is threaded.
var corpora = []string{"notes", "chat"}

// A subject is an instance under test, with one engine for each replica.
type subject struct {
	t        *testing.T
	configs  []engine.Config
	replicas []*engine.Engine
	database string // past any pooler; empty for an embedded store
	tracked  bool
	tenanted bool

	custodianDown atomic.Bool
	// disturbed says that a fault has been injected, so that a call may be unavailable for a while.
	disturbed bool
}

// restless settings keep every kind of background work going all the time.
var restless = engine.IndexOptions{
	FlushRecords: 4, MemoryBytes: 1,
	SweepEvery: 20 * time.Millisecond, FlushAfter: time.Millisecond, EraseAfter: time.Millisecond, EvictAfter: 30 * time.Millisecond,
}

var settings = map[string]func(*subject){
	"embedded": func(s *subject) { s.configs = []engine.Config{{Dir: s.t.TempDir()}} },
	"embedded, restless": func(s *subject) {
		s.tenanted = true
		s.configs = []engine.Config{{Dir: s.t.TempDir(), Indexes: restless, Keys: engine.KeyOptions{MaxSeals: 60}}}
	},
	"postgres, two replicas": func(s *subject) {
		s.database = pgtest.Database(s.t)
		s.configs = []engine.Config{
			{PostgresURL: s.database, CacheDir: s.t.TempDir()},
			{PostgresURL: s.database, Indexes: engine.IndexOptions{FlushRecords: 8}},
		}
	},
	"postgres, tenants": func(s *subject) {
		s.database, s.tenanted = pgtest.Database(s.t), true
		s.configs = []engine.Config{{PostgresURL: s.database, CacheDir: s.t.TempDir()}, {PostgresURL: s.database}}
	},
	"tracked table, pooled and restless": func(s *subject) {
		s.database, s.tracked, s.tenanted = pgtest.Database(s.t), true, true
		declared := schema.Schema{Tables: map[string]schema.Table{}}
		for _, corpus := range corpora {
			pgtest.Exec(s.t, s.database, `CREATE TABLE `+corpus+` (
				agent text, id text, sealed bytea, embedding bytea, embedder text,
				at timestamptz, room text, thread text, gone boolean, PRIMARY KEY (agent, id))`)
			declared.Tables[corpus] = schema.Table{
				Key: []string{"agent", "id"},
				Seal: map[string]schema.Sealed{
					"body":   {Purpose: corpus + ".body", Into: "sealed"},
					"vector": {Purpose: corpus + ".vector", Into: "embedding"},
				},
				Index: &schema.Index{
					Corpus: corpus, ID: []string{"id"}, Namespace: "agent", Text: []string{"body"}, Vector: "vector", Model: "embedder",
					Time: "at", Tags: []string{"room", "thread"}, Where: "NOT gone",
				},
			}
		}
		pooled := pgtest.Bouncer(s.t, s.database)
		s.configs = []engine.Config{
			{PostgresURL: pooled, Schema: declared, Indexes: restless, CacheDir: s.t.TempDir(), CacheBytes: 4 << 10},
			{PostgresURL: pooled, Schema: declared},
		}
	},
}

func (s *subject) start() {
	keks := []custody.KeyWrapper{outage{enginetest.KEK(s.t), &s.custodianDown}, outage{enginetest.KEK(s.t), &s.custodianDown}}
	open := engine.Create
	for i := range s.configs {
		s.configs[i].Instance, s.configs[i].Custody = "model", keks
		s.configs[i].Schema.Corpora = map[string]schema.Corpus{"chat": {Thread: "thread"}}
		if s.tenanted {
			s.configs[i].Schema.Tenants = schema.Tenants{Enabled: true, Separator: "/"}
		}
		s.replicas = append(s.replicas, enginetest.Must(open(s.t.Context(), s.configs[i]))(s.t))
		open = engine.Open
	}
}

func (s *subject) close() {
	for _, eng := range s.replicas {
		enginetest.Check(s.t, eng.Close())
	}
}

// persist repeats a call for as long as a fault explains its being unavailable, ending any outage.
func (s *subject) persist(call func() error) error {
	err := call()
	for tries := 0; s.disturbed && errors.Is(err, engine.ErrUnavailable) && tries < 100; tries++ {
		s.custodianDown.Store(false)
		time.Sleep(10 * time.Millisecond)
		err = call()
	}
	return err
}

// sql runs statements in one transaction, on a connection that no fault has touched.
func (s *subject) sql(ctx context.Context, batch *pgx.Batch) error {
	conn, err := pgx.Connect(ctx, s.database)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.SendBatch(ctx, batch).Close()
}

func (s *subject) exec(ctx context.Context, sql string, args ...any) error {
	var batch pgx.Batch
	batch.Queue(sql, args...)
	return s.sql(ctx, &batch)
}

func (s *subject) put(ctx context.Context, eng *engine.Engine, at place, records []search.Record) error {
	if !s.tracked {
		return eng.Index(at.namespace, at.corpus).Put(ctx, records...)
	}
	bodies := enginetest.Must(eng.Field(at.corpus + ".body"))(s.t).For(tenantOf(at.namespace))
	vectors := enginetest.Must(eng.Field(at.corpus + ".vector"))(s.t).For(tenantOf(at.namespace))
	var batch pgx.Batch
	for _, rec := range records {
		key := engine.Key(at.namespace, rec.ID)
		body, err := bodies.Seal(ctx, key, []byte(rec.Text))
		if err != nil {
			return err
		}
		var vector engine.Ciphertext
		if rec.Vector != nil {
			vector, err = vectors.SealVector(ctx, key, rec.Vector)
			if err != nil {
				return err
			}
		}
		batch.Queue(`INSERT INTO `+at.corpus+` VALUES ($1, $2, $3, $4, nullif($5, ''), $6, $7, nullif($8, ''), false)
			ON CONFLICT (agent, id) DO UPDATE
			SET sealed = $3, embedding = $4, embedder = EXCLUDED.embedder, at = $6, room = $7, thread = EXCLUDED.thread, gone = false`,
			at.namespace, rec.ID, body, vector, rec.Model, rec.Time, rec.Tags.Get("room"), rec.Tags.Get("thread"))
	}
	return s.sql(ctx, &batch)
}

// outage is a custodian that can be down.
type outage struct {
	custody.KeyWrapper
	down *atomic.Bool
}

func (o outage) Wrap(ctx context.Context, key []byte, b custody.Binding) ([]byte, error) {
	if o.down.Load() {
		return nil, custody.ErrUnavailable
	}
	return o.KeyWrapper.Wrap(ctx, key, b)
}

func (o outage) Unwrap(ctx context.Context, wrapped []byte, b custody.Binding) ([]byte, error) {
	if o.down.Load() {
		return nil, custody.ErrUnavailable
	}
	return o.KeyWrapper.Unwrap(ctx, wrapped, b)
}
