package tenant

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

func TestErasureReachesAnEarlierBackup(t *testing.T) {
	t.Parallel()
	withKeysApart(t, func(t *testing.T, cfg engine.Config) {
		cfg.CacheDir = t.TempDir()
		ctx, eng := t.Context(), enginetest.Create(t, cfg)
		acme, globex := write(t, eng, "acme"), write(t, eng, "globex")
		must(eng.As(engine.Reader{Actor: "ann", Grants: []engine.Grant{{AllNamespaces: true}}}).Index("acme/agent", "notes").Get(ctx, "flushed"))(t)
		restore := backUp(t, eng, cfg)
		var exported, backup bytes.Buffer
		must(eng.Keys().Export(ctx, &exported))(t)
		must(eng.Keys().BackupTenants(ctx, &backup))(t)

		must(eng.Tenant("acme").Erase(ctx))(t)
		acme.fails(t, eng, engine.ErrErased)
		if names := must(eng.Indexes(ctx))(t); len(names) != 1 {
			t.Errorf("there are still %v", names)
		}
		check(t, eng.Close())

		eng = enginetest.Open(t, restore())
		acme.fails(t, eng, engine.ErrErased)
		must(eng.Keys().Merge(ctx, &exported))(t)
		must(eng.Keys().Merge(ctx, &backup))(t)
		acme.fails(t, eng, engine.ErrErased)
		globex.isWhole(t, eng)
		for event, err := range eng.Events(ctx, engine.ReadTrail, time.Time{}) {
			if check(t, err); event.IDs != nil || event.Unreadable != "erased" {
				t.Errorf("the audit holds %+v", event)
			}
		}
		must(eng.Verify(ctx, engine.VerifyOptions{}))(t)
		must(eng.Keys().Reencrypt(ctx, engine.ReencryptOptions{}))(t)
		check(t, eng.Health(ctx))

		// The dump has brought the ciphertext back, which the statement admits until it is erased again.
		if reached(t, must(eng.Tenant("acme").Status(ctx))(t).Erasure, "its records") || !reached(t, new(must(eng.Tenant("acme").Erase(ctx))(t)), "its records") {
			t.Error("the statement is wrong about the restored records")
		}
	})
}

func reach(t *testing.T, e *engine.Erasure, beginning string) engine.Reach {
	t.Helper()
	for _, r := range e.Reaches {
		if strings.HasPrefix(r.What, beginning) {
			return r
		}
	}
	t.Fatalf("nothing of %q in %+v", beginning, e)
	return engine.Reach{}
}

func reached(t *testing.T, e *engine.Erasure, beginning string) bool {
	return reach(t, e, beginning).Reached
}

// The tombstone only tells a process to stop. This shows that no key is left to disobey it with.
func TestNoCopyOfAnErasedRootIsLeft(t *testing.T) {
	t.Parallel()
	onEveryLayout(t, func(t *testing.T, cfg engine.Config) {
		ctx, eng := t.Context(), enginetest.Create(t, cfg)
		write(t, eng, "acme")
		var sealed []byte
		for row, err := range enginetest.Parts(eng).Ring.Tenants(ctx) {
			check(t, err)
			sealed = row.Sealed
		}
		holds := func(dir, url string) bool {
			if url != "" {
				return bytes.Contains(pgtest.Dump(t, url), hex.AppendEncode(nil, sealed))
			}
			found := false
			_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
				text, _ := os.ReadFile(path)
				found = found || bytes.Contains(text, base64.StdEncoding.AppendEncode(nil, sealed))
				return nil
			})
			return found
		}
		inContent := func() bool { return holds(cfg.Dir, cfg.PostgresURL) }
		inKeyStore := func() bool { return holds(cfg.Tenants.Dir, cfg.Tenants.PostgresURL) }
		if isApart := cfg.Tenants.Dir+cfg.Tenants.PostgresURL != ""; inContent() == isApart || inKeyStore() != isApart {
			t.Fatal("the roots are not where they belong")
		}
		must(eng.Tenant("acme").Erase(ctx))(t)
		if inContent() || inKeyStore() {
			t.Error("the roots are still stored")
		}
	})
}

func TestNoRunningReplicaBringsARootBack(t *testing.T) {
	t.Parallel()
	for name, cfg := range map[string]engine.Config{"beside": withTenants(enginetest.Postgres(t)), "apart": apart(t, withTenants(enginetest.Postgres(t)))} {
		t.Run(name, func(t *testing.T) {
			ctx, eraser, replica := t.Context(), enginetest.Create(t, cfg), enginetest.Open(t, cfg)
			cfg.Keys.Recheck = 0
			unaware := enginetest.Open(t, cfg) // its lease outlasts the test
			acme, globex := write(t, replica, "acme"), write(t, replica, "globex")
			acme.isWhole(t, replica)
			write(t, unaware, "acme")
			dump := pgtest.Dump(t, cfg.PostgresURL, "--clean")

			must(eraser.Tenant("acme").Erase(ctx))(t)
			wantKind(t, acme.index(unaware).Put(ctx, search.Record{ID: "late"}), engine.ErrErased)
			acme.comesToFail(t, replica, engine.ErrErased)
			globex.isWhole(t, replica)

			pgtest.Restore(t, cfg.PostgresURL, dump)
			eventually(t, "a tombstone in the restored store", func() bool {
				wantKind(t, errOf(acme.index(replica).Get(ctx, "flushed")), engine.ErrErased)
				row, _ := enginetest.Parts(eraser).Store.Tenant(ctx, "acme")
				return row.Tombstone != nil
			})
			fresh := enginetest.Open(t, cfg)
			acme.fails(t, fresh, engine.ErrErased)
			globex.isWhole(t, fresh)
		})
	}
}

func TestTheStatementDatesEachBackup(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	onEveryLayout(t, func(t *testing.T, cfg engine.Config) {
		cfg.BackupRetention, cfg.Tenants.BackupRetention = 35*day, 7*day
		eng := enginetest.Create(t, cfg)
		write(t, eng, "acme")
		e := new(must(eng.Tenant("acme").Erase(t.Context()))(t))
		content := reach(t, e, "backups of the content")
		if cfg.Tenants.Dir+cfg.Tenants.PostgresURL == "" {
			if content.Reached || !content.By.Equal(e.Erased.Add(35*day)) {
				t.Errorf("%+v", content)
			}
		} else if keys := reach(t, e, "backups of the key store"); !content.Reached || keys.Reached || !keys.By.Equal(e.Erased.Add(7*day)) {
			t.Errorf("%+v and %+v", content, keys)
		}
		if !reached(t, e, "its root keys") || reached(t, e, `its tokens of the purpose "users.login"`) || !reach(t, e, "running replicas").By.Equal(e.Erased.Add(30*time.Second)) {
			t.Errorf("%+v", e)
		}
		if again := must(eng.Tenant("acme").Erase(t.Context()))(t); !again.Erased.Equal(e.Erased) {
			t.Errorf("erasing again moved the date to %v", again.Erased)
		}
	})
}

func TestTenantsAreTurnedOnForAnInstanceWithContent(t *testing.T) {
	t.Parallel()
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		cfg.Schema = declared()
		ctx, eng := t.Context(), enginetest.Create(t, cfg)
		acme, globex := write(t, eng, "acme"), write(t, eng, "globex")
		write(t, eng, "initech")
		check(t, eng.Close())

		cfg = withTenants(cfg)
		eng = enginetest.Open(t, cfg)
		acme.isWhole(t, eng)
		early := new(must(eng.Tenant("initech").Erase(ctx))(t))
		if reached(t, early, "backups with content from before") || !reached(t, early, "its records") {
			t.Errorf("%+v", early)
		}
		var resealed int
		for done := false; !done; {
			r := must(eng.Keys().Reencrypt(ctx, engine.ReencryptOptions{Limit: 1}))(t)
			done, resealed = r.Done, resealed+r.Resealed
			globex.isWhole(t, eng)
		}
		parts, name := enginetest.Parts(eng), store.Index{Namespace: "acme/agent", Corpus: "notes"}
		stored := [][]byte{must(parts.Store.Changes(ctx, name, store.Cursor{}))(t).Manifest}
		for _, row := range must(parts.Store.Scan(ctx, name, "", 10))(t) {
			stored = append(stored, row.Envelope)
		}
		for _, id := range must(parts.Store.Segments(ctx, name))(t) {
			stored = append(stored, must(parts.Store.Segment(ctx, name, id))(t))
		}
		if resealed != 4 || slices.ContainsFunc(stored, func(sealed []byte) bool { return sealed[0] != envelope.VersionTenant }) {
			t.Errorf("after %d records were resealed, something is still under the instance's keys", resealed)
		}
		if must(parts.Ring.State(ctx))(t).Descriptor.History.Tenancy.Moved.IsZero() {
			t.Error("the end of the move is not recorded")
		}
		check(t, eng.Close())

		t.Log("and then the keys move apart")
		beside := cfg
		cfg = apart(t, cfg)
		eng = enginetest.Open(t, cfg)
		acme.isWhole(t, eng)
		if row := must(enginetest.Parts(eng).Store.Tenant(ctx, "acme"))(t); row.Sealed != nil {
			t.Error("the roots are still beside the content")
		}
		if reached(t, new(must(eng.Tenant("globex").Erase(ctx))(t)), "backups of the content from when the keys were beside it") {
			t.Error("the statement forgets the backups that hold the root")
		}
		check(t, eng.Close())
		wantKind(t, errOf(engine.Open(ctx, beside)), engine.ErrRecoveryRequired)
	})
}

func TestATableThatIsGivenItsTenantLateIsInTheStatement(t *testing.T) {
	t.Parallel()
	ctx, cfg := t.Context(), apart(t, withTenants(enginetest.Postgres(t)))
	notes := schema.Table{Key: []string{"id"}, Seal: map[string]schema.Sealed{"body": {Purpose: "notes.body", Into: "body_sealed"}}}
	cfg.Schema.Tables = map[string]schema.Table{"notes": notes}
	pgtest.Exec(t, cfg.PostgresURL, `CREATE TABLE notes (id int PRIMARY KEY, org text, body_sealed bytea)`)
	eng := enginetest.Create(t, cfg)
	sealed := must(must(eng.Field("notes.body"))(t).Seal(ctx, engine.Key(1), []byte("a note")))(t)
	must(pgtest.Pool(t, cfg.PostgresURL).Exec(ctx, `INSERT INTO notes VALUES (1, 'acme', $1)`, sealed))(t)
	check(t, eng.Close())

	notes.Tenant = "org"
	cfg.Schema.Tables = map[string]schema.Table{"notes": notes}
	check(t, engine.Upgrade(ctx, cfg))
	eng = enginetest.Open(t, cfg)
	must(migrate.ReencryptAll(ctx, eng, migrate.ReencryptOptions{}))(t)
	e := new(must(eng.Tenant("acme").Erase(ctx))(t))
	if !reached(t, e, "its values in the table") || reached(t, e, "backups with content from before it had a key") {
		t.Errorf("%+v", e)
	}
}

func TestDeletingAnErasedTenantsRowsLeavesNoLog(t *testing.T) {
	t.Parallel()
	ctx, cfg := t.Context(), withTenants(enginetest.Postgres(t))
	cfg.Indexes.SweepEvery, cfg.Indexes.FlushAfter = lease, lease
	cfg.Schema.Tables = map[string]schema.Table{"notes": {
		Key: []string{"id"}, Seal: map[string]schema.Sealed{"body": {Purpose: "notes.body", Into: "body_sealed"}},
		Index: &schema.Index{Corpus: "rows", Namespace: "org", Text: []string{"body"}},
	}}
	pgtest.Exec(t, cfg.PostgresURL, `CREATE TABLE notes (id int PRIMARY KEY, org text, body_sealed bytea)`)
	eng, db := enginetest.Create(t, cfg), pgtest.Pool(t, cfg.PostgresURL)
	sealed := must(must(eng.Field("notes.body"))(t).For("acme").Seal(ctx, engine.Key(1), []byte("a note")))(t)
	must(db.Exec(ctx, `INSERT INTO notes VALUES (1, 'acme', $1)`, sealed))(t)
	must(eng.Tenant("acme").Erase(ctx))(t)
	must(db.Exec(ctx, `DELETE FROM notes`))(t)
	eventually(t, "an empty log", func() (empty bool) {
		enginetest.IDs(t, eng.Index("globex", "rows"), search.Query{}) // an idle engine seldom sweeps
		check(t, db.QueryRow(ctx, `SELECT count(*) = 0 FROM sealdex.changes`).Scan(&empty))
		return empty
	})
}
