package custody

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"filippo.io/age"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/custody/escrow"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/kmstest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

// restoredElsewhere backs an instance up, and restores it in another folder or cluster.
func restoredElsewhere(t *testing.T, cfg engine.Config, eng *engine.Engine) engine.Config {
	if cfg.Dir == "" {
		dump := pgtest.Dump(t, cfg.PostgresURL)
		cfg.PostgresURL = pgtest.Start(t).Database(t)
		pgtest.Restore(t, cfg.PostgresURL, dump)
		return cfg
	}
	var backup bytes.Buffer
	cfg.Dir = filepath.Join(t.TempDir(), "restored")
	check(t, errors.Join(eng.Backup(t.Context(), &backup), engine.Restore(t.Context(), cfg.Dir, &backup)))
	return cfg
}

func TestTheDrill(t *testing.T) {
	t.Parallel()
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		ctx, key := t.Context(), kmstest.Env(t)
		offline, recovery := must(age.GenerateX25519Identity())(t), []custody.KeyWrapper{kmstest.AWS(t).Open(t)}
		c := fill(t, under(t, cfg, key))
		eng := enginetest.Open(t, under(t, cfg, key))
		if list := must(eng.Keys().List(ctx))(t); len(list.Unescrowed) != 1 {
			t.Fatalf("before any copy: %+v", list)
		}
		holders := escrow.Holders{Recipients: []string{offline.Recipient().String()}, RecoveryKeys: recovery}
		file := must(escrow.Create(ctx, key.Open(t).(*env.KEK), cfg.Instance, holders))(t)
		label := must(escrow.Inspect(file))(t)
		for range 2 {
			check(t, eng.Keys().RecordEscrow(ctx, engine.Escrow{KEK: label.KEK, Holders: label.Holders, Created: label.Created}))
		}
		cfg = restoredElsewhere(t, cfg, eng)
		check(t, errors.Join(eng.Close(), os.Remove(key.Name)))

		if _, err := engine.Open(ctx, under(t, cfg, key)); !errors.Is(err, engine.ErrRecoveryRequired) {
			t.Fatalf("without the KEK: %v", err)
		}
		for _, with := range []escrow.Keys{{Identities: offline.String()}, {RecoveryKeys: recovery}} {
			kek, _, err := escrow.Recover(ctx, file, with)
			check(t, err)
			cfg = under(t, cfg)
			cfg.Custody = append(cfg.Custody, kek)
			eng := enginetest.Open(t, cfg)
			check(t, eng.Keys().Rotate(ctx))
			c.add(t, eng, 1)
			c.readable(t, eng)
			if list := must(eng.Keys().List(ctx))(t); len(list.Unescrowed) != 0 || len(list.Escrows) != 1 {
				t.Errorf("with a copy: %+v", list)
			}
			check(t, eng.Close())
		}
	})
}

func TestPostgresRestoredUnderALiveProcessLosesNoKey(t *testing.T) {
	t.Parallel()
	cfg, key := enginetest.Postgres(t), kmstest.Env(t)
	cfg.Keys.MaxSeals = 160 // for blocks of ten
	c := fill(t, under(t, cfg, key))
	live := enginetest.Open(t, under(t, cfg, key))
	dump := pgtest.Dump(t, cfg.PostgresURL, "--clean")
	check(t, live.Keys().Rotate(t.Context()))
	c.add(t, live, 0)

	pgtest.Restore(t, cfg.PostgresURL, fmt.Appendf(nil, "BEGIN;\n%s\nCOMMIT;", dump))
	for range 15 {
		c.add(t, live, 0)
	}
	check(t, live.Close())
	c.readable(t, enginetest.Open(t, under(t, cfg, key)))
}

func TestDestroyLeavesNoWrap(t *testing.T) {
	t.Parallel()
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		ctx, first, second := t.Context(), kmstest.Env(t), kmstest.Env(t)
		c := fill(t, under(t, cfg, first))
		eng := enginetest.Open(t, under(t, cfg, first, second))
		moved := must(eng.Keys().Rewrap(ctx, second.Open(t), engine.RewrapOptions{}))(t)
		state := keyState(t, eng)
		if _, err := eng.Keys().Destroy(ctx, "another"); !errors.Is(err, engine.ErrInvalid) || wrapsKept(t, cfg, state) == 0 {
			t.Fatalf("with the wrong ID: %v", err)
		}
		c.readable(t, eng)

		remains := must(eng.Keys().Destroy(ctx, cfg.Instance))(t)
		if remains.KEK != moved.To || len(remains.FormerKEKs) != 1 || remains.FormerKEKs[0].KEK != moved.From {
			t.Errorf("left to destroy: %+v", remains)
		}
		if kept := wrapsKept(t, cfg, state); kept > 0 {
			t.Errorf("%d wraps are still there", kept)
		}
		eventually(t, "the indexes are dropped", func() bool { return eng.Stats().LoadedIndexes == 0 })
		reading := errOf(index(eng).Get(ctx, c.ids[0]))
		check(t, eng.Close())
		for _, err := range []error{reading, errOf(engine.Open(ctx, under(t, cfg, second)))} {
			if !errors.Is(err, engine.ErrRecoveryRequired) {
				t.Errorf("afterwards: %v", err)
			}
		}
		if _, err := engine.Create(ctx, under(t, cfg, second)); !errors.Is(err, engine.ErrAlreadyExists) {
			t.Errorf("creating over the marker: %v", err)
		}
	})
}

func TestKeyOperationsAreForManagersOfEveryNamespace(t *testing.T) {
	t.Parallel()
	ctx, key := t.Context(), kmstest.Env(t)
	eng := enginetest.Create(t, under(t, enginetest.Embedded(t), key))
	everything := []engine.Grant{{AllNamespaces: true}}
	for _, reader := range []engine.Reader{
		{Actor: "reader", Grants: everything},
		{Actor: "local manager", Management: true, Grants: []engine.Grant{{Namespaces: []string{"agent"}}}},
	} {
		keys := eng.As(reader).Keys()
		for i, err := range []error{
			errOf(keys.List(ctx)), errOf(keys.Check(ctx)), keys.Rotate(ctx), keys.Retire(ctx, ""), keys.RecordEscrow(ctx, engine.Escrow{}),
			errOf(keys.Rewrap(ctx, key.Open(t), engine.RewrapOptions{})), errOf(keys.Reencrypt(ctx, engine.ReencryptOptions{})), errOf(keys.Destroy(ctx, "test")),
		} {
			if !errors.Is(err, engine.ErrDenied) {
				t.Errorf("call %d by the %s: %v", i, reader.Actor, err)
			}
		}
	}
	check(t, eng.As(engine.Reader{Actor: "manager", Management: true, Grants: everything}).Keys().Rotate(ctx))
}
