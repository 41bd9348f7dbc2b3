package hosttest

import (
	"context"
	"flag"
	"log"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/pelletier/go-toml/v2"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/internal/test/testenv"
)

// exampleServer is started by the first example, which has no testing.T to share one through.
var exampleServer *pgtest.Server

// Main is pgtest.Main for a package whose examples call [Example].
func Main(m *testing.M) int {
	flag.Parse()
	// An example cannot skip itself. The package's tests report that Postgres is missing.
	if _, err := testenv.Find("initdb"); err != nil {
		orExit("", flag.Set("test.skip", "^Example"))
	}
	defer stopExampleServer()
	return pgtest.Main(m)
}

func stopExampleServer() {
	if exampleServer != nil {
		_ = exampleServer.Stop()
	}
}

func orExit[T any](value T, err error) T {
	if err != nil {
		stopExampleServer()
		log.Fatal(err)
	}
	return value
}

// Example runs a script in a new database, and makes an instance there with a declaration in TOML.
func Example(script, declaration string) (eng *engine.Engine, url string) {
	ctx := context.Background()
	if exampleServer == nil {
		exampleServer = orExit(pgtest.Launch("", "fsync=off"))
	}
	cfg := engine.Config{
		Instance:    "acme",
		Custody:     []custody.KeyWrapper{orExit(env.Parse(env.Generate()))},
		PostgresURL: orExit(exampleServer.CreateDatabase(ctx)),
	}
	orExit("", toml.Unmarshal([]byte(declaration), &cfg.Schema))
	conn := orExit(pgx.Connect(ctx, cfg.PostgresURL))
	defer conn.Close(ctx)
	orExit(conn.Exec(ctx, script))
	return orExit(engine.Create(ctx, cfg)), cfg.PostgresURL
}
