// Command host is a service written from the earlier release's manual, and is built against both
// releases. It reads the name of a call from each line of its input, and answers with a line of JSON.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/config"
)

var (
	sweep   = flag.Duration("sweep", time.Hour, "how often upkeep runs")
	release = flag.Int64("release", 0, "the host's release")

	ctx  = context.Background()
	cfg  engine.Config
	eng  *engine.Engine
	pool *pgxpool.Pool
	out  strings.Builder
)

func main() {
	flag.Parse()
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		out.Reset()
		reply := map[string]string{}
		if err := attempt(calls[lines.Text()]); err != nil {
			reply["Error"] = err.Error()
		}
		reply["Output"] = out.String()
		check(json.NewEncoder(os.Stdout).Encode(reply))
	}
}

// A failure is an error that check has thrown. Any other panic ends the program.
type failure struct{ error }

func attempt(call func()) (err error) {
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case failure:
			err = thrown
		default:
			panic(thrown)
		}
	}()
	call()
	return nil
}

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func say(values ...any) { fmt.Fprintln(&out, values...) }

func open() {
	cfg = must(config.Load(ctx, "sealdex.toml", custody.Mux{"env": env.Open}))
	cfg.Release, cfg.Indexes.SweepEvery = *release, *sweep
	if *sweep < time.Hour {
		cfg.Indexes.FlushAfter, cfg.Indexes.EraseAfter = *sweep, *sweep
	}
	if cfg.PostgresURL != "" {
		pool = must(pgxpool.New(ctx, cfg.PostgresURL))
	}
	eng = must(engine.Open(ctx, cfg))
}

func field(purpose string) *engine.Field { return must(eng.Field(purpose)) }

func chat() *engine.Index { return eng.Index("a", "chat") }

func view() *engine.View {
	return eng.As(engine.Reader{Actor: "ada", TokenID: "t1", Route: "GET /", Grants: []engine.Grant{{AllNamespaces: true}}})
}
