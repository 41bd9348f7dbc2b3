package fuzz_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/config"
)

// FuzzConfig checks that any file is either refused, without the value of a variable, or gives
// an instance, a custodian, a valid declaration and paths that no longer depend on the folder.
func FuzzConfig(f *testing.F) {
	const password = "Xq7-from-the-environment"
	f.Setenv("PW", password)
	f.Add(`instance = "acme"
custody = ["env:KEK", "layered:file:a|file://b"]
release = 3
[store]
postgres = "postgres://u:${PW}@localhost/db"
backup_retention = "30d"
[cache]
dir = "cache"
size = "1GiB"
[corpus.messages]
thread = "room"
dimensions = { small = 3 }
[table."public.messages"]
key = ["id"]
seal.body = { purpose = "messages.body", into = "body_sealed" }
index = { corpus = "messages", namespace = "agent", text = ["body"], tags = ["room"] }
`)
	f.Add(`instance = "acme"
custody = ["env:KEK"]
[tenants]
enabled = true
separator = "/"
dir = "keys"
custody.globex = "env:${PW}"
[corpus.pages]
language = ["english", "russian"]
format = "html"
author = "by"
field.title.weight = 2
[table.notes]
key = ["id"]
tenant = "org_id"
blind.email = { purpose = "notes.email", into = "email_token", across_tenants = true }
`)
	f.Add("\uFEFFinstance = 'a'\r\ncustody = ['${PW}']\r\nstore.dir = '${UNSET}'\r\nkeys.max_age = '${PW}'\r\n[[indexes]]\r\n")
	path := filepath.Join(f.TempDir(), "sealdex.toml")
	f.Fuzz(func(t *testing.T, document string) {
		if err := os.WriteFile(path, []byte(document), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := config.Load(t.Context(), path, custody.Mux{"env": env.Open})
		if err != nil {
			if !errors.Is(err, engine.ErrInvalid) || strings.Contains(err.Error(), password) && !strings.Contains(document, password) {
				t.Fatal(err)
			}
			return
		}
		if cfg.Instance == "" || len(cfg.Custody) == 0 || cfg.Schema.Validate() != nil || cfg.Dir != "" && cfg.PostgresURL != "" {
			t.Fatalf("accepted %+v", cfg)
		}
		for _, dir := range []string{cfg.Dir, cfg.CacheDir, cfg.Tenants.Dir} {
			if dir != "" && !filepath.IsAbs(dir) {
				t.Fatalf("%q is relative", dir)
			}
		}
	})
}
