package migrate

import (
	"context"
	"errors"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg/convert"
	"github.com/sealdex/sealdex/internal/store/postgres"
)

const noRelease = "a release is a number from 1 up, which the host also gives as Config.Release; name one"

// CanRun returns nil if the host's release may run against the instance, and
// [engine.ErrNewerFormat] if a conversion has ruled it out. It is the deploy gate for releases that
// predate Sealdex, and so never call Open. It uses only the Postgres settings and the instance ID
// in cfg, and needs no KEK.
func CanRun(ctx context.Context, cfg engine.Config, release int64) error {
	if release < 0 {
		return base.Errorf(base.ErrInvalid, noRelease)
	}
	settings, err := postgresOf(cfg)
	if err != nil {
		return err
	}
	store, err := postgres.Open(ctx, settings)
	if err != nil {
		return err
	}
	defer store.Close()
	state, err := store.KeyState(ctx)
	switch d := state.Descriptor; {
	case err != nil:
		return err
	case d.Instance != cfg.Instance:
		return base.Errorf(base.ErrRecoveryRequired, "the store holds the instance %q, not %q; correct the instance ID or the store's address", d.Instance, cfg.Instance)
	case release < d.OldestRelease:
		return base.Errorf(base.ErrNewerFormat, "the data needs release %d or later, not %d; deploy one of those, or revert the conversion", d.OldestRelease, release)
	}
	return nil
}

func postgresOf(cfg engine.Config) (postgres.Config, error) {
	switch {
	case cfg.Postgres != nil:
		return postgres.Config{Pool: cfg.Postgres, Schema: cfg.PostgresSchema}, nil
	case cfg.PostgresURL != "":
		return postgres.Config{URL: cfg.PostgresURL, Schema: cfg.PostgresSchema}, nil
	}
	return postgres.Config{}, errNeedsPostgres
}

// runFor runs a stage that older releases cannot survive, and shuts them out if any table gets
// through it.
func (m *Migrator) runFor(ctx context.Context, stage Stage, asked request, goal convert.State) (Report, error) {
	tables, err := m.begin(ctx, stage, asked)
	if err != nil {
		return Report{}, err
	}
	report, err := m.run(ctx, stage, tables)
	return report, errors.Join(err, m.noteReached(ctx, func(t *convert.Target, r *convert.Record) {
		if t.State() >= goal {
			r.Release = max(r.Release, asked.release)
		}
	}))
}

// noteReached is noteRelease for the tables as a stage has left them, perhaps halfway.
func (m *Migrator) noteReached(ctx context.Context, change func(*convert.Target, *convert.Record)) error {
	// A stage that was interrupted may have got a table through.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	tables, err := m.load(ctx)
	if err != nil {
		return err
	}
	return m.noteRelease(ctx, tables, change)
}

// noteRelease changes the tables' records, and then admits the releases that every table allows.
func (m *Migrator) noteRelease(ctx context.Context, tables []*convert.Target, change func(*convert.Target, *convert.Record)) error {
	if err := m.note(ctx, tables, change); err != nil {
		return err
	}
	ledger, err := m.converter.ReadLedger(ctx)
	if err != nil {
		return err
	}
	return m.instance.Keys().SetOldestRelease(ctx, ledger.Oldest())
}
