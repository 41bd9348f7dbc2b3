package custody

import (
	"errors"
	"os/exec"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine"
	sealed "github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/kmstest"
)

// envelopes returns every stored record, the manifest and every segment, by ID.
func envelopes(t testing.TB, eng *engine.Engine) map[string][]byte {
	ctx, c, all := t.Context(), enginetest.Parts(eng), map[string][]byte{}
	for after := ""; ; {
		rows := must(c.Store.Scan(ctx, messages, after, 1000))(t)
		if len(rows) == 0 {
			break
		}
		for _, row := range rows {
			all[row.ID], after = row.Envelope, row.ID
		}
	}
	changes := must(c.Store.Changes(ctx, messages, store.Cursor{}))(t)
	id := changes.Cursor.Head.Manifest.String()
	all[id] = changes.Manifest
	plain := must(c.Ring.Open(ctx, sealed.ManifestPurpose, records.Key(messages, id), changes.Manifest))(t)
	manifest := must(sealed.DecodeManifest(plain))(t)
	for _, segment := range manifest.Segments {
		all[segment.ID.String()] = must(c.Store.Segment(ctx, messages, segment.ID))(t)
	}
	if len(manifest.Segments) == 0 {
		t.Fatal("there is no segment")
	}
	return all
}

// One instance walks a route on which each ordered pair of custodians is a step, with a new key at
// every stop. So each move also starts from whatever the earlier ones left.
func TestMovingBetweenEveryPairOfCustodians(t *testing.T) {
	t.Parallel()
	route := []int{0, 0, 1, 0, 2, 0, 3, 1, 1, 2, 1, 3, 2, 2, 3, 3, 0}
	steps := map[[2]int]bool{}
	for i := range route[1:] {
		steps[[2]int(route[i:])] = true
	}
	if len(steps) != len(custodians)*len(custodians) {
		t.Fatalf("the route has %d distinct steps", len(steps))
	}

	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		t.Parallel()
		from := custodians[route[0]].newKey(t)
		c := fill(t, under(t, cfg, from))
		for i, stop := range route[1:] {
			t.Logf("from %s to %s", custodians[route[i]].name, custodians[stop].name)
			to := custodians[stop].newKey(t)
			move(t, cfg, c, from, to)
			from = to
		}
	})
}

func move(t *testing.T, cfg engine.Config, c *content, from, to kmstest.Key) {
	eng := enginetest.Open(t, under(t, cfg, from, to))
	before := envelopes(t, eng)
	must(eng.Keys().Rewrap(t.Context(), to.Open(t), engine.RewrapOptions{}))(t)
	check(t, eng.Close())

	if _, err := engine.Open(t.Context(), under(t, cfg, from)); !errors.Is(err, engine.ErrRecoveryRequired) {
		t.Fatalf("with the old KEK alone: %v", err)
	}
	eng = enginetest.Open(t, under(t, cfg, to))
	c.readable(t, eng)
	if !reflect.DeepEqual(envelopes(t, eng), before) {
		t.Fatal("an envelope has changed")
	}
	check(t, eng.Close())
}

func TestMovingToACustomersKeyOverTheOperators(t *testing.T) {
	t.Parallel()
	cfg, operator, customer := enginetest.Embedded(t), kmstest.Vault(t), kmstest.AWS(t)
	layered := kmstest.Key{URL: "layered:" + customer.URL + "|" + operator.URL}
	move(t, cfg, fill(t, under(t, cfg, operator)), operator, layered)
	eng := enginetest.Open(t, under(t, cfg, layered))
	if former := must(eng.Keys().List(t.Context()))(t).FormerKEKs; len(former) > 0 {
		t.Errorf("the operator's key is still needed, yet listed as former: %v", former)
	}
	check(t, eng.Close())
	for _, party := range []kmstest.Key{customer, operator} {
		restore := party.Revoke()
		if _, err := engine.Open(t.Context(), under(t, cfg, layered)); !errors.Is(err, engine.ErrDenied) {
			t.Errorf("with one layer revoked: %v", err)
		}
		restore()
	}
}

func TestARewrapLeavesNoOldWrapAndRemembersTheOldKEK(t *testing.T) {
	t.Parallel()
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		from, to := kmstest.Env(t), kmstest.Env(t)
		fill(t, under(t, cfg, from))
		cfg.BackupRetention = 35 * 24 * time.Hour
		eng := enginetest.Open(t, under(t, cfg, from, to))
		old := keyState(t, eng)
		must(eng.Keys().Rewrap(t.Context(), to.Open(t), engine.RewrapOptions{DryRun: true}))(t)
		if kept := wrapsKept(t, cfg, old); kept != len(old.Keys)+1 {
			t.Fatalf("after a dry run, %d of %d wraps are found", kept, len(old.Keys)+1)
		}
		must(eng.Keys().Rewrap(t.Context(), to.Open(t), engine.RewrapOptions{}))(t)
		if kept := wrapsKept(t, cfg, old); kept > 0 {
			t.Errorf("%d old wraps are still there", kept)
		}
		former := must(eng.Keys().Check(t.Context()))(t).FormerKEKs
		if len(former) != 1 || former[0].KEK != old.Descriptor.KEK || former[0].NeededUntil.Sub(former[0].Replaced) != cfg.BackupRetention {
			t.Errorf("the former KEKs are %+v", former)
		}
	})
}

func TestAReplicaWithOldConfigurationStrandsNoKey(t *testing.T) {
	t.Parallel()
	cfg, old, next := enginetest.Postgres(t), kmstest.Env(t), kmstest.Google(t)
	cfg.Keys.MaxSeals = 32
	c := fill(t, under(t, cfg, old))
	outdated, mover := enginetest.Open(t, under(t, cfg, old)), enginetest.Open(t, under(t, cfg, old, next))
	must(mover.Keys().Rewrap(t.Context(), next.Open(t), engine.RewrapOptions{}))(t)

	// It serves on with the keys that it holds, until it would have to mint or unwrap one.
	c.add(t, outdated, 40)
	if err := outdated.Keys().Rotate(t.Context()); !errors.Is(err, engine.ErrRecoveryRequired) {
		t.Fatalf("it rotated: %v", err)
	}
	check(t, mover.Keys().Rotate(t.Context()))
	notes := must(outdated.Field("notes.body"))(t)
	eventually(t, "it stops sealing", func() bool {
		note, err := notes.Seal(t.Context(), engine.Key(len(c.notes)), []byte("a note"))
		if err == nil {
			c.notes = append(c.notes, note)
		}
		return errors.Is(err, engine.ErrRecoveryRequired)
	})

	restarted := enginetest.Open(t, under(t, cfg, next))
	must(restarted.Keys().Check(t.Context()))(t)
	c.readable(t, restarted)
}

func TestAMovedWrapDoesNotUnwrap(t *testing.T) {
	t.Parallel()
	for _, custodian := range custodians {
		t.Run(custodian.name, func(t *testing.T) {
			key, elsewhere := custodian.newKey(t), enginetest.Embedded(t)
			elsewhere.Instance = "other"
			eng := enginetest.Create(t, under(t, enginetest.Embedded(t), key))
			foreign := keyState(t, enginetest.Create(t, under(t, elsewhere, key))).Keys[0]
			sound := keyState(t, eng)
			for name, edit := range map[string]func(rows []store.Key) []store.Key{
				"row": func(rows []store.Key) []store.Key {
					moved := rows[0]
					moved.ID[0]++
					return append(rows, moved)
				},
				"class":    func(rows []store.Key) []store.Key { rows[0].Class = "moved"; return rows },
				"instance": func(rows []store.Key) []store.Key { return append(rows, foreign) },
			} {
				check(t, enginetest.Parts(eng).Store.UpdateKeys(t.Context(), func(s *store.KeyState) error {
					s.Keys = edit(append([]store.Key{}, sound.Keys...))
					return nil
				}))
				if _, err := eng.Keys().Check(t.Context()); !errors.Is(err, engine.ErrCorrupt) || strings.Count(err.Error(), "does not unwrap") != 1 {
					t.Errorf("moved to another %s: %v", name, err)
				}
			}
		})
	}
}

func TestTheEngineLinksNoCloudSDK(t *testing.T) {
	t.Parallel()
	const module = "github.com/sealdex/sealdex/"
	provider := regexp.MustCompile(`(?m)^(github.com/aws/|cloud.google.com/|google.golang.org/|github.com/googleapis/|github.com/hashicorp/|filippo.io/age).*`)
	linked := func(packages ...string) [][]byte {
		return provider.FindAll(must(exec.Command("go", append([]string{"list", "-deps"}, packages...)...).Output())(t), -1)
	}
	if found := linked(module+"engine", module+"engine/config", module+"custody/env"); len(found) > 0 {
		t.Errorf("it links %s", found)
	}
	if len(linked(module+"custody/vault")) == 0 {
		t.Error("the pattern misses an SDK that is there")
	}
}
