package crash

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/expect"
)

var (
	ctx  = context.Background()
	soak = os.Getenv("SEALDEX_SOAK") != ""
)

func share(quick, full int) int {
	if soak {
		return full
	}
	return quick
}

var ok = expect.NoError

func kek(n int) custody.KeyWrapper {
	k, err := env.New(bytes.Repeat([]byte{byte(n + 1)}, env.Size))
	if err != nil {
		panic(err)
	}
	return k
}

// config makes flushes and rotations happen by themselves too.
func config(dir string) engine.Config {
	return engine.Config{
		Instance: "crash", Dir: dir, Custody: []custody.KeyWrapper{kek(0), kek(1)},
		Indexes: engine.IndexOptions{FlushRecords: 48},
		Keys:    engine.KeyOptions{MaxSeals: 200},
		Logger:  slog.New(slog.DiscardHandler),
	}
}

// A host is an engine that can be restarted.
type host struct {
	*engine.Engine
	dir string
}

func create(t *testing.T, dir string) *host {
	t.Helper()
	e, err := engine.Create(ctx, config(dir))
	ok(t, err)
	h := &host{e, dir}
	t.Cleanup(func() { _ = h.Close() })
	return h
}

func (h *host) chats() *engine.Index { return h.Index("agent", "chats") }

func (h *host) restart() error {
	if err := h.Close(); err != nil {
		return err
	}
	e, err := engine.Open(ctx, config(h.dir))
	if err == nil {
		h.Engine = e
	}
	return err
}

// state is what an instance must remember.
type state struct {
	texts map[string]string
	kek   int
	reads int // audited
}

type step struct {
	name  string
	run   func(*host) error
	after state
}

// A history's first step does nothing, and stands for the new instance.
type history []step

var (
	words  = []string{"amber", "birch", "cobalt", "dune", "ember"}
	rounds = strings.Fields("put put put put put put delete delete read flush flush compact rotate rewrap reencrypt vacuum restart")
)

func newHistory(seed uint64, length int) history {
	random := rand.New(rand.NewPCG(seed, 0))
	steps := history{{name: "create", after: state{texts: map[string]string{}}}}
	for len(steps) <= length {
		for _, i := range random.Perm(len(rounds)) {
			steps = append(steps, newStep(rounds[i], len(steps), steps[len(steps)-1].after, random))
		}
	}
	return steps[:length+1]
}

func newStep(name string, number int, was state, random *rand.Rand) step {
	s := step{name: name, after: was}
	s.after.texts = maps.Clone(was.texts)
	var ids []string
	for _, n := range random.Perm(120)[:1+random.IntN(24)] {
		ids = append(ids, fmt.Sprint("id-", n))
	}
	switch name {
	case "put":
		var records []search.Record
		for _, id := range ids {
			s.after.texts[id] = fmt.Sprint(words[random.IntN(len(words))], " in step ", number, strings.Repeat(" and more", random.IntN(30)))
			records = append(records, search.Record{ID: id, Text: s.after.texts[id]})
		}
		if soak && random.IntN(60) == 0 {
			records[0].Data = make([]byte, 4<<20) // too large for the log
		}
		s.run = func(h *host) error { return h.chats().Put(ctx, records...) }
	case "delete":
		maps.DeleteFunc(s.after.texts, func(id, _ string) bool { return slices.Contains(ids, id) })
		s.run = func(h *host) error { return h.chats().Delete(ctx, ids...) }
	case "read":
		s.after.reads++
		s.run = func(h *host) error {
			reader := engine.Reader{Actor: "someone", Grants: []engine.Grant{{AllNamespaces: true}}}
			_, err := h.As(reader).Index("agent", "chats").Search(ctx, search.Query{Text: words[0], Limit: 1})
			return err
		}
	case "rewrap":
		s.after.kek = 1 - was.kek
		s.run = func(h *host) error {
			_, err := h.Keys().Rewrap(ctx, kek(s.after.kek), engine.RewrapOptions{})
			return err
		}
	default:
		s.run = upkeep[name]
	}
	return s
}

// upkeep is the steps that change no answer.
var upkeep = map[string]func(*host) error{
	"flush":     func(h *host) error { return h.chats().Flush(ctx) },
	"compact":   func(h *host) error { return h.chats().Compact(ctx) },
	"rotate":    func(h *host) error { return h.Keys().Rotate(ctx) },
	"vacuum":    func(h *host) error { return h.Vacuum(ctx) },
	"restart":   (*host).restart,
	"reencrypt": func(h *host) error { _, err := h.Keys().Reencrypt(ctx, engine.ReencryptOptions{}); return err },
}

func (s state) equal(other state) bool {
	return s.kek == other.kek && s.reads == other.reads && maps.Equal(s.texts, other.texts)
}

func (s state) matching(word string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.texts)), func(id string) bool { return !strings.HasPrefix(s.texts[id], word) })
}

func texts(ix *engine.Index) (map[string]string, error) {
	all := map[string]string{}
	for record, err := range ix.All(ctx) {
		if err != nil {
			return nil, err
		}
		all[record.ID] = record.Text
	}
	return all, nil
}

func (h *host) state() (s state, err error) {
	if s.texts, err = texts(h.chats()); err != nil {
		return s, err
	}
	for _, err := range h.Events(ctx, engine.ReadTrail, time.Time{}) {
		if s.reads++; err != nil {
			return s, err
		}
	}
	keys, err := h.Keys().Check(ctx)
	if second, _ := kek(1).ID(ctx); keys.KEK == second {
		s.kek = 1
	}
	return s, err
}

// searchAgrees takes a search that names corrupt records for an error of that kind.
func (h *host) searchAgrees(s state) error {
	for _, word := range words {
		results, err := h.chats().Search(ctx, search.Query{Text: word, Limit: 1000})
		if err != nil {
			return err
		}
		var ids []string
		for _, hit := range results.Hits {
			if ids = append(ids, hit.ID); hit.Text != s.texts[hit.ID] {
				return fmt.Errorf("the hit %s reads %q, want %q", hit.ID, hit.Text, s.texts[hit.ID])
			}
		}
		got, want := slices.Sorted(slices.Values(ids)), s.matching(word)
		named := func(id string) bool { return slices.Contains(results.Corrupt, id) }
		if !slices.Equal(got, slices.DeleteFunc(want, named)) {
			return fmt.Errorf("%q finds %q, want %q", word, got, s.matching(word))
		}
		if len(results.Corrupt) > 0 {
			return engine.ErrCorrupt
		}
	}
	return nil
}

var errLost = errors.New("the instance holds neither the last step that was acknowledged nor the one after")

// check returns the step that an instance is at: the one acknowledged, or the whole of the next.
func (steps history) check(h *host, acknowledged int) (int, error) {
	// First, since a search would mend a damaged index.
	if report, err := h.Verify(ctx, engine.VerifyOptions{}); err != nil {
		return 0, fmt.Errorf("%w: %+v", err, report)
	}
	got, err := h.state()
	if err != nil {
		return 0, err
	}
	for at := acknowledged; at < min(acknowledged+2, len(steps)); at++ {
		if got.equal(steps[at].after) {
			return at, h.searchAgrees(got)
		}
	}
	return 0, errLost
}

// recovers is check for a directory, which must then take a write.
func (steps history) recovers(dir string, acknowledged int) (int, error) {
	e, err := engine.Open(ctx, config(dir))
	if err != nil {
		return 0, err
	}
	at, err := steps.check(&host{e, dir}, acknowledged)
	return at, errors.Join(err, e.Index("agent", "probes").Put(ctx, search.Record{ID: "probe", Text: "probe"}), e.Close())
}

func (steps history) describe(acknowledged int) string {
	return fmt.Sprintf("after step %d, in %s", acknowledged, steps.next(acknowledged))
}

func (steps history) next(acknowledged int) string {
	if acknowledged+1 == len(steps) {
		return "close"
	}
	return steps[acknowledged+1].name
}
