package crash

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/escrow"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base/vfs"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/embedded"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

const (
	formatOne               = "../fixtures/testdata/format-1"
	migrationVictimVariable = "SEALDEX_CRASHTEST_MIGRATION"
)

// The texts of the fixture's records. The last is only in its log.
var formatOneTexts = map[string]string{
	"0190f3a2-7c4e-7d21-9b55-3f2a6c1d8e90": "The kettle in the kitchen is leaking",
	"vector":                               "Descaling kettles",
	"漢字":                                   "東京の水筒 café",
	"empty":                                "",
	"spare":                                "Nothing to see",
	"logged":                               "A new kettle has come at last, and it is blue and very large",
}

func formatOneConfig(t *testing.T, dir string) engine.Config {
	read := func(name string) []byte { return enginetest.Must(os.ReadFile(filepath.Join(formatOne, name)))(t) }
	kek, _, err := escrow.Recover(ctx, read("escrow.age"), escrow.Keys{Identities: string(read("holder.txt"))})
	ok(t, err)
	cfg := engine.Config{Instance: "fixture", Dir: dir, Custody: []custody.KeyWrapper{kek}}
	cfg.Schema.Purposes = map[string]schema.Purpose{"values.body": {Class: "values"}, "values.hash": {Blind: true}}
	return cfg
}

// formatOneImages returns the fixture's folder, and one restored from its backup.
func formatOneImages(t *testing.T) map[string]image {
	unzip := func(name string) string {
		dir, archive := t.TempDir(), enginetest.Must(zip.OpenReader(filepath.Join(formatOne, name)))(t)
		ok(t, errors.Join(os.CopyFS(dir, archive), archive.Close()))
		return dir
	}
	restored := t.TempDir()
	ok(t, embedded.Restore(ctx, restored, bytes.NewReader(capture(unzip("backup.zip"))["backup"])))
	return map[string]image{"folder": capture(unzip("embedded.zip")), "backup": capture(restored)}
}

// migrate opens a folder, which migrates it, and searches it, which replaces its segments.
func migrate(cfg engine.Config) (*engine.Engine, error) {
	e, err := engine.Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	words, err := e.Index("a", "notes").Rank(ctx, search.Query{Text: "kettle"})
	near, failed := e.Index("a", "notes").Rank(ctx, search.Query{Vector: []float32{1, 0}, Model: "tiny"})
	if err == nil && failed == nil && (len(words.Hits) != 3 || len(near.Hits) != 1) {
		err = fmt.Errorf("the searches find %v and %v", words.Hits, near.Hits)
	}
	if err := errors.Join(err, failed); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

// expectMigrated opens whatever an interrupted migration has left, and finds it whole and finished.
func expectMigrated(t *testing.T, when, dir string) {
	t.Helper()
	e, err := migrate(formatOneConfig(t, dir))
	if err != nil {
		t.Fatalf("%s: %v", when, err)
	}
	defer e.Close()
	var kept struct{ Sealed engine.Ciphertext }
	ok(t, json.Unmarshal(enginetest.Must(os.ReadFile(filepath.Join(formatOne, "embedded.json")))(t), &kept))
	value, opening := enginetest.Must(e.Field("values.body"))(t).Open(ctx, engine.Key("row", 7), kept.Sealed)
	got, reading := texts(e.Index("a", "notes"))
	_, verifying := e.Verify(ctx, engine.VerifyOptions{})
	keys, listing := enginetest.Parts(e).Store.KeyState(ctx)
	if err := errors.Join(opening, reading, verifying, listing); err != nil || !maps.Equal(got, formatOneTexts) || string(value) != "a sealed value" {
		t.Fatalf("%s: got %q and %q: %v", when, got, value, err)
	}
	// A release that reads only format 1 refuses the folder by this number.
	if keys.Descriptor.Format != store.Format {
		t.Fatalf("%s: the format is %d", when, keys.Descriptor.Format)
	}
	if namesTheModel(capture(dir)) {
		t.Fatalf("%s: the model's name is still in the clear", when)
	}
}

func namesTheModel(files image) bool {
	return bytes.Contains(slices.Concat(files[dataName], files[logName]), []byte("notes/tiny"))
}

func TestFormatOneChangesOnlyOnceTheKEKIsProved(t *testing.T) {
	for name, files := range formatOneImages(t) {
		cfg := formatOneConfig(t, files.writeTo(t, t.TempDir()))
		cfg.Custody = []custody.KeyWrapper{kek(0)}
		_, err := engine.Open(ctx, cfg)
		after := capture(cfg.Dir)
		if !errors.Is(err, engine.ErrRecoveryRequired) || !maps.EqualFunc(files, after, bytes.Equal) || !namesTheModel(after) {
			t.Errorf("the %s, after %v, is not as it was", name, err)
		}
	}
}

func TestAMigrationSurvivesAPowerCutAtAnyCall(t *testing.T) {
	t.Parallel()
	for name, files := range formatOneImages(t) {
		for seed := range uint64(share(1, 5)) {
			var cuts []image
			dir := files.writeTo(t, t.TempDir())
			stop := watch(dir, seed, false, func(cut func() image) { cuts = append(cuts, cut()) })
			e, err := migrate(formatOneConfig(t, dir))
			ok(t, err)
			ok(t, e.Close())
			stop()
			t.Logf("the %s migrates in %d calls", name, len(cuts))
			for call := 0; call < len(cuts); call += share(7, 1) {
				expectMigrated(t, fmt.Sprintf("the %s, seed %d, call %d", name, seed, call), cuts[call].writeTo(t, dir))
			}
		}
	}
}

func TestAMigrationSurvivesAKillAtAnyCall(t *testing.T) {
	if orders := os.Getenv(migrationVictimVariable); orders != "" {
		migrateUntilKilled(t, orders)
		return
	}
	t.Parallel()
	for name, files := range formatOneImages(t) {
		kills := 0
		for call := 1; ; call += share(29, 1) {
			dir := files.writeTo(t, t.TempDir())
			cmd := exec.CommandContext(t.Context(), enginetest.Must(os.Executable())(t), "-test.run", "^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), fmt.Sprintf("%s=%q %d", migrationVictimVariable, dir, call))
			output, err := cmd.CombinedOutput()
			if err != nil && bytes.Contains(output, []byte("FAIL")) {
				t.Fatalf("the victim ended by itself (%v): %s", err, output)
			}
			expectMigrated(t, fmt.Sprintf("the %s, killed at call %d", name, call), dir)
			if err == nil {
				break
			}
			kills++
		}
		if kills == 0 {
			t.Fatalf("the %s migrated before it could be killed", name)
		}
	}
}

// migrateUntilKilled kills its own process as a call begins, so the call may get some of the way.
func migrateUntilKilled(t *testing.T, orders string) {
	var dir string
	var last int64
	_, err := fmt.Sscanf(orders, "%q %d", &dir, &last)
	ok(t, err)
	self := enginetest.Must(os.FindProcess(os.Getpid()))(t)
	var calls atomic.Int64
	vfs.Intercept(dir, func(vfs.Call) error {
		switch calls.Add(1) {
		case last:
			go func() { _ = self.Kill() }() // the next call does it again
		case last + 1:
			return self.Kill()
		}
		return nil
	})
	e, err := migrate(formatOneConfig(t, dir))
	ok(t, err)
	ok(t, e.Close())
}
