package soak

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// pace is a writer's pause between requests, which keeps a whole soak well under one processor.
	pace = 50 * time.Millisecond
	// recordsEach is how many IDs a writer uses in each index. It is fixed, so that nothing should grow.
	recordsEach = 12
)

// A writer is a client of the service. Writers share indexes, and never a record.
type writer struct {
	soak     *soak
	number   int
	random   *rand.Rand
	version  int64 // the last that it wrote
	model    map[recordName]*history
	queued   *queued
	answered atomic.Int64
}

type recordName struct {
	corpus string
	id     int64
}

// queued is an envelope that has been sealed, and will be stored some time later.
type queued struct {
	req    Request
	tenant *tenant
	upsets int64 // when it was sealed
}

func newWriter(s *soak, number int, seed uint64) *writer {
	return &writer{soak: s, number: number, random: rand.New(rand.NewPCG(seed, uint64(number))), model: map[recordName]*history{}}
}

func (w *writer) run() error {
	for w.soak.ctx.Err() == nil {
		time.Sleep(pace)
		if err := w.step(); err != nil {
			return fmt.Errorf("writer %d: %w", w.number, err)
		}
	}
	return nil
}

var readNames, mistakeNames = slices.Sorted(maps.Keys(reads)), slices.Sorted(maps.Keys(mistakes))

func (w *writer) step() error {
	w.soak.gate.RLock()
	defer w.soak.gate.RUnlock()
	t := pick(w.random, slices.Concat(w.soak.tenants.list()))
	r := pick(w.random, w.soak.replicas[:])
	w.version++
	req := Request{Tenant: t.name, Corpus: pick(w.random, corpora), Writer: w.number, Version: w.version}
	ids := w.ids(t)
	w.random.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	req.IDs = ids[:1]

	switch n := w.random.IntN(100); {
	case n < 12:
		req.Action, req.Corpus, req.IDs = "put", own, ids[:1+w.random.IntN(3)]
		return w.write(r, t, req, own)
	case n < 26:
		req.Action = "upsert"
		return w.write(r, t, req, tracked)
	case n < 36:
		req.Action = "write both"
		return w.write(r, t, req, tracked, own)
	case n < 44:
		req.Action, req.Version = "delete", absent
		return w.write(r, t, req, req.Corpus)
	case n < 48:
		return w.useQueue(r, t, req)
	case n < 58:
		req.Action = pick(w.random, mistakeNames)
		return w.write(r, t, req)
	case n < 63:
		req.Action = pick(w.random, []string{"roll back", "give up"})
		return w.write(r, t, req)
	}
	_, err := w.read(r, t, req.Corpus, pick(w.random, readNames))
	return err
}

// ids are unique in the host's table, which all tenants and writers share.
func (w *writer) ids(t *tenant) (ids []int64) {
	for n := range int64(recordsEach) {
		ids = append(ids, t.number*10_000+int64(w.number)*100+n)
	}
	return ids
}

func (w *writer) history(corpus string, id int64) *history {
	name := recordName{corpus, id}
	if w.model[name] == nil {
		w.model[name] = new(newHistory())
	}
	return w.model[name]
}

// write sends a request that changes its records in the corpora given, and in no others.
func (w *writer) write(r *replica, t *tenant, req Request, changes ...string) error {
	return w.writeAsOf(w.soak.upsets.Load(), r, t, req, changes...)
}

func (w *writer) writeAsOf(upsets int64, r *replica, t *tenant, req Request, changes ...string) error {
	began := time.Now()
	rep, err := w.send(upsets, r, t, req)
	if rep.Outcome != done && rep.Outcome != killed && rep.Outcome != unavailable {
		return err
	}
	for _, corpus := range changes {
		for _, id := range req.IDs {
			h := w.history(corpus, id)
			*h = append(*h, fact{req.Version, began, time.Now(), rep.Outcome == done})
		}
	}
	return err
}

// useQueue stores the envelope that is waiting, or else seals one. A failover may come between the
// two. The guard must then refuse the envelope, unless it still opens.
func (w *writer) useQueue(r *replica, t *tenant, req Request) error {
	if q := w.queued; q != nil {
		w.queued = nil
		return w.writeAsOf(q.upsets, r, q.tenant, q.req, tracked)
	}
	upsets := w.soak.upsets.Load()
	req.Action = "seal"
	rep, err := w.send(upsets, r, t, req)
	if rep.Outcome == done {
		req.Action, req.Envelope = "store", rep.Envelope
		w.queued = &queued{req, t, upsets}
	}
	return err
}

// read checks all of the writer's records in one index, and reports whether it got an answer.
func (w *writer) read(r *replica, t *tenant, corpus, how string) (answered bool, err error) {
	req := Request{Action: how, Tenant: t.name, Corpus: corpus, Writer: w.number, IDs: w.ids(t)}
	began := time.Now()
	rep, err := w.send(w.soak.upsets.Load(), r, t, req)
	// Until a replica obeys an erasure it may find all of the records, or none.
	if err != nil || rep.Outcome != done || t.leaving.Load() {
		return false, err
	}
	for _, id := range req.IDs {
		if err := w.history(corpus, id).observe(fact{rep.Versions[id], began, time.Now(), true}); err != nil {
			return false, fmt.Errorf("%s on %s, of the record %d in %s of %s: %w", how, r.name, id, corpus, t.name, err)
		}
	}
	return true, nil
}

// send fails if nothing explains the outcome. upsets is the count from before the request was prepared.
func (w *writer) send(upsets int64, r *replica, t *tenant, req Request) (Reply, error) {
	s := w.soak
	erasedAt := t.erasedAt.Load()
	mustObey := erasedAt != nil && time.Since(*erasedAt) > s.settings.Lease && usesKeys(req.Action)
	rep := r.ask(s.ctx, req)
	upset := upsets%2 == 1 || upsets != s.upsets.Load()

	want := done
	if m, ok := mistakes[req.Action]; ok {
		want = m.refusal
	}
	switch {
	case rep.Outcome == want && !mustObey:
		w.answered.Add(1)
		s.tally.add(req.Action)
	case rep.Outcome == killed:
		s.tally.add("requests cut short by a kill")
	case rep.Outcome == unavailable && !upset:
		s.tally.add(unexplained)
		s.Log(unexpected(req, rep))
	case upset && (rep.Outcome == unavailable || rep.Outcome == keyMissing):
		s.tally.add(string(rep.Outcome) + " in a failover")
	case t.leaving.Load() && (rep.Outcome == erased || rep.Outcome == keyMissing):
		s.tally.add("refused after an erasure")
	// The guard has no reason to keep an erased tenant's row where it is, since nothing can open it.
	case t.leaving.Load() && req.Action == "change a row's tenant" && rep.Outcome == done:
	case mustObey && rep.Outcome == want:
		return rep, fmt.Errorf("%s has not obeyed an erasure after %v: %w", r.name, time.Since(*erasedAt), unexpected(req, rep))
	default:
		return rep, fmt.Errorf("%s: %w", r.name, unexpected(req, rep))
	}
	return rep, nil
}

// usesKeys reports whether an action cannot succeed without the keys of its tenant.
func usesKeys(action string) bool {
	return reads[action] != nil || slices.Contains([]string{"put", "upsert", "write both", "seal", "store"}, action)
}

// forget drops all that the writer knows of a tenant that has left.
func (w *writer) forget(t *tenant) {
	ids := w.ids(t)
	maps.DeleteFunc(w.model, func(name recordName, _ *history) bool { return slices.Contains(ids, name.id) })
}
