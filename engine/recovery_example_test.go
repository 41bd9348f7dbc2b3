package engine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
)

// scratch returns the configuration of an instance that is yet to be made, and a function that
// removes the folder around it.
func scratch() (engine.Config, func()) {
	dir, err := os.MkdirTemp("", "sealdex-example")
	if err != nil {
		log.Fatal(err)
	}
	kek, _ := env.Parse(env.Generate())
	return engine.Config{
		Instance: "saas", Custody: []custody.KeyWrapper{kek}, Dir: filepath.Join(dir, "data"),
		Schema: schema.Schema{Purposes: map[string]schema.Purpose{"jobs.payload": {}}},
	}, func() { _ = os.RemoveAll(dir) }
}

// started makes the instance, with one message.
func started(ctx context.Context, cfg engine.Config) *engine.Engine {
	eng, err := engine.Create(ctx, cfg)
	if err == nil {
		err = eng.Index("acme/agent-7", "messages").Put(ctx, search.Record{ID: "m1", Text: "The invoice is due"})
	}
	if err != nil {
		log.Fatal(err)
	}
	return eng
}

func ExampleEngine_Backup() {
	ctx := context.Background()
	cfg, remove := scratch()
	defer remove()
	eng := started(ctx, cfg)
	var backup bytes.Buffer
	if err := errors.Join(eng.Backup(ctx, &backup), eng.Close()); err != nil {
		log.Fatal(err)
	}

	cfg.Dir += "-restored"
	report, err := engine.RestoreAndVerify(ctx, cfg, &backup, engine.RestoreOptions{Actor: "ada"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("records:", report.Purposes["sealdex.record"].Opened)
	// Output: records: 1
}

// An envelope in a queue may be under a key that is newer than the backup.
func ExampleKeys_Merge() {
	ctx := context.Background()
	cfg, remove := scratch()
	defer remove()
	eng := started(ctx, cfg)
	var backup, keys bytes.Buffer
	if err := errors.Join(eng.Backup(ctx, &backup), eng.Keys().Rotate(ctx)); err != nil {
		log.Fatal(err)
	}
	payload, _ := eng.Field("jobs.payload")
	queued, _ := payload.Seal(ctx, engine.Key(1), []byte("Summarise the contract"))
	_, err := eng.Keys().Export(ctx, &keys)

	cfg.Dir += "-restored"
	if err := errors.Join(err, eng.Close(), engine.Restore(ctx, cfg.Dir, &backup)); err != nil {
		log.Fatal(err)
	}
	restored, err := engine.Open(ctx, cfg)
	if err != nil {
		log.Fatal(err)
	}
	defer restored.Close()
	if _, err := restored.Keys().Merge(ctx, &keys); err != nil {
		log.Fatal(err)
	}
	payload, _ = restored.Field("jobs.payload")
	plain, err := payload.Open(ctx, engine.Key(1), queued)
	fmt.Println(string(plain), err)
	// Output: Summarise the contract <nil>
}

// A key store that is kept apart needs a backup of its own.
func ExampleRestoreTenants() {
	ctx := context.Background()
	cfg, remove := scratch()
	defer remove()
	cfg.Schema.Tenants = schema.Tenants{Enabled: true, Separator: "/"}
	cfg.Tenants.Dir = cfg.Dir + "-keys"
	eng := started(ctx, cfg)
	var backup bytes.Buffer
	_, err := eng.Keys().BackupTenants(ctx, &backup)
	if err := errors.Join(err, eng.Close(), os.RemoveAll(cfg.Tenants.Dir)); err != nil {
		log.Fatal(err)
	}

	_, err = engine.Open(ctx, cfg)
	fmt.Println("recovery required:", errors.Is(err, engine.ErrRecoveryRequired))
	restored, err := engine.RestoreTenants(ctx, cfg, &backup)
	fmt.Println("tenants:", restored.Tenants, err)
	// Output:
	// recovery required: true
	// tenants: 1 <nil>
}
