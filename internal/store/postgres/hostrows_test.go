package postgres_test

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/postgres"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

const someUUID = "0b9e3f6c-5a1d-4c7e-9f20-3d8a6b1c4e55"

func TestKeysOfEveryType(t *testing.T) {
	url := pgtest.Database(t)
	pgtest.Exec(t, url, `CREATE DOMAIN ref AS uuid; CREATE TYPE mood AS ENUM ('glad', 'cross')`)
	for i, c := range []struct {
		columns, values string
		id, key         string
		strangers       []string // IDs that a lenient cast would take for the row's, or fail on
	}{
		{"k0 bigint", "-9223372036854775808", "-9223372036854775808", "-9223372036854775808", ids("x", "9223372036854775808", "")},
		{"k0 smallint", "7", "7", "7", ids("07", "+7", " 7", "70000")},
		{"k0 uuid", "'" + strings.ToUpper(someUUID) + "'", someUUID, someUUID, ids(strings.ToUpper(someUUID), strings.ReplaceAll(someUUID, "-", ""), "x")},
		{"k0 ref", "'" + someUUID + "'", someUUID, someUUID, ids("{" + someUUID + "}")},
		{"k0 text", `'é/%''"\ {,}'`, `é/%'"\ {,}`, `é/%'"\ {,}`, ids("\x00", "\xff")},
		{"k0 varchar(3)", "'abc'", "abc", "abc", ids("abcd")},
		{"k0 char(5)", "'abc'", "abc", "abc", ids("abcdefg")},
		{"k0 bytea", `'\x00ff'`, "00ff", "00ff", ids("00FF", "0", "zz")},
		{"k0 mood", "'cross'", "cross", "cross", ids("neither")},
		{"k0 text, k1 int, k2 uuid", "'a/b%2F', 3, '" + someUUID + "'", "a%2Fb%252F/3/" + someUUID, "a/b%2F\x003\x00" + someUUID,
			ids("a/b%2F/3/"+someUUID, "a%2Fb%252F/3", "a%2Fb%252F/3/"+someUUID+"/", "a%2Fb%2F/3/"+someUUID)},
	} {
		t.Run(c.columns, func(t *testing.T) {
			table, key := fmt.Sprint("t", i), []string{"k0", "k1", "k2"}[:strings.Count(c.columns, ",")+1]
			h := &host{T: t, pool: pgtest.Pool(t, url), cfg: postgres.Config{URL: url, Schema: table, Declared: tracked(table, key, schema.Index{Namespace: "'a'"})}.Unguarded()}
			h.exec(fmt.Sprintf("CREATE TABLE %s (%s, sealed bytea, PRIMARY KEY (%s))", table, c.columns, strings.Join(key, ", ")))
			h.must(postgres.Create(t.Context(), h.cfg, genesis))
			h.Store = open(t, h.cfg)
			a := h.follow("a")

			h.exec(fmt.Sprintf("INSERT INTO %s VALUES (%s, 'x')", table, c.values))
			a.want(ids(c.id), ids(c.id))
			for _, rows := range [][]store.Row{h.get("a", c.id, c.id), h.scan("a")} {
				if len(rows) != 1 || rows[0].ID != c.id || rows[0].Host.Key != c.key {
					t.Fatalf("read %+v; want ID %q and key %q", rows, c.id, c.key)
				}
			}
			wantIDs(t, "strangers", idsOf(h.get("a", c.strangers...)), nil)
			wantIDs(t, "another namespace", idsOf(h.get("b", c.id)), nil)

			var keys []string
			h.must(h.ScanColumn(t.Context(), store.Column{Table: table, Name: "body"}, 0, func(value store.SealedValue) error {
				keys = append(keys, value.RecordKey)
				return nil
			}))
			wantIDs(t, "the column's keys", keys, ids(c.key))
		})
	}
}

func TestAVersionedRowIsItsLatestLiveRevision(t *testing.T) {
	h := newHost(t, `CREATE TABLE notes (id int, revision int, agent uuid, sealed bytea, draft bool, PRIMARY KEY (id, revision))`,
		tracked("notes", []string{"id", "revision"}, schema.Index{ID: []string{"id"}, Namespace: "agent", Where: "NOT draft"}))
	a := h.follow(someUUID)
	h.exec(`INSERT INTO notes SELECT id, revision, $1, 'x', revision = 11 FROM generate_series(1, 5) id, generate_series(8, 11) revision`, someUUID)
	all := ids("1", "2", "3", "4", "5")
	a.want(all, all)
	for _, rows := range [][]store.Row{h.get(someUUID, all...), h.scan(someUUID)} {
		wantIDs(t, "read", idsOf(rows), all)
		for _, row := range rows {
			if want := row.ID + "\x0010"; row.Host.Key != want {
				t.Fatalf("key %q; want %q", row.Host.Key, want)
			}
		}
	}
	wantIDs(t, "a namespace that is no UUID", idsOf(append(h.scan("a"), h.get("a", "1")...)), nil)
}

func TestExpressionsAndAwkwardNames(t *testing.T) {
	url := pgtest.Database(t)
	h := &host{T: t, pool: pgtest.Pool(t, url), cfg: postgres.Config{URL: url, Schema: `Our "own' schema\`}.Unguarded()}
	h.exec(`CREATE SCHEMA "Chat's";
		CREATE TABLE "Chat's"."Log ""%s"" {schema}" ("Id" int PRIMARY KEY, "select" json, "the $sealdex$ title" bytea, sealed bytea,
			embedding bytea, model text, labels int[], "Sent at" timestamp, other int)`)
	h.cfg.Declared = schema.Schema{Tables: map[string]schema.Table{`Chat's.Log "%s" {schema}`: {
		Key: []string{"Id"},
		Seal: map[string]schema.Sealed{
			"title": {Purpose: "title", Into: "the $sealdex$ title"}, "body": {Purpose: "body", Into: "sealed"}, "v": {Purpose: "v", Into: "embedding"},
		},
		Index: &schema.Index{
			Corpus: `it's \ {corpus}`, Namespace: `"select" -> 'agent'`, Text: []string{"title", "body"}, Vector: "v", Model: "model",
			Time: "Sent at", Tags: []string{"labels"},
			TagExpressions: map[string]string{"audience": `"select" -> 'to'`, "kind": `"select" ->> 'other'`, "odd": `"Id" % 2 = 1`},
		},
	}}}
	pgtest.Exec(t, url, `DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET timezone = ''Asia/Tokyo''', current_database()); END $$`)
	h.must(postgres.Create(t.Context(), h.cfg, genesis))
	h.Store = open(t, h.cfg)
	h.wantProblems(0)
	f := &follower{host: h, index: store.Index{Namespace: "a", Corpus: `it's \ {corpus}`}}
	f.next()

	const table = `"Chat's"."Log ""%s"" {schema}"`
	h.exec(`INSERT INTO ` + table + ` VALUES
		(1, '{"agent": "a", "to": ["ann", 7, null], "other": "note"}', 't', '', 'v', 'small', '{{1,NULL},{3,4}}', '2026-01-02 03:04:05.000006'),
		(2, '{"agent": "a", "to": "bob"}', NULL, NULL, NULL, NULL, '{}', NULL)`)
	want := []store.Row{
		{ID: "1", Host: &store.HostRow{
			Key: "1", Time: time.Date(2026, 1, 2, 3, 4, 5, 6000, time.UTC), Model: "small",
			Tags: map[string][]string{"audience": {"ann", "7"}, "kind": {"note"}, "labels": {"1", "3", "4"}, "odd": {"true"}},
			Text: []store.Cell{{Envelope: []byte("t")}, {Envelope: []byte{}}}, Vector: store.Cell{Envelope: []byte("v")},
		}},
		{ID: "2", Host: &store.HostRow{Key: "2", Tags: map[string][]string{"audience": {"bob"}, "odd": {"false"}}, Text: make([]store.Cell, 2)}},
	}
	got := f.next().Rows
	if len(got) != 2 || !reflect.DeepEqual(got[0], want[0]) || !reflect.DeepEqual(got[1], want[1]) {
		t.Fatalf("read %+v and %+v", got[0].Host, got[1].Host)
	}

	h.exec(`UPDATE ` + table + ` SET other = 1`)
	f.want(nil, nil)
	h.exec(`UPDATE ` + table + ` SET "select" = '{"agent": "a"}', "Sent at" = 'infinity' WHERE "Id" = 2`)
	f.want(ids("2"), ids("2"))

	// The triggers survive a dump, and the restored ones are still those declared.
	h.cfg.URL = pgtest.Database(t)
	pgtest.Restore(t, h.cfg.URL, pgtest.Dump(t, url))
	h.replica(h.cfg.Declared).wantProblems(0)
}

func TestABadDeclarationIsRefusedBeforeAnythingChanges(t *testing.T) {
	url := pgtest.Database(t)
	pgtest.Exec(t, url, messagesDDL+`CREATE TABLE bare (id int); CREATE TABLE wordy (id int, sealed text)`)
	id := []string{"id"}
	for want, declared := range map[string]schema.Schema{
		"no table missing":   tracked("missing", id, schema.Index{Namespace: "agent"}),
		`no column "nope"`:   tracked("messages", []string{"nope"}, schema.Index{Namespace: "agent"}),
		"no canonical text":  tracked("messages", []string{"deleted_at"}, schema.Index{Namespace: "agent"}),
		`no column "sealed"`: tracked("bare", id, schema.Index{Namespace: "'a'"}),
		"make it bytea":      tracked("wordy", id, schema.Index{Namespace: "'a'"}),
		`"agnet"`:            tracked("messages", id, schema.Index{Namespace: "agnet"}),
		"with their schema":  tracked("messages", id, schema.Index{Namespace: "SELECT max(id) FROM bare"}),
		"a timestamp":        tracked("messages", id, schema.Index{Namespace: "agent", Time: "views"}),
		"must be boolean":    tracked("messages", id, schema.Index{Namespace: "agent", Where: "topic"}),
		"tag t is neither":   tracked("messages", id, schema.Index{Namespace: "agent", TagExpressions: map[string]string{"t": "topic ||"}}),
	} {
		err := postgres.Create(t.Context(), postgres.Config{URL: url, Declared: declared}, genesis)
		if wantKind(t, err, base.ErrInvalid); !strings.Contains(err.Error(), want) {
			t.Errorf("%v; want %q", err, want)
		}
	}
	_, err := postgres.Open(t.Context(), postgres.Config{URL: url})
	wantKind(t, err, base.ErrNotInitialised)
}

func TestLargeRowsComeInBoundedPages(t *testing.T) {
	h := newHost(t, messagesDDL, messages())
	a := h.follow("a")
	h.exec(`INSERT INTO messages (id, agent, sealed) SELECT n, 'a', repeat('x', 5 << 20)::bytea FROM generate_series(1, 3) n`)
	if changes := a.next(); !changes.Overflow || len(changes.Rows) != 0 || len(changes.Entries) != 3 {
		t.Fatalf("overflow is %t, with %d rows of %d entries", changes.Overflow, len(changes.Rows), len(changes.Entries))
	}
	page, err := h.Scan(t.Context(), in("a"), "", 100)
	h.must(err)
	wantIDs(t, "the first page", idsOf(page), ids("1", "2"))
}

// The statistics say that the namespace is empty, which would tempt the planner to read all of it.
func TestRowsAreLookedUpByTheirOwnIndex(t *testing.T) {
	for name, key := range map[string][]string{"single": {"id"}, "composite": {"id", "part"}} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, `
				CREATE TABLE m (id int, part text, agent text, sealed bytea, PRIMARY KEY (`+strings.Join(key, ", ")+`)) WITH (autovacuum_enabled = off);
				CREATE INDEX ON m (agent);
				INSERT INTO m SELECT n, 'p', 'old' FROM generate_series(1, 3000) n; ANALYZE m;
				INSERT INTO m SELECT n, 'p', 'a' FROM generate_series(3001, 6000) n`,
				tracked("m", key, schema.Index{Namespace: "agent"}))
			wanted := ids("3001", "4000", "5000")
			for i := 0; i < len(wanted) && len(key) > 1; i++ {
				wanted[i] += "/p"
			}
			wantIDs(t, "fetched", idsOf(h.get("a", wanted...)), wanted)
			if read := h.rowsReadBy("m", func(q pg.Querier) error { return h.GetWith(t.Context(), q, in("a"), wanted) }); read != len(wanted) {
				t.Fatalf("%d rows were read to fetch %d", read, len(wanted))
			}
		})
	}
}

// rowsReadBy returns how many rows of a table the server visits for work.
func (h *host) rowsReadBy(table string, work func(pg.Querier) error) int {
	h.Helper()
	tx := h.begin("SELECT")
	visited := func() (n int) {
		h.must(tx.QueryRow(h.Context(), `
			SELECT sum(pg_stat_get_xact_tuples_returned(oid))::int
			FROM (SELECT $1::regclass::oid UNION SELECT indexrelid FROM pg_index WHERE indrelid = $1::regclass) relations (oid)`, table).Scan(&n))
		return n
	}
	before := visited()
	h.must(work(tx))
	return visited() - before
}

func TestScanColumnSamplesAndStops(t *testing.T) {
	h := newHost(t, messagesDDL, messages())
	h.exec(`INSERT INTO messages (id, sealed) SELECT n, CASE WHEN n % 2 = 0 THEN 'x'::bytea END FROM generate_series(1, 100) n`)
	for _, c := range []struct{ sample, stopAt, want int }{{0, 0, 50}, {7, 0, 7}, {80, 0, 50}, {0, 3, 3}} {
		seen := map[string]bool{}
		err := h.ScanColumn(t.Context(), store.Column{Table: "messages", Name: "body"}, c.sample, func(value store.SealedValue) error {
			if seen[value.RecordKey] = true; len(seen) == c.stopAt {
				return io.EOF
			}
			return nil
		})
		if len(seen) != c.want || errors.Is(err, io.EOF) != (c.stopAt > 0) || err != nil && c.stopAt == 0 {
			t.Errorf("%+v: %d rows, %v", c, len(seen), err)
		}
	}
}
