package engine

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/convert"
	"github.com/sealdex/sealdex/internal/store/postgres"
)

// UpgradeOption changes what [Upgrade] and [UpgradeSQL] do.
type UpgradeOption struct{ untrack []string }

// Untrack stops tracking the tables of these corpora, and removes their indexes. The configuration
// must no longer declare them. Their rows stay as they are, and stay guarded.
func Untrack(corpora ...string) UpgradeOption { return UpgradeOption{untrack: corpora} }

// Upgrade brings a Postgres database up to this release's tables, and the triggers that guard and
// track the host's tables up to what cfg declares. It needs the right to change both, which running
// does not, and no KEK. It is idempotent. It leaves an embedded store alone, since [Open] migrates that.
//
// It refuses a configuration that leaves out a tracked table, unless [Untrack] names its corpus.
func Upgrade(ctx context.Context, cfg Config, options ...UpgradeOption) error {
	if err := cfg.Schema.Validate(); err != nil || cfg.Dir != "" && !cfg.onPostgres() {
		return err
	}
	return postgres.Upgrade(ctx, cfg.upgrading(options))
}

// UpgradeSQL returns what [Upgrade] would run, for the host's own migration tool. It is one
// statement, which is all or nothing within a transaction or without one.
func UpgradeSQL(ctx context.Context, cfg Config, options ...UpgradeOption) (string, error) {
	if !cfg.onPostgres() {
		return "", base.Errorf(base.ErrInvalid, "only a Postgres store has SQL; name a database")
	}
	if err := cfg.Schema.Validate(); err != nil {
		return "", err
	}
	return postgres.SQL(ctx, cfg.upgrading(options))
}

func (c *Config) upgrading(options []UpgradeOption) postgres.Config {
	settings := c.postgres()
	settings.AlsoUpgrade = func(ctx context.Context, tx pgx.Tx) (string, error) {
		return convert.UpgradeSQL(ctx, tx, c.Schema, pg.Schema(cmp.Or(c.PostgresSchema, postgres.DefaultSchema)))
	}
	for _, option := range options {
		settings.Untrack = append(settings.Untrack, option.untrack...)
	}
	return settings
}
