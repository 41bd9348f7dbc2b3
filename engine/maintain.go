package engine

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/instance/audit"
	"github.com/sealdex/sealdex/internal/store/embedded"
)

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

// Restore makes dir an embedded store from what [Engine.Backup] wrote, wholly or not at all. It
// needs no KEK. Before the store seals anything its keys must be rotated, since a restore rewinds
// the count of what each has sealed. [RestoreAndVerify] does that too.
func Restore(ctx context.Context, dir string, backup io.Reader) error {
	return embedded.Restore(ctx, dir, backup)
}

// RestoreOptions say to whom the key trail attributes a restore's rotation, as in [Reader].
type RestoreOptions struct {
	Actor, Route string
}

// RestoreAndVerify restores a backup into cfg.Dir, rotates its data keys, verifies it and closes
// it. The report is nil unless the store is ready to be opened.
func RestoreAndVerify(ctx context.Context, cfg Config, backup io.Reader, o RestoreOptions) (*Report, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	if cfg.Dir == "" {
		return nil, base.Errorf(base.ErrInvalid, "this instance is in Postgres; restore its database, restart every process that uses it, and run `sealdex keys rotate`")
	}
	if err := Restore(ctx, cfg.Dir, backup); err != nil {
		return nil, err
	}
	const unfinished = "%w\nThe files are in place. Once the store opens, run `sealdex keys rotate` and `sealdex verify`"
	e, err := Open(ctx, cfg)
	if err != nil {
		return nil, fmt.Errorf(unfinished, err)
	}
	if err := e.Keys().Rotate(audit.WithCaller(ctx, audit.Caller{Actor: o.Actor, Route: o.Route})); err != nil {
		return nil, errors.Join(fmt.Errorf(unfinished, err), e.Close())
	}
	report, err := e.Verify(ctx, VerifyOptions{})
	return &report, errors.Join(err, e.Close())
}
