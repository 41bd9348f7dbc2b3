package examples

import (
	"bytes"
	"encoding/hex"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/rogpeppe/go-internal/diff"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine/config"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/hosttest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// An application has its two versions in the folders plain and sealed, and one database.
type application struct {
	t           *testing.T
	folder, url string
	programs    map[string]string
}

func start(t *testing.T, folder string) *application {
	a := &application{t, folder, pgtest.Database(t), map[string]string{}}
	t.Setenv("DATABASE_URL", a.url)
	t.Setenv("SEALDEX_KEK", env.Generate())
	for _, version := range []string{"plain", "sealed"} {
		a.programs[version] = hosttest.Build(t, "./"+folder+"/"+version)
	}
	return a
}

func (a *application) expect(version, want string, args ...string) {
	a.t.Helper()
	got := hosttest.Run(a.t, a.folder+"/"+version, nil, a.programs[version], args...)
	// GORM's logger reports a slow statement there too, between blank lines and in colour.
	var lines []string
	for line := range strings.Lines(got) {
		if strings.TrimSpace(line) != "" && !strings.Contains(line, "\x1b[") {
			lines = append(lines, line)
		}
	}
	if strings.Join(lines, "") != want {
		a.t.Fatalf("%s %q printed\n%s\nwant\n%s", version, args, got, want)
	}
}

// convert does what sealdex init and sealdex migrate run --offline do.
func (a *application) convert() {
	ctx := a.t.Context()
	cfg := enginetest.Must(config.Load(ctx, a.folder+"/sealed/sealdex.toml", custody.Mux{"env": env.Open}))(a.t)
	m := enginetest.Must(migrate.New(enginetest.Create(a.t, cfg), migrate.Options{KEKKeptElsewhere: true}))(a.t)
	enginetest.Must(m.Run(ctx, migrate.RunOptions{Offline: true, RecoveryPoint: "none"}))(a.t)
}

func (a *application) dumpHolds(word string) bool {
	dump := pgtest.Dump(a.t, a.url)
	return bytes.Contains(dump, []byte(word)) || bytes.Contains(dump, []byte(hex.EncodeToString([]byte(word))))
}

func TestTheGORMApplicationGoesFromPlaintextToSealed(t *testing.T) {
	const ann = "ann@walrus.example"
	a := start(t, "gorm")
	a.expect("plain", "added 1\n", "add", ann, "Walrus rent", "The walrus sent an invoice")
	a.expect("plain", "1 Walrus rent, by "+ann+"\n", "find", "invoices")
	if !a.dumpHolds("alrus") {
		t.Fatal("the plaintext is not in the dump")
	}

	a.convert()
	a.expect("sealed", "added 2\n", "add", ann, "Walrus lunch", "Herring")
	a.expect("sealed", "", "extend", "2", "invoice, invoice")
	a.expect("sealed", "1 Walrus rent: The walrus sent an invoice\n2 Walrus lunch: Herring invoice, invoice\n", "list", ann)
	a.expect("sealed", "2 Walrus lunch, by "+ann+"\n1 Walrus rent, by "+ann+"\n", "find", "invoices")
	if a.dumpHolds("alrus") {
		t.Error("plaintext is left in the dump")
	}
}

func TestTheGORMApplicationChangesAtMostTenLines(t *testing.T) {
	plain, sealed := enginetest.Must(os.ReadFile("gorm/plain/main.go"))(t), enginetest.Must(os.ReadFile("gorm/sealed/main.go"))(t)
	patch := string(diff.Diff("plain", plain, "sealed", sealed))
	_, hunks, _ := strings.Cut(patch, "\n@@")
	// A line that is replaced counts twice here, so the bound holds however lines are counted.
	if changed := strings.Count(hunks, "\n+") + strings.Count(hunks, "\n-"); changed == 0 || changed > 10 {
		t.Errorf("%d lines are added or removed:\n%s", changed, patch)
	}
}

func TestTheSqlcApplicationGoesFromPlaintextToSealed(t *testing.T) {
	a := start(t, "sqlc")
	pgtest.Exec(t, a.url, string(enginetest.Must(os.ReadFile("sqlc/plain/schema.sql"))(t)))
	a.expect("plain", "added 1\n", "add", "Walrus rent", "The walrus sent an invoice")
	a.expect("plain", "1 Walrus rent: The walrus sent an invoice\n", "find", "invoices")

	a.convert()
	a.expect("sealed", "added 2\n", "add", "Walrus lunch", "Herring invoice, invoice")
	a.expect("sealed", "added 3\n", "add", "", "")
	a.expect("sealed", "1 Walrus rent: The walrus sent an invoice\n2 Walrus lunch: Herring invoice, invoice\n3 : \n", "list")
	a.expect("sealed", "2 Walrus lunch: Herring invoice, invoice\n1 Walrus rent: The walrus sent an invoice\n", "find", "invoices")
	if a.dumpHolds("alrus") {
		t.Error("plaintext is left in the dump")
	}

	// What sqlc was told of the table is what the conversion made of it.
	pgtest.Exec(t, a.url, "CREATE SCHEMA told; SET search_path = told;"+string(enginetest.Must(os.ReadFile("sqlc/sealed/schema.sql"))(t)))
	rows, _ := pgtest.Pool(t, a.url).Query(t.Context(), `
		SELECT string_agg(concat_ws(' ', column_name, data_type, is_nullable), ', ' ORDER BY column_name)
		FROM information_schema.columns WHERE table_name = 'notes' AND table_schema IN ('public', 'told') GROUP BY table_schema`)
	if tables := enginetest.Must(pgx.CollectRows(rows, pgx.RowTo[string]))(t); tables[0] != tables[1] {
		t.Errorf("the two differ: %q", tables)
	}
}
