package custody

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/expect"
	"github.com/sealdex/sealdex/internal/test/kmstest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestMain(m *testing.M) {
	if order := os.Getenv(victimVariable); order != "" {
		rewrapUntilKilled(order)
	}
	os.Exit(kmstest.Main(func() int { return pgtest.Main(m) }))
}

var custodians = []struct {
	name   string
	newKey func(testing.TB) kmstest.Key
}{{"env", kmstest.Env}, {"aws", kmstest.AWS}, {"google", kmstest.Google}, {"vault", kmstest.Vault}}

var (
	messages = store.Index{Namespace: "agent", Corpus: "messages"}
	declared = schema.Schema{Purposes: map[string]schema.Purpose{"notes.body": {Class: "notes"}, "notes.digest": {Blind: true}}}
	check    = enginetest.Check
)

func must[T any](value T, err error) func(testing.TB) T { return enginetest.Must(value, err) }

func errOf[T any](_ T, err error) error { return err }

// under returns the configuration of a process that may use those keys.
func under(t testing.TB, cfg engine.Config, keys ...kmstest.Key) engine.Config {
	cfg.Schema, cfg.Custody = declared, []custody.KeyWrapper{}
	cfg.Indexes.FlushAfter = time.Hour // so that only a test changes the segments
	for _, key := range keys {
		cfg.Custody = append(cfg.Custody, key.Open(t))
	}
	return cfg
}

func index(eng *engine.Engine) *engine.Index { return eng.Index(messages.Namespace, messages.Corpus) }

// content is what a test has written, and must be able to read.
type content struct {
	ids   []string
	notes []engine.Ciphertext
	token []byte
}

// add writes n records and seals a note.
func (c *content) add(t testing.TB, eng *engine.Engine, n int) {
	t.Helper()
	records := make([]search.Record, n)
	for i := range records {
		id := fmt.Sprintf("m%05d", len(c.ids))
		c.ids, records[i] = append(c.ids, id), search.Record{ID: id, Text: "the invoice numbered " + id}
	}
	check(t, index(eng).Put(t.Context(), records...))
	c.notes = append(c.notes, must(must(eng.Field("notes.body"))(t).Seal(t.Context(), engine.Key(len(c.notes)), []byte("a note")))(t))
	if c.token == nil {
		c.token = must(eng.Blind(t.Context(), "notes.digest", []byte("a note")))(t)
	}
}

// fill makes an instance that has segments, unflushed records and retired keys, and closes it.
func fill(t testing.TB, cfg engine.Config) *content {
	t.Helper()
	c, eng := &content{}, enginetest.Create(t, cfg)
	c.add(t, eng, 10)
	check(t, index(eng).Flush(t.Context()))
	check(t, eng.Keys().Rotate(t.Context(), "content"))
	c.add(t, eng, 3)
	check(t, eng.Close())
	return c
}

// readable reads, searches and verifies everything.
func (c *content) readable(t testing.TB, eng *engine.Engine) {
	t.Helper()
	ctx := t.Context()
	results := must(index(eng).Search(ctx, search.Query{Text: "invoices", Limit: len(c.ids) + 1}))(t)
	var found []string
	for _, hit := range results.Hits {
		if hit.Text == "the invoice numbered "+hit.ID {
			found = append(found, hit.ID)
		}
	}
	if slices.Sort(found); !slices.Equal(found, c.ids) {
		t.Fatalf("found %d of %d records", len(found), len(c.ids))
	}
	for i, note := range c.notes {
		if plain := must(must(eng.Field("notes.body"))(t).Open(ctx, engine.Key(i), note))(t); string(plain) != "a note" {
			t.Fatalf("note %d opened to %q", i, plain)
		}
	}
	if !bytes.Equal(c.token, must(eng.Blind(ctx, "notes.digest", []byte("a note")))(t)) {
		t.Fatal("the blind token has changed")
	}
	must(eng.Verify(ctx, engine.VerifyOptions{}))(t)
}

func keyState(t testing.TB, eng *engine.Engine) store.KeyState {
	return must(enginetest.Parts(eng).Store.KeyState(t.Context()))(t)
}

// wrapsKept counts those of a state's wraps that are in a dump of the database, or in any file of
// the embedded store, in any encoding that either uses.
func wrapsKept(t testing.TB, cfg engine.Config, state store.KeyState) (kept int) {
	var everything []byte
	if cfg.Dir == "" {
		everything = pgtest.Dump(t, cfg.PostgresURL)
	} else {
		check(t, filepath.WalkDir(cfg.Dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				everything = append(everything, must(os.ReadFile(path))(t)...)
			}
			return err
		}))
	}
	for _, row := range append(state.Keys, store.Key{Wrapped: state.Descriptor.Check}) {
		for _, form := range [][]byte{row.Wrapped, hex.AppendEncode(nil, row.Wrapped), base64.RawStdEncoding.AppendEncode(nil, row.Wrapped)} {
			if bytes.Contains(everything, form) {
				kept++
				break
			}
		}
	}
	return kept
}

var eventually = expect.Eventually
