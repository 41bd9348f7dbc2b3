package migrate_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/pelletier/go-toml/v2"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/hosttest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

func TestMain(m *testing.M) {
	if url := os.Getenv(backfillAt); url != "" {
		os.Exit(backfillProcess(url))
	}
	os.Exit(hosttest.Main(m))
}

// The host's releases.
const (
	beforeSealdex = 6
	releaseN      = 7
	releaseN1     = 8
	releaseN2     = 9
)

const canary = "quixotrelling"

var check = enginetest.Check

func must[T any](value T, err error) func(testing.TB) T { return enginetest.Must(value, err) }

// site is a host's database, with an instance in it and the operator's tools.
type site struct {
	t    testing.TB
	cfg  engine.Config
	pool *pgxpool.Pool
	eng  *engine.Engine
	*migrate.Migrator
}

func declare(text string) (declared schema.Schema, err error) {
	err = toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&declared)
	return declared, err
}

func newSite(t testing.TB, ddl, declaration string) *site {
	t.Helper()
	return siteAt(t, enginetest.Postgres(t), ddl, declaration)
}

func siteAt(t testing.TB, cfg engine.Config, ddl, declaration string) *site {
	t.Helper()
	pgtest.Exec(t, cfg.PostgresURL, ddl)
	cfg.Schema = must(declare(declaration))(t)
	pool := must(pgxpool.ParseConfig(cfg.PostgresURL))(t)
	pool.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec // the tables change under it
	s := &site{t: t, cfg: cfg, pool: must(pgxpool.NewWithConfig(t.Context(), pool))(t), eng: enginetest.Create(t, cfg)}
	t.Cleanup(s.pool.Close)
	s.Migrator = s.with(migrate.Options{BatchRows: 100})
	return s
}

func (s *site) with(o migrate.Options) *migrate.Migrator {
	o.KEKKeptElsewhere = true
	return must(migrate.New(s.eng, o))(s.t)
}

// redeclare restarts the tools with another declaration.
func (s *site) redeclare(declaration string) {
	s.cfg.Schema = must(declare(declaration))(s.t)
	s.eng = enginetest.Open(s.t, s.cfg)
	s.Migrator = s.with(migrate.Options{BatchRows: 100})
}

func (s *site) deploy(release int64) *engine.Engine {
	s.t.Helper()
	cfg := s.cfg
	cfg.Release = release
	return enginetest.Open(s.t, cfg)
}

// advance runs stages as the runbook does.
func (s *site) advance(stages ...migrate.Stage) {
	s.t.Helper()
	for _, stage := range stages {
		if err := s.try(stage); err != nil {
			s.t.Fatalf("%s: %v", stage, err)
		}
	}
}

func (s *site) try(stage migrate.Stage) (err error) {
	switch ctx := s.t.Context(); stage {
	case migrate.Expand:
		err = s.Expand(ctx, releaseN)
	case migrate.Backfill:
		_, err = s.Backfill(ctx, "nightly-1")
	case migrate.Verify:
		_, err = s.Verify(ctx)
	case migrate.Enforce:
		check(s.t, s.deploy(max(releaseN1, s.oldest())).Close())
		_, err = s.Enforce(ctx, max(releaseN1, s.oldest()))
	case migrate.Scrub:
		_, err = s.Scrub(ctx)
	case migrate.Drop:
		check(s.t, s.deploy(releaseN2).Close())
		err = s.Drop(ctx, releaseN2)
	case migrate.Rewrite:
		err = s.Rewrite(ctx)
	case migrate.Revert:
		_, err = s.Revert(ctx)
	case migrate.FinishRevert:
		err = s.FinishRevert(ctx)
	}
	return err
}

func (s *site) oldest() int64 { return must(s.eng.Keys().List(s.t.Context()))(s.t).OldestRelease }

var stages = []migrate.Stage{migrate.Expand, migrate.Backfill, migrate.Verify, migrate.Enforce, migrate.Scrub, migrate.Drop, migrate.Rewrite}

func through(last migrate.Stage) []migrate.Stage { return stages[:slices.Index(stages, last)+1] }

func (s *site) exec(sql string, args ...any) {
	s.t.Helper()
	must(s.pool.Exec(s.t.Context(), sql, args...))(s.t)
}

// text returns the single value of a query.
func (s *site) text(sql string, args ...any) (text string) {
	s.t.Helper()
	check(s.t, s.pool.QueryRow(s.t.Context(), "SELECT coalesce(("+sql+")::text, 'NULL')", args...).Scan(&text))
	return text
}

func (s *site) expect(want, sql string, args ...any) {
	s.t.Helper()
	if got := s.text(sql, args...); got != want {
		s.t.Errorf("%s\n got %s\nwant %s", sql, got, want)
	}
}

func (s *site) seal(purpose string, key engine.RecordKey, value string) engine.Ciphertext {
	s.t.Helper()
	return must(must(s.eng.Field(purpose))(s.t).Seal(s.t.Context(), key, []byte(value)))(s.t)
}

// read is a host's reader of either column. The query selects the envelope and the plaintext.
func (s *site) read(purpose string, key engine.RecordKey, sql string, args ...any) string {
	s.t.Helper()
	var sealed engine.Ciphertext
	var plain []byte
	check(s.t, s.pool.QueryRow(s.t.Context(), sql, args...).Scan(&sealed, &plain))
	value := must(must(s.eng.Field(purpose))(s.t).OpenOr(s.t.Context(), key, sealed, plain))(s.t)
	if value == nil {
		return "NULL"
	}
	return string(value)
}

func expectHits(t testing.TB, ix *engine.Index, text string, want ...string) {
	t.Helper()
	got := enginetest.IDs(t, ix, search.Query{Text: text, Limit: 1000})
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("a search for %q finds %q, want %q", text, got, want)
	}
}

func expectError(t testing.TB, err, kind error, mention string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), mention) {
		t.Fatalf("got the error %v, want %v that mentions %q", err, kind, mention)
	}
	if strings.Contains(err.Error(), canary) {
		t.Errorf("the error quotes content: %v", err)
	}
}

// The smallest table worth converting.
const (
	notesDDL = `CREATE TABLE notes (id bigint PRIMARY KEY, body text, seen boolean);
		INSERT INTO notes SELECT n, 'note ' || n FROM generate_series(1, 300) n`
	notesDeclared = `
		[table.notes]
		key = ["id"]
		seal.body = { purpose = "notes.body", into = "body_sealed" }
		index = { corpus = "notes", namespace = "'all'", text = ["body"] }`
)

func (s *site) note(id int) string {
	s.t.Helper()
	return s.read("notes.body", engine.Key(id), "SELECT body_sealed, body FROM notes WHERE id = $1", id)
}
