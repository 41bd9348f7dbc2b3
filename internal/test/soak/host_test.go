package soak

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/rpc"
	"os"
	"runtime"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/migrate"
)

// A replica is this test program again, with its settings in this variable. The files named host are
// what it runs.
const hostVariable = "SEALDEX_SOAK_HOST"

type settings struct {
	URL              string   // names both servers
	Secrets          []string // of the KEKs
	KeyDir, CacheDir string
	// Lease is how soon a replica obeys an erasure or a rotation. A real one takes 30 seconds, and its
	// other intervals are shortened here too.
	Lease time.Duration
}

const messagesDDL = `CREATE TABLE messages (
	id bigint PRIMARY KEY, namespace text NOT NULL, writer int NOT NULL, sent_at timestamptz NOT NULL, body_sealed bytea)`

func (s settings) config() (engine.Config, error) {
	var keks []custody.KeyWrapper
	for _, secret := range s.Secrets {
		kek, err := env.Parse(secret)
		if err != nil {
			return engine.Config{}, err
		}
		keks = append(keks, kek)
	}
	messages := schema.Table{
		Key:   []string{"id"},
		Seal:  map[string]schema.Sealed{"body": {Purpose: "messages.body", Into: "body_sealed"}},
		Index: &schema.Index{Corpus: tracked, Namespace: "namespace", Text: []string{"body"}, Time: "sent_at", Tags: []string{"writer"}},
	}
	return engine.Config{
		Instance: "soak", Custody: keks, PostgresURL: s.URL, CacheDir: s.CacheDir,
		Schema:  schema.Schema{Tenants: schema.Tenants{Enabled: true, Separator: "/"}, Tables: map[string]schema.Table{"messages": messages}},
		Tenants: engine.TenantOptions{Dir: s.KeyDir},
		Keys:    engine.KeyOptions{Recheck: s.Lease},
		Indexes: engine.IndexOptions{FlushRecords: 10, SweepEvery: s.Lease, FlushAfter: 3 * s.Lease, EraseAfter: 10 * s.Lease},
	}, nil
}

// Host is a service that embeds the engine.
type Host struct {
	*engine.Engine
	keks []custody.KeyWrapper
	db   *pgxpool.Pool
	body *engine.Field
}

// serve answers requests on the standard streams, several at a time, until they close.
func serve(encoded string) error {
	var s settings
	if err := json.Unmarshal([]byte(encoded), &s); err != nil {
		return err
	}
	cfg, err := s.config()
	if err != nil {
		return err
	}
	ctx, h := context.Background(), &Host{keks: cfg.Custody}
	if h.db, err = pgxpool.New(ctx, s.URL+"&target_session_attrs=primary"); err != nil {
		return err
	}
	if h.Engine, err = engine.Open(ctx, cfg); err != nil {
		return err
	}
	if h.body, err = h.Field("messages.body"); err != nil {
		return err
	}
	if err := rpc.Register(h); err != nil {
		return err
	}
	rpc.ServeConn(pipes{os.Stdin, os.Stdout})
	return h.Close()
}

type pipes struct {
	io.Reader
	io.WriteCloser
}

// A call is one request in progress.
type call struct {
	*Host
	Request
	ctx   context.Context
	reply *Reply
}

// Do is the one remote procedure.
func (h *Host) Do(req Request, rep *Reply) error {
	err := actions[req.Action](call{h, req, context.Background(), rep})
	rep.Outcome = outcomeOf(err)
	if err != nil {
		rep.Error = err.Error()
	}
	return nil
}

var actions = func() map[string]func(call) error {
	all := map[string]func(call) error{
		"put": call.put, "upsert": call.upsert, "write both": call.writeBoth, "delete": call.delete,
		"seal": call.seal, "store": call.store, "roll back": call.rollBack, "give up": call.giveUp,

		"rotate keys":   func(c call) error { return c.Keys().Rotate(c.ctx) },
		"rotate tenant": func(c call) error { return c.Engine.Tenant(c.Request.Tenant).Rotate(c.ctx) },
		"flush":         func(c call) error { return c.index().Flush(c.ctx) },
		"compact":       func(c call) error { return c.index().Compact(c.ctx) },
		"reindex":       func(c call) error { return c.index().Reindex(c.ctx) },
		"health":        func(c call) error { return c.Health(c.ctx) },
		"change KEK":    call.changeKEK, "reencrypt": call.reencrypt, "erase": call.erase,
		"verify": call.verify, "prune events": call.pruneEvents, "measure": call.measure,
	}
	maps.Copy(all, reads)
	for name, m := range mistakes {
		all[name] = m.make
	}
	return all
}()

func (c call) index() *engine.Index { return c.Index(c.namespace(), c.Corpus) }

func (c call) changeKEK() error {
	_, err := c.Keys().Rewrap(c.ctx, c.keks[c.Version%int64(len(c.keks))], engine.RewrapOptions{})
	return err
}

func (c call) reencrypt() error {
	_, err := migrate.ReencryptAll(c.ctx, c.Engine, migrate.ReencryptOptions{})
	return err
}

func (c call) erase() error {
	_, err := c.Engine.Tenant(c.Request.Tenant).Erase(c.ctx)
	return err
}

func (c call) verify() error {
	if _, err := c.Keys().Check(c.ctx); err != nil {
		return err
	}
	report, err := c.Verify(c.ctx, engine.VerifyOptions{})
	if errors.Is(err, engine.ErrCorrupt) {
		found, _ := json.Marshal(report) // it is only for the message
		return errors.Join(err, errors.New(string(found)))
	}
	return err
}

// pruneEvents opens each audit event first, since those are sealed too.
func (c call) pruneEvents() error {
	for _, trail := range []engine.Trail{engine.ReadTrail, engine.KeyTrail} {
		for _, err := range c.Events(c.ctx, trail, time.Time{}) {
			if err != nil {
				return err
			}
		}
		if _, err := c.PruneEvents(c.ctx, trail, time.Now()); err != nil {
			return err
		}
	}
	return nil
}

func (c call) measure() error {
	runtime.GC()
	runtime.GC() // the second empties every sync.Pool
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	files, err := os.ReadDir("/dev/fd")
	c.reply.Gauges = map[string]int64{
		"heap bytes": int64(memory.HeapAlloc), "goroutines": int64(runtime.NumGoroutine()),
		"open files": int64(len(files)), "loaded indexes": int64(c.Stats().LoadedIndexes),
	}
	return err
}
