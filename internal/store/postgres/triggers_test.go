package postgres_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/postgres"
)

func TestEveryWayOfWritingIsLogged(t *testing.T) {
	h := newHost(t, messagesDDL, messages())
	a, b := h.follow("a"), h.follow("b")
	for _, step := range []struct {
		sql          string
		logged, live []string
	}{
		{`INSERT INTO messages (id, agent, sealed) VALUES (1, 'a', 'x'), (2, 'a', 'x'), (3, 'a', NULL), (4, NULL, 'x')`, ids("1", "2", "3"), ids("1", "2", "3")},
		{`UPDATE messages SET sealed = 'y' WHERE id = 1`, ids("1"), ids("1")},
		{`UPDATE messages SET topic = 't' WHERE id = 2`, ids("2"), ids("2")},
		{`UPDATE messages SET views = 7`, nil, nil},
		{`UPDATE messages SET sealed = sealed, topic = topic`, nil, nil},
		{`UPDATE messages SET deleted_at = now() WHERE id = 1`, ids("1"), nil},
		{`UPDATE messages SET deleted_at = NULL WHERE id = 1`, ids("1"), ids("1")},
		{`UPDATE messages SET id = 5 WHERE id = 3`, ids("3", "5"), ids("5")},
		{`UPDATE messages SET agent = 'a' WHERE id = 4`, ids("4"), ids("4")},
		{`INSERT INTO messages (id, agent) VALUES (1, 'a') ON CONFLICT (id) DO UPDATE SET sealed = 'z'`, ids("1"), ids("1")},
		{`DELETE FROM messages WHERE id = 5`, ids("5"), nil},
		{`SET LOCAL session_replication_role = replica; DELETE FROM messages WHERE id = 4`, ids("4"), nil},
		{`SET LOCAL sealdex.migrating = 'on'; UPDATE messages SET sealed = 'again'`, nil, nil},
		{`SET LOCAL sealdex.migrating = 'on'; UPDATE messages SET sealed = 'more', topic = 'v' WHERE id = 1`, ids("1"), ids("1")},
		{`BEGIN; SAVEPOINT s; DELETE FROM messages; ROLLBACK TO s; UPDATE messages SET topic = 'u' WHERE id = 2; COMMIT`, ids("2"), ids("2")},
		{`INSERT INTO messages (id, agent) VALUES (9, repeat('too long to be a namespace', 400))`, nil, nil},
	} {
		t.Log(step.sql)
		h.exec(step.sql)
		a.want(step.logged, step.live)
	}
	b.want(nil, nil)

	h.exec(`UPDATE messages SET agent = 'b' WHERE id = 2`)
	a.want(ids("2"), nil)
	b.want(ids("2"), ids("2"))
	wantIDs(t, "in its old namespace", idsOf(h.get("a", "2")), nil)

	_, err := h.pool.CopyFrom(t.Context(), pgx.Identifier{"messages"}, []string{"id", "agent"}, pgx.CopyFromRows([][]any{{6, "b"}, {7, "b"}}))
	h.must(err)
	b.want(ids("6", "7"), ids("6", "7"))

	listed, err := h.List(t.Context())
	if h.must(err); len(listed) != 2 || listed[0] != in("a") || listed[1] != in("b") {
		t.Fatalf("listed %v", listed)
	}
	wantKind(t, h.Write(t.Context(), in("a"), []store.Write{{ID: "1"}}), base.ErrInvalid)
	wantKind(t, h.Drop(t.Context(), in("a")), base.ErrInvalid)
}

func TestAColumnSetByAnotherTriggerIsNoticed(t *testing.T) {
	h := newHost(t, messagesDDL+`
		CREATE FUNCTION expire() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.deleted_at := now(); RETURN NEW; END';
		CREATE TRIGGER expire BEFORE UPDATE OF views ON messages FOR EACH ROW EXECUTE FUNCTION expire();
		INSERT INTO messages (id, agent) VALUES (1, 'a')`, messages())
	a := h.follow("a")
	h.exec(`UPDATE messages SET views = 1`)
	a.want(ids("1"), nil)
}

func (f *follower) wantNewGeneration() {
	f.Helper()
	before := f.cursor.Head.Generation
	if changes := f.next(); !changes.Reset || changes.Cursor.Head.Generation == before {
		f.Fatalf("reset is %t, and the generation went from %q to %q", changes.Reset, before, changes.Cursor.Head.Generation)
	}
}

func TestTruncateStartsAGeneration(t *testing.T) {
	h := newHost(t, messagesDDL, messages())
	a := h.follow("a")
	h.must(h.Commit(t.Context(), a.index, store.Commit{Base: a.cursor.Head, ManifestID: [16]byte{1}, Manifest: []byte("m")}))
	a.next()

	h.must(h.begin(`TRUNCATE messages`).Rollback(t.Context()))
	a.want(nil, nil)

	stale := a.cursor.Head
	h.exec(`TRUNCATE messages; TRUNCATE messages`)
	a.wantNewGeneration()
	wantKind(t, h.Commit(t.Context(), a.index, store.Commit{Base: stale, ManifestID: [16]byte{2}, Manifest: []byte("m")}), store.ErrConflict)
	backlogs, err := h.Backlogs(t.Context())
	if h.must(err); len(backlogs) != 1 || !backlogs[0].Outdated {
		t.Fatalf("backlogs %+v; want the index, outdated", backlogs)
	}
	if n := h.count(`SELECT count(*) FROM sealdex.generations`); n != 1 {
		t.Fatalf("%d generations are kept", n)
	}
}

func TestPartitions(t *testing.T) {
	h := newHost(t, `
		CREATE TABLE messages (id bigint, agent text, sealed bytea, shard int, PRIMARY KEY (id, shard)) PARTITION BY LIST (shard);
		CREATE TABLE one PARTITION OF messages FOR VALUES IN (1);
		CREATE TABLE two PARTITION OF messages FOR VALUES IN (2) PARTITION BY HASH (id);
		CREATE TABLE leaf (gone int, shard int NOT NULL, sealed bytea, agent text, id bigint NOT NULL);
		ALTER TABLE leaf DROP gone;
		ALTER TABLE two ATTACH PARTITION leaf FOR VALUES WITH (MODULUS 1, REMAINDER 0)`,
		tracked("messages", []string{"id"}, schema.Index{Namespace: "agent"}))
	h.wantProblems(0)
	a := h.follow("a")

	h.exec(`INSERT INTO messages VALUES (1, 'a', 'x', 1); INSERT INTO leaf (id, agent, shard) VALUES (2, 'a', 2)`)
	a.want(ids("1", "2"), ids("1", "2"))
	h.exec(`UPDATE leaf SET sealed = 'y'`)
	a.want(ids("2"), ids("2"))
	h.exec(`UPDATE messages SET shard = 2 WHERE id = 1`)
	a.want(ids("1"), ids("1"))

	// Neither waits for the other.
	first, second := h.begin(`TRUNCATE one`), h.begin(`SET LOCAL lock_timeout = '5s'; TRUNCATE leaf`)
	h.must(second.Commit(t.Context()))
	h.must(first.Commit(t.Context()))
	a.wantNewGeneration()

	h.exec(`CREATE TABLE three PARTITION OF messages FOR VALUES IN (3)`)
	h.exec(`SET LOCAL session_replication_role = replica; INSERT INTO three VALUES (3, 'a', 'x', 3)`)
	a.want(ids("3"), ids("3"))
	h.wantProblems(1) // it has no trigger for TRUNCATE yet
	h.must(postgres.Upgrade(t.Context(), h.cfg))
	h.wantProblems(0)
	a.want(nil, nil)
	h.exec(`TRUNCATE three`)
	a.wantNewGeneration()
}

func TestInheritingTablesAreTracked(t *testing.T) {
	h := newHost(t, messagesDDL+`CREATE TABLE archive () INHERITS (messages)`, messages())
	a := h.follow("a")
	h.exec(`INSERT INTO archive (id, agent) VALUES (1, 'a')`)
	a.want(ids("1"), ids("1"))
}

func TestACascadeIsLoggedAfterTheNamespaceHasGone(t *testing.T) {
	h := newHost(t, `
		CREATE TABLE projects (id int PRIMARY KEY, agent text);
		CREATE TABLE threads (id int PRIMARY KEY, project_id int REFERENCES projects ON DELETE CASCADE);
		CREATE TABLE messages (id bigint PRIMARY KEY, thread_id int REFERENCES threads ON DELETE CASCADE, sealed bytea);
		INSERT INTO projects VALUES (1, 'a'), (2, 'b');
		INSERT INTO threads VALUES (10, 1), (11, 1), (20, 2);
		INSERT INTO messages VALUES (100, 10)`,
		tracked("messages", []string{"id"}, schema.Index{Namespace: `
			SELECT p.agent FROM public.threads t JOIN public.projects p ON p.id = t.project_id WHERE t.id = messages.thread_id -- its owner`}))
	a, b := h.follow("a"), h.follow("b")
	h.exec(`INSERT INTO messages VALUES (101, 11), (102, 11), (103, 11), (200, 20)`)
	a.want(ids("101", "102", "103"), ids("101", "102", "103"))
	wantIDs(t, "scanned", idsOf(h.scan("a")), ids("100", "101", "102", "103"))

	h.exec(`UPDATE messages SET thread_id = 20 WHERE id = 103`)
	a.want(ids("103"), nil)
	b.want(ids("103", "200"), ids("103", "200"))

	h.exec(`DELETE FROM threads WHERE id = 10`)
	a.want(ids("100"), nil)
	h.exec(`DELETE FROM projects WHERE id = 1`)
	a.want(ids("101", "102"), nil)

	h.exec(`ALTER TABLE messages DISABLE TRIGGER USER; INSERT INTO messages VALUES (201, 20)`)
	h.wantProblems(4)
	h.must(postgres.Upgrade(t.Context(), h.cfg))
	h.wantProblems(0)
	b.wantNewGeneration()
	h.exec(`DELETE FROM projects`)
	b.want(ids("103", "200", "201"), nil)
	if n := h.count(`SELECT count(*) FROM sealdex.placements`); n != 0 {
		t.Fatalf("%d placements outlive their rows", n)
	}
}

func TestAWriterNeedsNoRightsAndItsSearchPathIsIgnored(t *testing.T) {
	h := newHost(t, messagesDDL+`
		CREATE ROLE writer; GRANT ALL ON messages TO writer;
		CREATE SCHEMA mine AUTHORIZATION writer;
		CREATE FUNCTION mine.octet_length(text) RETURNS int LANGUAGE sql AS 'SELECT 0'`, messages())
	t.Cleanup(func() { dropRole(t, h.cfg.URL, "writer") })
	a := h.follow("a")
	h.exec(`SET LOCAL ROLE writer; SET LOCAL search_path = mine, pg_catalog, public; INSERT INTO messages (id, agent) VALUES (1, 'a')`)
	a.want(ids("1"), ids("1"))
	h.exec(`SET LOCAL ROLE writer; TRUNCATE messages`)
	a.wantNewGeneration()
}

func TestTheHostsMigrationsLeaveWritesWorking(t *testing.T) {
	h := newHost(t, messagesDDL, messages())
	a := h.follow("a")
	h.exec(`INSERT INTO messages (id, agent) VALUES (1, 'a')`)
	h.exec(`ALTER TABLE messages DROP views, ADD extra json`)
	h.exec(`UPDATE messages SET extra = '{}'; INSERT INTO messages (id, agent) VALUES (2, 'a')`)
	a.want(ids("1", "2"), ids("1", "2"))

	h.exec(`ALTER TABLE messages RENAME sealed TO envelope; ALTER TABLE messages RENAME TO posts; UPDATE posts SET envelope = 'x'`)
	renamed := tracked("posts", []string{"id"}, schema.Index{Namespace: "agent"})
	renamed.Tables["posts"].Seal["body"] = schema.Sealed{Purpose: "body", Into: "envelope"}
	after := h.replica(renamed)
	h.must(postgres.Upgrade(t.Context(), after.cfg))
	after.wantProblems(0)
	wantIDs(t, "scanned", idsOf(after.scan("a")), ids("1", "2"))
	h.exec(`DROP TABLE posts`)
}

func TestATriggerIsNotGivenAGeneratedColumnThatItCannotRead(t *testing.T) {
	id := []string{"id"}
	// Postgres 18 has virtual columns, and makes them by default.
	h := newHost(t, `CREATE TABLE m (id int PRIMARY KEY, org int, sealed bytea, stored text GENERATED ALWAYS AS ('o' || org::text) STORED)`,
		tracked("m", id, schema.Index{Namespace: "stored"}))
	a := h.follow("o1")
	h.exec(`INSERT INTO m VALUES (1, 1)`)
	a.want(ids("1"), ids("1"))
	if h.count(`SELECT current_setting('server_version_num')::int`) < 180000 {
		return
	}
	h.exec(`ALTER TABLE m ADD computed int GENERATED ALWAYS AS (org + 1) VIRTUAL`)
	for _, declared := range []schema.Schema{
		tracked("m", id, schema.Index{Namespace: "computed"}),
		tracked("m", id, schema.Index{Namespace: "'o' || computed"}),
		tracked("m", id, schema.Index{Namespace: "org", ID: []string{"computed"}}),
		tracked("m", []string{"computed"}, schema.Index{Namespace: "org", ID: id}),
	} {
		wantKind(t, postgres.Upgrade(t.Context(), postgres.Config{URL: h.cfg.URL, Declared: declared}), base.ErrInvalid)
	}
}
