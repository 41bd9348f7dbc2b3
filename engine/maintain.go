package engine

import (
	"context"
	"io"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store/postgres"
)

// Upgrade brings a Postgres database up to this release's tables, and its triggers up to the
// tracked tables that cfg declares. It needs the right to change both, which running does not, and
// no KEK. It is idempotent. An embedded store needs none.
func Upgrade(ctx context.Context, cfg Config) error {
	if err := cfg.Schema.Validate(); err != nil || cfg.Dir != "" && !cfg.onPostgres() {
		return err
	}
	return postgres.Upgrade(ctx, cfg.postgres())
}

// UpgradeSQL returns what [Upgrade] would run, for the host's own migration tool.
func UpgradeSQL(ctx context.Context, cfg Config) (string, error) {
	if !cfg.onPostgres() {
		return "", base.Errorf(base.ErrInvalid, "only a Postgres store has SQL; name a database")
	}
	if err := cfg.Schema.Validate(); err != nil {
		return "", err
	}
	return postgres.SQL(ctx, cfg.postgres())
}

// Backup writes a consistent copy of an embedded store while it is in use. The copy is as sealed
// as the store, and needs the KEK that is current now.
func (e *Engine) Backup(ctx context.Context, w io.Writer) error {
	return e.instance.Store.Backup(ctx, w)
}

// Vacuum rewrites an embedded store so that its files keep no deleted envelope, and shrink. On
// Postgres it does nothing, since the server vacuums.
func (e *Engine) Vacuum(ctx context.Context) error {
	return e.instance.Store.Vacuum(ctx)
}
