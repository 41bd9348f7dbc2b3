package config_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/config"
	"github.com/sealdex/sealdex/engine/schema"
)

const head = "instance = \"acme\"\ncustody = [\"env:KEK\"]\n"

func write(t *testing.T, document string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sealdex.toml")
	if err := os.WriteFile(path, []byte(document), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, path string) engine.Config {
	t.Helper()
	cfg, err := config.Load(t.Context(), path, custody.Mux{"env": env.Open})
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestEveryOptionCanBeSet(t *testing.T) {
	t.Setenv("DATABASE_URL", "postgres://u:pa$$${x}@localhost/db")
	cfg := load(t, "testdata/sealdex.toml")
	cacheDir, _ := filepath.Abs("testdata/cache")
	keysDir, _ := filepath.Abs("testdata/keys")
	if cfg.Tenants.Open == nil {
		t.Error("tenants' KEKs cannot be opened")
	}
	cfg.Tenants.Open = nil // functions do not compare
	const day = 24 * time.Hour
	want := engine.Config{
		Instance: "acme", Custody: cfg.Custody, Release: 42, BackupRetention: 35 * day, AuditRetention: 400 * day,
		PostgresURL: os.Getenv("DATABASE_URL"), PostgresSchema: "vault", CacheDir: cacheDir, CacheBytes: 2 << 30,
		Keys: engine.KeyOptions{MaxSeals: 1_000_000, MaxAge: 30 * day, Recheck: time.Minute},
		Indexes: engine.IndexOptions{
			MemoryBytes: 1_500_000_000, FlushRecords: 500, FlushAfter: 90 * time.Second,
			EvictAfter: time.Hour, EraseAfter: 12 * time.Hour, SweepEvery: 10 * time.Second,
		},
		Tenants: engine.TenantOptions{Dir: keysDir, BackupRetention: 7 * day, Custody: map[string]string{"globex": "env:GLOBEX_KEK"}},
		Schema: schema.Schema{
			Tenants:  schema.Tenants{Enabled: true, Separator: "/"},
			Purposes: map[string]schema.Purpose{"uploads.file": {Class: "work"}},
			Corpora:  map[string]schema.Corpus{"messages": {Thread: "conversation_id", Dimensions: map[string]int{"small": 384}}},
			Tables: map[string]schema.Table{"public.messages": {
				Key: []string{"id"}, Keep: []string{"agent_id", "conversation_id"},
				Seal: map[string]schema.Sealed{"body": {Purpose: "messages.body", Into: "body_sealed"}},
				Index: &schema.Index{
					Corpus: "messages", Namespace: "agent_id", Text: []string{"body"}, Tags: []string{"conversation_id"},
					Where: "agent_id <> '${NOT_A_VARIABLE}'",
				},
			}},
		},
	}
	if len(cfg.Custody) != 2 || !reflect.DeepEqual(cfg, want) {
		t.Errorf("got  %+v\nwant %+v", cfg, want)
	}

	// A new option of the engine fails here until the file can set it.
	notInFile := []string{"Dir", "Postgres", "Audit", "Logger", "TracerProvider", "MeterProvider"}
	for _, options := range []reflect.Value{reflect.ValueOf(cfg), reflect.ValueOf(cfg.Keys), reflect.ValueOf(cfg.Indexes)} {
		for field, value := range options.Fields() {
			if value.IsZero() && !slices.Contains(notInFile, field.Name) {
				t.Errorf("the file does not set %s", field.Name)
			}
		}
	}
}

func TestPathsStartFromTheFile(t *testing.T) {
	path := write(t, "\uFEFFinstance = 'acme'\r\ncustody = ['file:kek', 'file:///etc/kek', 'layered:file:a|env:B']\r\n[store]\r\ndir = 'data'\r\n")
	dir := filepath.Dir(path)
	t.Chdir(filepath.Dir(dir))
	var urls []string
	cfg, err := config.Load(t.Context(), filepath.Join(filepath.Base(dir), "sealdex.toml"), custody.Mux{
		"env": func(ctx context.Context, url string) (custody.KeyWrapper, error) {
			urls = append(urls, url)
			return env.Open(ctx, url)
		},
	})
	want := []string{"file:" + filepath.Join(dir, "kek"), "file:/etc/kek", "file:" + filepath.Join(dir, "a"), "env:B"}
	if err != nil || cfg.Dir != filepath.Join(dir, "data") || !slices.Equal(urls, want) {
		t.Errorf("%v, %q, %q", err, cfg.Dir, urls)
	}
}

func TestHostMaySupplyTheStore(t *testing.T) {
	if cfg := load(t, write(t, head)); cfg.Dir != "" || cfg.PostgresURL != "" {
		t.Errorf("a store was invented: %+v", cfg)
	}
}

func TestMissingFile(t *testing.T) {
	_, err := config.Load(t.Context(), filepath.Join(t.TempDir(), "sealdex.toml"), nil)
	if !errors.Is(err, engine.ErrNotInitialised) || !strings.Contains(err.Error(), "sealdex init") {
		t.Error(err)
	}
}

func TestFaultsAreNamedWithoutSecrets(t *testing.T) {
	t.Setenv("EMPTY", "")
	t.Setenv("SECRET", "hunter2")
	for document, want := range map[string][]string{
		head + "[store]\npostgress = 'postgres://u:hunter2@h'\n[keys]\nage = 1": {`line 4: "store.postgress"`, `line 6: "keys.age"`},
		head + "[table.t]\nseal.a = { purpose = 'p', into = 'b', klass = 'x' }": {"line 4", "klass"},
		head + "[stroe]\ndir = 'x'":                                              {`line 3: "stroe"`},
		head + "[store]\npostgres = postgres://u:hunter2@h":                      {"line 4", "in quotes"},
		head + "[store]\npostgres = \"postgres://u:hunter2\\q@h\"":               {"line 4", "escape"},
		head + "[store]\npostgres = \"postgres://u:hunter2@h":                    {"line 4"},
		head + "[store]\npostgres = ['postgres://u:hunter2@h']":                  {"line 4", "text in quotes"},
		head + "instance = 'hunter2'":                                            {"line 3", "already"},
		head + "[store]\npostgres = 'postgres://u:hunter2@${UNSET}'":             {"store.postgres", "UNSET"},
		head + "[store]\npostgres = '${EMPTY}'":                                  {"EMPTY", "not set"},
		head + "[store]\npostgres = '${URL:-hunter2}'":                           {"no default"},
		head + "[store]\npostgres = 'x'\ndir = 'y'":                              {"both"},
		head + "[store]\ndir = '~/data'":                                         {"${HOME}"},
		head + "[keys]\nmax_age = 90":                                            {"line 4", "keys.max_age"},
		head + "[keys]\nmax_age = '${SECRET}'\n[cache]\nsize = '1,5 GB'":         {"keys.max_age is not a duration", "cache.size is not a size"},
		head + "[table.t]\nseal.a = { purpose = 'p', into = 'b' }":               {"table t", "key"},
		"instance = 'a'\ncustody = 'env:KEK'":                                    {"line 2", "a list"},
		"instance = 'a'\ncustody = ['env:KEK', 'hunter2hunter2hunter2hunter2=']": {"entry 2", "env:NAME"},
		"": {"instance is missing", "custody is missing"},
	} {
		_, err := config.Load(t.Context(), write(t, document), custody.Mux{"env": env.Open})
		if !errors.Is(err, engine.ErrInvalid) {
			t.Errorf("%q: %v", document, err)
			continue
		}
		for _, part := range append(want, "sealdex.toml") {
			if !strings.Contains(err.Error(), part) {
				t.Errorf("%q: %q lacks %q", document, err, part)
			}
		}
		if strings.Contains(err.Error(), "hunter") || strings.Contains(err.Error(), "U+") {
			t.Errorf("%q: %q repeats the input", document, err)
		}
	}
}
