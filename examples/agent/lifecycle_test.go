package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/kmstest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestDeletionsReachEveryReplica(t *testing.T) {
	first := deploy(t)
	replicas := []*replica{first, join(t, "sealdex.toml"), join(t, "sealdex.toml")}
	n := first.populate("walrus")
	channel := n.with("conversation", first.add(n.member, postConversation, n.ids, `{"title": "general"}`))
	first.ok(n.member, postMessages, channel, text("an old heron"))
	cutoff := time.Now()
	first.ok(n.member, postMessages, channel, text("a new puffin"))

	expect := func(pattern, word string, want bool) {
		t.Helper()
		for i, r := range replicas {
			found := r.ok(n.member, pattern, n.ids, text(word))
			if strings.Contains(found, word) != want || strings.Contains(found, "corrupt") {
				t.Fatalf("replica %d, %s for %s: %s", i, pattern, word, found)
			}
		}
	}
	indexed := func(corpus string, want int) {
		t.Helper()
		for i, r := range replicas {
			if got := must(r.eng.Index(namespace(n.id, n.agent), corpus).Status(t.Context()))(t).Records; got != want {
				t.Fatalf("replica %d has %d records in %s; want %d", i, got, corpus, want)
			}
		}
	}
	expect(findMemories, "walrus", true)
	expect(findMemories, "draft", false) // a superseded revision
	expect(findMessages, "walrus", true)
	expect(findMessages, "heron", true)
	indexed("embeddings", 1)
	check(t, replicas[1].eng.Index(namespace(n.id, n.agent), "messages").Flush(t.Context()))

	replicas[0].ok(n.member, "DELETE /agents/{agent}/memories/{memory}", n.ids, "")
	expect(findMemories, "walrus", false)
	indexed("memories", 0)
	indexed("embeddings", 0)

	replicas[1].ok(n.member, "DELETE /agents/{agent}/conversations/{conversation}", n.ids, "")
	expect(findMessages, "walrus", false)
	indexed("messages", 2)

	replicas[2].ok(n.manager, "POST /agents/{agent}/purge", n.ids, fmt.Sprintf(`{"before": %q}`, cutoff.Format(time.RFC3339Nano)))
	expect(findMessages, "heron", false)
	expect(findMessages, "puffin", true)
	indexed("messages", 1)
}

func TestTheCustodianChangesByConfigurationAlone(t *testing.T) {
	withCustody := func(urls string) string {
		path := filepath.Join(t.TempDir(), "sealdex.toml")
		declared := strings.Replace(string(must(os.ReadFile("sealdex.toml"))(t)), `"env:SEALDEX_KEK"`, urls, 1)
		check(t, os.WriteFile(path, []byte(declared), 0o600))
		return path
	}
	old := deploy(t)
	n := old.populate("walrus")
	want := old.contentRoutes(n, "walrus")

	vault := fmt.Sprintf("%q", kmstest.Vault(t).URL)
	both := join(t, withCustody(vault+`, "env:SEALDEX_KEK"`))
	must(both.eng.Keys().Rewrap(t.Context(), both.cfg.Custody[0], engine.RewrapOptions{}))(t)

	t.Setenv("SEALDEX_KEK", "")
	for _, r := range []*replica{old, both, join(t, withCustody(vault))} {
		got := r.contentRoutes(n, "walrus")
		if !maps.Equal(got, want) {
			t.Fatalf("got %v\nwant %v", got, want)
		}
	}
}

func TestADumpAndItsKEKRestoreIntoANewCluster(t *testing.T) {
	old := deploy(t)
	n := old.populate("walrus")
	check(t, old.eng.Index(namespace(n.id, n.agent), "messages").Flush(t.Context()))
	old.ok(n.member, postMessages, n.ids, text("an unflushed walrus"))
	want := old.contentRoutes(n, "walrus")

	database := pgtest.Start(t).Database(t)
	pgtest.Restore(t, database, pgtest.Dump(t, old.cfg.PostgresURL))
	t.Setenv("DATABASE_URL", database)
	restored := join(t, "sealdex.toml")
	got := restored.contentRoutes(n, "walrus")
	if !maps.Equal(got, want) {
		t.Fatalf("got %v\nwant %v", got, want)
	}

	restored.ok(n.member, postMessages, n.ids, text("a heron"))
	restored.drain(t.Context())
	found := restored.ok(n.member, findMessages, n.ids, text("herons"))
	if !strings.Contains(found, "a heron") {
		t.Fatalf("a message written after the restore is not found: %s", found)
	}
	must(restored.eng.Verify(t.Context(), engine.VerifyOptions{}))(t)
}
