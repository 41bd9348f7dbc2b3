package tenant

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/expect"
	"github.com/sealdex/sealdex/internal/test/kmstest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestMain(m *testing.M) { os.Exit(kmstest.Main(func() int { return pgtest.Main(m) })) }

var check = enginetest.Check

func must[T any](value T, err error) func(testing.TB) T { return enginetest.Must(value, err) }

func errOf[T any](_ T, err error) error { return err }

func wantKind(t testing.TB, err, kind error) {
	t.Helper()
	if base.KindOf(err) != kind { //nolint:errorlint // the one kind that counts, not any that is wrapped
		t.Fatalf("got %v; want %v", err, kind)
	}
}

// lease is how soon the replicas of these tests obey, where a real one takes 30 seconds.
const lease = 50 * time.Millisecond

var eventually = expect.Eventually

func declared() schema.Schema {
	return schema.Schema{Purposes: map[string]schema.Purpose{
		"jobs.payload": {}, "contacts.email": {Blind: true}, "users.login": {Blind: true, AcrossTenants: true},
	}}
}

func withTenants(cfg engine.Config) engine.Config {
	if cfg.Schema.Purposes == nil {
		cfg.Schema = declared()
	}
	cfg.Schema.Tenants = schema.Tenants{Enabled: true, Separator: "/"}
	cfg.Tenants.Open, cfg.Keys.Recheck = kmstest.Mux.Open, lease
	return cfg
}

// onEveryLayout runs a test on each store, with the keys beside the content and apart from it.
func onEveryLayout(t *testing.T, test func(*testing.T, engine.Config)) {
	t.Run("beside", func(t *testing.T) {
		enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) { test(t, withTenants(cfg)) })
	})
	t.Run("apart", func(t *testing.T) { withKeysApart(t, test) })
}

func withKeysApart(t *testing.T, test func(*testing.T, engine.Config)) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) { test(t, apart(t, withTenants(cfg))) })
}

// apart gives an instance an empty key store of the same sort as its store.
func apart(t *testing.T, cfg engine.Config) engine.Config {
	if cfg.Dir != "" {
		cfg.Tenants.Dir = filepath.Join(t.TempDir(), "keys")
	} else {
		cfg.Tenants.PostgresURL = pgtest.Database(t)
	}
	return cfg
}

// backUp copies the content, and returns what restores that copy to a new place.
func backUp(t *testing.T, eng *engine.Engine, cfg engine.Config) (restore func() engine.Config) {
	if cfg.Dir == "" {
		dump := pgtest.Dump(t, cfg.PostgresURL)
		return func() engine.Config {
			cfg.PostgresURL = pgtest.Database(t)
			pgtest.Restore(t, cfg.PostgresURL, dump)
			return cfg
		}
	}
	var backup bytes.Buffer
	check(t, eng.Backup(t.Context(), &backup))
	return func() engine.Config {
		cfg.Dir = t.TempDir()
		check(t, engine.Restore(t.Context(), cfg.Dir, bytes.NewReader(backup.Bytes())))
		return cfg
	}
}

// content is one of everything that a tenant can have sealed.
type content struct {
	tenant string
	queued engine.Ciphertext
	token  []byte
}

func (c content) index(eng *engine.Engine) *engine.Index {
	return eng.Index(c.tenant+"/agent", "notes")
}

func payloads(t testing.TB, eng *engine.Engine, tenant string) *engine.Field {
	return must(eng.Field("jobs.payload"))(t).For(tenant)
}

func write(t testing.TB, eng *engine.Engine, tenant string) content {
	t.Helper()
	ctx, c := t.Context(), content{tenant: tenant}
	check(t, c.index(eng).Put(ctx, search.Record{ID: "flushed", Text: "the secret of " + tenant, Vector: []float32{1, 0}, Model: "m"}))
	check(t, c.index(eng).Flush(ctx))
	check(t, c.index(eng).Put(ctx, search.Record{ID: "logged", Text: "another secret"}))
	c.queued = must(payloads(t, eng, tenant).Seal(ctx, engine.Key(1), []byte("job of "+tenant)))(t)
	c.token = must(eng.Tenant(tenant).Blind(ctx, "contacts.email", []byte("ann@example.com")))(t)
	return c
}

// reads returns the outcome of every way to read the content. A wrong answer is an error too.
func (c content) reads(t testing.TB, eng *engine.Engine) []error {
	ctx, ix := t.Context(), c.index(eng)
	right := func(ok bool, err error) error {
		if err == nil && !ok {
			return errors.New("a wrong answer")
		}
		return err
	}
	rec, getting := ix.Get(ctx, "flushed")
	byWord, searching := ix.Search(ctx, search.Query{Text: "secret", MaxStaleness: time.Hour})
	byVector, ranking := ix.Rank(ctx, search.Query{Vector: []float32{1, 0}, Model: "m", MaxStaleness: time.Hour})
	n, counting := ix.Count(ctx, search.Filter{})
	job, opening := payloads(t, eng, c.tenant).Open(ctx, engine.Key(1), c.queued)
	tokens, blinding := eng.Tenant(c.tenant).Tokens(ctx, "contacts.email", []byte("ann@example.com"))
	return []error{
		right(rec.Text == "the secret of "+c.tenant, getting), right(len(byWord.Hits) == 2, searching), right(len(byVector.Hits) == 1, ranking),
		right(n == 2, counting), right(string(job) == "job of "+c.tenant, opening),
		right(slices.ContainsFunc(tokens, func(token []byte) bool { return bytes.Equal(token, c.token) }), blinding),
	}
}

func (c content) isWhole(t testing.TB, eng *engine.Engine) {
	t.Helper()
	must(c.index(eng).Count(t.Context(), search.Filter{}))(t) // so that the reads from memory are current
	check(t, errors.Join(c.reads(t, eng)...))
}

func (c content) fails(t testing.TB, eng *engine.Engine, kind error) {
	t.Helper()
	for _, err := range c.reads(t, eng) {
		wantKind(t, err, kind)
	}
	wantKind(t, c.index(eng).Put(t.Context(), search.Record{ID: "late", Text: "late"}), kind)
}

// comesToFail waits for a replica's lease to end.
func (c content) comesToFail(t testing.TB, eng *engine.Engine, kind error) {
	t.Helper()
	eventually(t, kind.Error(), func() bool { return errors.Is(errOf(c.index(eng).Get(t.Context(), "flushed")), kind) })
	c.fails(t, eng, kind)
}
