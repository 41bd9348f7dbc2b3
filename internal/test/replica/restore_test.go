package replica

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestADumpRestoresIntoANewCluster(t *testing.T) {
	s := newService(t)
	a := s.replica()
	a.write(1, "flushed apple")
	a.write(2, "doomed apple")
	a.flush()
	// The log's transaction IDs are then far ahead of the new cluster's.
	pgtest.Exec(t, s.url, `DO $$ BEGIN FOR n IN 1..3000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$`)
	a.write(3, "logged apple")
	a.delete(2)

	url := pgtest.Start(t).Database(t)
	pgtest.Restore(t, url, pgtest.Dump(t, s.url))
	restored := &service{T: t, url: url, secret: s.secret, db: pgtest.Pool(t, url)}
	b, c := restored.replica(), restored.replica()
	c.want("apple", 1, 3)
	b.write(4, "new apple")
	c.want("apple", 1, 3, 4)
	b.flush()
	c.want("apple", 1, 3, 4)
	c.wantVerified()
	if n := restored.count(`SELECT count(*) FROM sealdex.changes`); n != 0 {
		t.Fatalf("the flush left %d log rows", n)
	}
}

func TestARestoreUnderALiveProcess(t *testing.T) {
	s := newService(t)
	dir := t.TempDir()
	a := s.replica(func(cfg *engine.Config) { cfg.Keys.MaxSeals, cfg.CacheDir = 128, dir })
	a.write(1, "flushed apple")
	a.flush()
	a.write(2, "logged apple")
	dump := pgtest.Dump(t, s.url, "--clean")

	t.Log("only the tail is lost, so the manifest is the same")
	a.write(3, "lost apple")
	a.delete(1)
	a.want("apple", 2, 3)
	pgtest.Restore(t, s.url, dump)
	a.want("apple", 1, 2)

	t.Log("segments and keys are lost, and their numbers are used again")
	s.check(a.Keys().Rotate(t.Context()))
	a.write(4, "lost apple")
	a.flush()
	pgtest.Restore(t, s.url, dump)
	// The replica seals under a key that the database has never had, until it puts that back.
	tx := a.begin()
	if err := writeMessage(t.Context(), a.Engine, tx, search.Record{ID: "5", Text: "refused apple"}); err == nil || !strings.Contains(err.Error(), "key is not in the store") {
		t.Fatalf("a write under a lost key: %v", err)
	}
	s.check(tx.Rollback(t.Context()))
	s.check(enginetest.Parts(a.Engine).Ring.For("").Repair(t.Context()))
	want := []int{1, 2}
	for id := 10; id < 30; id++ {
		a.write(id, "later apple")
		want = append(want, id)
	}
	a.flush()
	a.want("apple", want...)
	s.check(a.Close())

	b := s.replica(func(cfg *engine.Config) { cfg.CacheDir = dir })
	b.want("apple", want...)
	b.wantVerified()
	if n := s.count(`SELECT count(*) FROM sealdex.content_keys WHERE status = 'active' AND purpose_class = 'content'`); n != 1 {
		t.Fatalf("%d keys of one class are active", n)
	}
}

func locatedIDs(locations []engine.Location) (ids []string) {
	for _, at := range locations {
		ids = append(ids, at.ID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func TestVerifyFindsDriftAndReindexMendsIt(t *testing.T) {
	s := newService(t)
	a, b := s.replica(), s.replica()
	for id := 1; id <= 3; id++ {
		a.write(id, "apple")
	}
	a.flush()
	b.want("apple", 1, 2, 3)

	s.exec(`ALTER TABLE messages DISABLE TRIGGER USER`)
	a.write(2, "pear")
	a.write(4, "apple")
	a.delete(3)
	report, err := a.Verify(t.Context(), engine.VerifyOptions{})
	if !errors.Is(err, engine.ErrCorrupt) || len(report.Problems) == 0 {
		t.Fatalf("%v: %+v", err, report)
	}

	s.exec(`DO $$ DECLARE name text; BEGIN
		FOR name IN SELECT tgname FROM pg_trigger WHERE tgrelid = 'messages'::regclass LOOP
			EXECUTE format('ALTER TABLE messages ENABLE ALWAYS TRIGGER %I', name);
		END LOOP; END $$`)
	if report, _ = a.Verify(t.Context(), engine.VerifyOptions{}); len(report.Problems) != 0 || fmt.Sprint(locatedIDs(report.Drift)) != "[2 3 4]" {
		t.Fatalf("with the triggers on again: %+v", report)
	}
	s.check(a.Index(agent, tracked).Reindex(t.Context()))
	b.want("apple", 1, 4)
	b.want("pear", 2)
	b.wantVerified()
}

func TestARowThatDoesNotOpenIsReportedAndTheRestAreFound(t *testing.T) {
	s := newService(t)
	a := s.replica()
	for id := 1; id <= 4; id++ {
		a.write(id, "apple")
	}
	a.flush()
	pgtest.Damage(t, s.url, `UPDATE messages SET body_sealed = (SELECT body_sealed FROM messages WHERE id = 1) WHERE id = 2`)
	pgtest.Damage(t, s.url, `UPDATE messages SET body_sealed = '' WHERE id = 3`)
	s.exec(`UPDATE sealdex.records SET envelope = set_bit(envelope, 300, 1 - get_bit(envelope, 300)) WHERE id IN ('2', '3')`)

	wantReported := func(r *replica) {
		t.Helper()
		for _, corpus := range []string{tracked, own} {
			ix := r.Index(agent, corpus)
			found := enginetest.Must(ix.Search(t.Context(), search.Query{Text: "apple"}))(t)
			if slices.Sort(found.Corrupt); len(found.Hits) != 2 || fmt.Sprint(found.Corrupt) != "[2 3]" {
				t.Fatalf("%s: %d hits, and %v corrupt", corpus, len(found.Hits), found.Corrupt)
			}
			if _, err := ix.Get(t.Context(), "2"); !errors.Is(err, engine.ErrCorrupt) {
				t.Fatalf("%s: Get gave %v", corpus, err)
			}
		}
	}
	wantReported(a)
	a.flush()
	wantReported(s.replica())
	a.onBoth((*engine.Index).Reindex)
	wantReported(s.replica())
	report, err := a.Verify(t.Context(), engine.VerifyOptions{})
	if !errors.Is(err, engine.ErrCorrupt) || fmt.Sprint(locatedIDs(report.Purposes["messages.body"].Corrupt)) != "[2 3]" {
		t.Fatalf("%v: %+v", err, report)
	}

	a.write(2, "apple")
	a.delete(3)
	a.want("apple", 1, 2, 4)
	a.wantVerified()
}

// SQL can write what Put would refuse.
func TestRowsPastEveryLimitLeaveTheirIndexWorking(t *testing.T) {
	s := newService(t)
	s.exec(`CREATE TABLE odd (id text PRIMARY KEY, sealed bytea, labels text[], at timestamptz)`)
	trackOdd := func(cfg *engine.Config) {
		cfg.Schema.Tables["odd"] = schema.Table{
			Key: []string{"id"}, Seal: map[string]schema.Sealed{"body": {Purpose: "odd.body", Into: "sealed"}},
			Index: &schema.Index{Corpus: "odd", Namespace: "'agent'", Text: []string{"body"}, Tags: []string{"labels"}, Time: "at"},
		}
	}
	cfg := s.config()
	trackOdd(&cfg)
	s.check(engine.Upgrade(t.Context(), cfg))
	a := s.replica(trackOdd)
	body := enginetest.Must(a.Field("odd.body"))(t)
	rows := [][2]string{
		{strings.Repeat("long", 500), `'{}', now()`},
		{"long tag", `ARRAY[repeat('x', 100000), ''], 'infinity'`},
		{"many tags", `ARRAY(SELECT (n % 6000)::text FROM generate_series(1, 7000) n), '-infinity'`},
		{"old", `NULL, '0044-03-15 BC'`},
	}
	for _, row := range rows {
		sealed := enginetest.Must(body.Seal(t.Context(), engine.Key(row[0]), []byte("apple \xff\x00")))(t)
		s.exec(`INSERT INTO odd VALUES ($1, $2, `+row[1]+`)`, row[0], sealed)
	}
	pgtest.Damage(t, s.url, `INSERT INTO odd VALUES ('', 'in no index'), (repeat('x', 100000), NULL)`)
	for _, step := range []func(*engine.Index, context.Context) error{(*engine.Index).Flush, (*engine.Index).Reindex} {
		s.check(step(a.Index(agent, "odd"), t.Context()))
		if ids := enginetest.IDs(t, s.replica(trackOdd).Index(agent, "odd"), search.Query{Text: "apple"}); len(ids) != len(rows) {
			t.Fatalf("found %.20q", ids)
		}
	}
}
