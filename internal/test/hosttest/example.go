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
		OrExit("", flag.Set("test.skip", "^Example"))
	}
	defer stopExampleServer()
	return pgtest.Main(m)
}

func stopExampleServer() {
	if exampleServer != nil {
		_ = exampleServer.Stop()
	}
}

// OrExit returns the value, or ends the process and the examples' server if there is an error.
func OrExit[T any](value T, err error) T {
	if err != nil {
		stopExampleServer()
		log.Fatal(err)
	}
	return value
}

// Example runs a script in a new database, and makes an instance there with a declaration in TOML.
func Example(script, declaration string) (*engine.Engine, engine.Config) {
	ctx := context.Background()
	if exampleServer == nil {
		exampleServer = OrExit(pgtest.Launch("", "fsync=off"))
	}
	cfg := engine.Config{
		Instance:    "acme",
		Custody:     []custody.KeyWrapper{OrExit(env.Parse(env.Generate()))},
		PostgresURL: OrExit(exampleServer.CreateDatabase(ctx)),
	}
	OrExit("", toml.Unmarshal([]byte(declaration), &cfg.Schema))
	conn := OrExit(pgx.Connect(ctx, cfg.PostgresURL))
	defer conn.Close(ctx)
	OrExit(conn.Exec(ctx, script))
	return OrExit(engine.Create(ctx, cfg)), cfg
}
