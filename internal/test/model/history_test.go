package model

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

// The words have distinct stems and none is a stop word or part of another, so the model needs no
// analysis.
var (
	vocabulary = strings.Fields("otter badger heron walrus lemur bison gecko marmot puffin tapir newt ibex")
	rooms      = []string{"hall", "study", "attic"}
	threads    = []string{"t1", "t2", "t3", ""}
	embedders  = []string{"small", "large"}
	dimensions = map[string]int{"small": 3, "large": 40}
)

// ids is how many record IDs there are.
const ids = 80

// A place names one index.
type place struct{ namespace, corpus string }

// namespaces has two of the first tenant's, one a prefix of the other, and one of the second's.
func (p *play) namespaces() []string {
	return []string{p.tenants[0] + "/a", p.tenants[0] + "/ab", p.tenants[1]}
}

func (p *play) places() (all []place) {
	for _, namespace := range p.namespaces() {
		for _, corpus := range corpora {
			all = append(all, place{namespace, corpus})
		}
	}
	return all
}

// A play is one history on one subject. The same seed makes the same choices on every subject.
type play struct {
	*subject
	*rand.Rand
	ctx    context.Context
	models map[place]model
	// tenants are those that are live. One that is erased gives its place to a new one.
	tenants, erased []string
	// answers holds every search's hits and scores, which must be equal on all subjects to the bit.
	answers []string

	replica int
	place
}

var steps = []struct {
	name   string
	weight int
	run    func(*play) error
}{
	{"put", 24, (*play).put},
	{"delete", 10, (*play).delete},
	{"mistake", 2, (*play).mistake},
	{"purge", 1, (*play).purge},
	{"drop", 1, (*play).drop},
	{"search", 40, (*play).search},
	{"get", 5, (*play).get},
	{"export", 2, (*play).export},
	{"flush", 8, func(p *play) error { return p.persist(func() error { return p.index().Flush(p.ctx) }) }},
	{"compact", 2, func(p *play) error { return p.persist(func() error { return p.index().Compact(p.ctx) }) }},
	{"reindex", 1, func(p *play) error { return p.persist(func() error { return p.index().Reindex(p.ctx) }) }},
	{"evict", 3, func(p *play) error { enginetest.Parts(p.engine()).Indexes.EvictAll(); return nil }},
	{"vacuum", 1, func(p *play) error { return p.engine().Vacuum(p.ctx) }},
	{"verify", 1, (*play).verify},
	{"restart", 2, (*play).restart},
	{"rotate", 2, (*play).rotate},
	{"rewrap", 1, (*play).rewrap},
	{"reencrypt", 1, (*play).reencrypt},
	{"rotate a tenant", 2, (*play).rotateTenant},
	{"erase a tenant", 1, (*play).erase},
	{"outage", 2, (*play).outage},
	{"dropped connections", 2, (*play).dropConnections},
}

func (p *play) step() (name string, err error) {
	p.replica = p.IntN(2) % len(p.replicas)
	p.place = place{pick(p, p.namespaces()), corpora[p.IntN(len(corpora))]}
	total := 0
	for _, s := range steps {
		total += s.weight
	}
	for i, n := 0, p.IntN(total); ; i++ {
		n -= steps[i].weight
		if n < 0 {
			return steps[i].name, steps[i].run(p)
		}
	}
}

func pick[T any](p *play, from []T) T { return from[min(p.IntN(len(from)), p.IntN(len(from)))] }

func (p *play) engine() *engine.Engine { return p.replicas[p.replica] }
func (p *play) index() *engine.Index   { return p.engine().Index(p.namespace, p.corpus) }
func (p *play) model() model           { return p.models[p.place] }
func (p *play) oneIn(n int) bool       { return p.IntN(n) == 0 }
func (p *play) id() string             { return fmt.Sprint("r", p.IntN(ids)) }
func (p *play) time() time.Time        { return time.Date(2026, 1, 1+p.IntN(20), 0, 0, 0, 0, time.UTC) }

func (p *play) words(most int) []string {
	words := make([]string, p.IntN(most+1))
	for i := range words {
		words[i] = pick(p, vocabulary)
	}
	return words
}

func (p *play) vector() (vector []float32, embedder string) {
	embedder = pick(p, embedders)
	for range dimensions[embedder] {
		vector = append(vector, float32(p.NormFloat64()))
	}
	return vector, embedder
}

func (p *play) record() search.Record {
	rec := search.Record{ID: p.id(), Text: strings.Join(p.words(9), " "), Time: p.time(), Tags: search.Tags{"room": {pick(p, rooms)}}}
	thread := pick(p, threads)
	if thread != "" {
		rec.Tags["thread"] = []string{thread}
	}
	if !p.oneIn(3) {
		rec.Vector, rec.Model = p.vector()
	}
	return rec
}

func (p *play) put() error {
	records := make([]search.Record, 1+p.IntN(12))
	for i := range records {
		records[i] = p.record()
		p.model().records[records[i].ID] = records[i]
	}
	return p.persist(func() error { return p.subject.put(p.ctx, p.engine(), p.place, records) })
}

func (p *play) delete() error {
	chosen := []string{p.id(), p.id(), p.id()}
	for _, id := range chosen {
		delete(p.model().records, id)
	}
	if p.tracked {
		return p.exec(p.ctx, `UPDATE `+p.corpus+` SET gone = true WHERE agent = $1 AND id = ANY ($2)`, p.namespace, chosen)
	}
	return p.persist(func() error { return p.index().Delete(p.ctx, chosen...) })
}

func (p *play) purge() error {
	before := p.time()
	maps.DeleteFunc(p.model().records, func(_ string, rec search.Record) bool { return rec.Time.Before(before) })
	if p.tracked {
		return p.exec(p.ctx, `DELETE FROM `+p.corpus+` WHERE agent = $1 AND at < $2`, p.namespace, before)
	}
	return p.persist(func() error { return failure(p.index().Purge(p.ctx, before)) })
}

func (p *play) drop() error {
	for _, p.namespace = range p.namespaces() {
		clear(p.model().records)
		if !p.tracked {
			enginetest.Check(p.t, p.persist(func() error { return p.index().Drop(p.ctx) }))
		}
	}
	if p.tracked {
		return p.exec(p.ctx, `TRUNCATE `+p.corpus)
	}
	return nil
}

func (p *play) get() error {
	id := p.id()
	return p.persist(func() error {
		got, err := p.index().Get(p.ctx, id)
		if want, live := p.model().records[id]; live && same(got, want) || !live && errors.Is(err, engine.ErrNotFound) {
			return nil
		}
		return errors.Join(err, fmt.Errorf("record %s is %+v; want %+v", id, got, p.model().records[id]))
	})
}

func (p *play) export() error {
	return p.persist(func() error {
		got := map[string]search.Record{}
		for rec, err := range p.index().All(p.ctx) {
			if err != nil {
				return err
			}
			got[rec.ID] = rec
		}
		if !maps.EqualFunc(got, p.model().records, same) {
			return fmt.Errorf("exported %+v; want %+v", got, p.model().records)
		}
		return nil
	})
}

func (p *play) verify() error {
	return p.persist(func() error {
		if report, err := p.engine().Verify(p.ctx, engine.VerifyOptions{}); err != nil {
			return fmt.Errorf("%w: %+v", err, report)
		}
		return nil
	})
}

func (p *play) restart() error {
	enginetest.Check(p.t, p.engine().Close())
	err := p.persist(func() error {
		eng, err := engine.Open(p.ctx, p.configs[p.replica])
		if err == nil {
			p.replicas[p.replica] = eng
		}
		return err
	})
	if err != nil {
		return err
	}
	return p.checkErased(p.erased...)
}

func (p *play) rotate() error {
	return p.persist(func() error { return p.engine().Keys().Rotate(p.ctx) })
}

func (p *play) rewrap() error {
	to := p.configs[0].Custody[p.IntN(2)]
	return p.persist(func() error { return failure(p.engine().Keys().Rewrap(p.ctx, to, engine.RewrapOptions{})) })
}

func (p *play) reencrypt() error {
	return p.persist(func() error { return failure(p.engine().Keys().Reencrypt(p.ctx, engine.ReencryptOptions{})) })
}

// outage lasts until a call needs the custodian, and for a moment at most: the engine retries.
func (p *play) outage() error {
	p.disturbed = true
	p.custodianDown.Store(true)
	time.AfterFunc(time.Duration(p.IntN(200))*time.Millisecond, func() { p.custodianDown.Store(false) })
	return nil
}

func (p *play) dropConnections() error {
	if p.database == "" {
		return nil
	}
	p.disturbed = true
	return p.exec(p.ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()`)
}

func failure[T any](_ T, err error) error { return err }
