package config_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine/config"
)

func ExampleLoad() {
	os.Setenv("DATABASE_URL", "postgres://localhost/acme") // the file says "${DATABASE_URL}"

	// A program links only the custodians that it lists here.
	cfg, err := config.Load(context.Background(), "testdata/sealdex.toml", custody.Mux{"env": env.Open})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(cfg.Instance, cfg.PostgresURL, cfg.Schema.Corpora["messages"].Thread)
	// Output: acme postgres://localhost/acme conversation_id
}
