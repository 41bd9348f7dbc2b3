package crash

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base/vfs"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

const tenantVictimVariable = "SEALDEX_CRASHTEST_TENANTS"

var tenants = []string{"acme", "globex", "initech"}

// tenantSteps mint, rotate and erase tenants' roots, between their writes.
var tenantSteps = []struct{ verb, tenant string }{
	{"put", "acme"}, {"put", "globex"}, {"flush", "acme"}, {"flush", "globex"}, {"rotate", "acme"}, {"put", "acme"},
	{"put", "initech"}, {"erase", "acme"}, {"put", "globex"}, {"rotate", "globex"}, {"reencrypt", ""},
	{"erase", "initech"}, {"put", "globex"},
}

// tenantConfig keeps the roots in the folder keys, or beside the content if that is "".
func tenantConfig(dir, keys string) engine.Config {
	cfg := config(dir)
	cfg.Schema.Tenants, cfg.Tenants.Dir = schema.Tenants{Enabled: true}, keys
	return cfg
}

func createWithTenants(t *testing.T, keys string) (dir string) {
	dir = t.TempDir()
	ok(t, enginetest.Must(engine.Create(ctx, tenantConfig(dir, keys)))(t).Close())
	return dir
}

// playTenants calls acknowledge with the number of steps done, until one fails.
func playTenants(cfg engine.Config, acknowledge func(done int)) (err error) {
	e, err := engine.Open(ctx, cfg)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Close()) }()
	for at, s := range tenantSteps {
		switch s.verb {
		case "put":
			err = e.Index(s.tenant, "chats").Put(ctx, search.Record{ID: fmt.Sprintf("%02d", at), Text: "amber", Vector: []float32{1}})
		case "flush":
			err = e.Index(s.tenant, "chats").Flush(ctx)
		case "rotate":
			err = e.Tenant(s.tenant).Rotate(ctx)
		case "erase":
			_, err = e.Tenant(s.tenant).Erase(ctx)
		case "reencrypt":
			_, err = e.Keys().Reencrypt(ctx, engine.ReencryptOptions{})
		}
		if err != nil {
			return err
		}
		acknowledge(at + 1)
	}
	return nil
}

var erased = []string{"erased"}

// tenantsAfter returns each tenant's IDs once so many steps are done.
func tenantsAfter(done int) map[string][]string {
	held := map[string][]string{}
	for at, s := range tenantSteps[:min(done, len(tenantSteps))] {
		switch s.verb {
		case "put":
			held[s.tenant] = append(held[s.tenant], fmt.Sprintf("%02d", at))
		case "erase":
			held[s.tenant] = erased
		}
	}
	return held
}

// heldBy returns a tenant's IDs, on which a read and both searches must agree. An erased tenant must
// refuse those and a write, and lose the last of its records when it is erased again.
func heldBy(e *engine.Engine, tenant string) ([]string, error) {
	ix := e.Index(tenant, "chats")
	byWord, err := ix.Rank(ctx, search.Query{Text: "amber"})
	if errors.Is(err, engine.ErrErased) {
		if err := ix.Put(ctx, search.Record{ID: "late"}); !errors.Is(err, engine.ErrErased) {
			return nil, fmt.Errorf("a write of the erased %s gave: %w", tenant, err)
		}
		_, erasing := e.Tenant(tenant).Erase(ctx)
		names, listing := e.Indexes(ctx)
		if slices.Contains(names, engine.IndexName{Namespace: tenant, Corpus: "chats"}) {
			return nil, fmt.Errorf("the erased %s keeps its index", tenant)
		}
		return erased, errors.Join(erasing, listing)
	}
	byVector, ranking := ix.Rank(ctx, search.Query{Vector: []float32{1}})
	all, reading := texts(ix)
	if err := errors.Join(err, ranking, reading); err != nil || len(byWord.Hits) != len(all) || len(byVector.Hits) != len(all) {
		return nil, fmt.Errorf("%s has %d records, and searches find %d and %d: %w", tenant, len(all), len(byWord.Hits), len(byVector.Hits), err)
	}
	return slices.Sorted(maps.Keys(all)), nil
}

// expectTenants finds every tenant as of the last step that was acknowledged, or of the next.
func expectTenants(t *testing.T, when string, cfg engine.Config, acknowledged int) {
	t.Helper()
	when = fmt.Sprintf("%s, after step %d", when, acknowledged)
	e, err := engine.Open(ctx, cfg)
	if err != nil {
		t.Fatalf("%s: %v", when, err)
	}
	defer e.Close()
	before, after := tenantsAfter(acknowledged), tenantsAfter(acknowledged+1)
	for _, tenant := range tenants {
		got, err := heldBy(e, tenant)
		if err != nil || !slices.Equal(got, before[tenant]) && !slices.Equal(got, after[tenant]) {
			t.Fatalf("%s: %s holds %v; want %v or %v: %v", when, tenant, got, before[tenant], after[tenant], err)
		}
	}
	if report, err := e.Verify(ctx, engine.VerifyOptions{}); err != nil {
		t.Fatalf("%s: %v: %+v", when, err, report)
	}
}

func TestPowerCutsWithTenants(t *testing.T) {
	t.Parallel()
	dir := createWithTenants(t, "")
	var acknowledged atomic.Int64
	var cuts []crash
	stop := watch(dir, 1, false, func(cut func() image) {
		cuts = append(cuts, crash{acknowledged: int(acknowledged.Load()), files: cut()})
	})
	ok(t, playTenants(tenantConfig(dir, ""), func(done int) { acknowledged.Store(int64(done)) }))
	stop()
	t.Logf("%d calls", len(cuts))
	for call := 0; call < len(cuts); call += share(13, 1) {
		expectTenants(t, fmt.Sprint("a cut at call ", call), tenantConfig(cuts[call].files.writeTo(t, dir), ""), cuts[call].acknowledged)
	}
}

func TestAnyCallMayFailWithTenants(t *testing.T) {
	t.Parallel()
	for failAt, failed := int64(9), true; failed; failAt += int64(share(47, 3)) {
		cfg, acknowledged := tenantConfig(createWithTenants(t, ""), ""), 0
		var calls atomic.Int64
		stop := vfs.Intercept(cfg.Dir, func(vfs.Call) error {
			if calls.Add(1) == failAt {
				return syscall.EIO
			}
			return nil
		})
		err := playTenants(cfg, func(done int) { acknowledged = done })
		stop()
		if err != nil && !errors.Is(err, engine.ErrUnavailable) {
			t.Fatalf("the failure of call %d gave %v", failAt, err)
		}
		expectTenants(t, fmt.Sprint("the failure of call ", failAt), cfg, acknowledged)
		failed = calls.Load() >= failAt
	}
}

// The victim is killed at a random moment of a step, with its roots beside the content or apart.
func TestKillsWithTenants(t *testing.T) {
	if orders := os.Getenv(tenantVictimVariable); orders != "" {
		var dir, keys string
		_, err := fmt.Sscanf(orders, "%q %q", &dir, &keys)
		ok(t, err)
		ok(t, playTenants(tenantConfig(dir, keys), func(done int) { fmt.Println(done) }))
		return
	}
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 6))
	// The first of these are a first write and the two erasures.
	steps := []int{1, 7, 11, 7, 4, 6, 9, 10, 11}
	for kill := range share(4, 20*len(steps)) {
		keys, during := "", steps[kill%len(steps)]
		if kill%2 == 1 {
			keys = filepath.Join(t.TempDir(), "keys")
		}
		dir := createWithTenants(t, keys)
		cmd := exec.CommandContext(t.Context(), enginetest.Must(os.Executable())(t), "-test.run", "^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), fmt.Sprintf("%s=%q %q", tenantVictimVariable, dir, keys))
		lines := bufio.NewScanner(enginetest.Must(cmd.StdoutPipe())(t))
		ok(t, cmd.Start())
		acknowledged := 0
		for lines.Scan() && lines.Text() != "PASS" {
			done, err := strconv.Atoi(lines.Text())
			if err != nil {
				t.Fatalf("the victim says %q", lines.Text())
			}
			acknowledged = done
			if done == during {
				time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond)
				ok(t, cmd.Process.Kill())
			}
		}
		_ = cmd.Wait() // it was killed, unless it had just finished
		if acknowledged < during {
			t.Fatalf("the victim ended after step %d", acknowledged)
		}
		expectTenants(t, fmt.Sprint("kill ", kill), tenantConfig(dir, keys), acknowledged)
	}
}

// A flipped bit may cost answers. It must not change one, bring back an erased tenant, or get a tenant
// a new root in place of one that cannot be read.
func TestFlippedBitsWithTenants(t *testing.T) {
	t.Parallel()
	source := createWithTenants(t, "")
	ok(t, playTenants(tenantConfig(source, ""), func(int) {}))
	files, want := capture(source), tenantsAfter(len(tenantSteps))
	data, dir, random, noticed := files[dataName], t.TempDir(), rand.New(rand.NewPCG(7, 6)), 0
	judge := func() error {
		e, err := engine.Open(ctx, tenantConfig(files.writeTo(t, dir), ""))
		if err != nil {
			return err
		}
		defer e.Close()
		// This comes first, since a write is what would mint a root.
		failed := e.Index("globex", "other").Put(ctx, search.Record{ID: "new"})
		if status, err := e.Tenant("globex").Status(ctx); err == nil && len(status.Roots) != 2 {
			t.Fatalf("globex has the roots %v", status.Roots)
		}
		for _, tenant := range tenants {
			got, err := heldBy(e, tenant)
			if err == nil && !slices.Equal(got, want[tenant]) || err != nil && !errors.Is(err, engine.ErrCorrupt) {
				t.Fatalf("%s holds %v; want %v: %v", tenant, got, want[tenant], err)
			}
			failed = errors.Join(failed, err)
		}
		return failed
	}
	for range share(8, 1000) {
		at := random.IntN(len(data) - 8)
		for [8]byte(data[at:]) == [8]byte{} {
			at = random.IntN(len(data) - 8)
		}
		bit := byte(1) << random.IntN(8)
		data[at] ^= bit
		err := judge()
		data[at] ^= bit
		if err != nil && !errors.Is(err, engine.ErrCorrupt) {
			t.Fatalf("byte %d: %v", at, err)
		}
		if err != nil {
			noticed++
		}
	}
	t.Logf("%d flips cost an answer", noticed)
}
