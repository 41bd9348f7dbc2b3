package index_test

import (
	"cmp"
	"context"
	"os"
	"sync/atomic"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func must[T any](value T, err error) func(testing.TB) T { return enginetest.Must(value, err) }

func managerOf(t *testing.T, cfg engine.Config) *index.Manager {
	return enginetest.Parts(enginetest.Create(t, cfg)).Indexes
}

func count(t *testing.T, m *index.Manager, name store.Index) int {
	t.Helper()
	return must(m.Count(t.Context(), name, search.Filter{}))(t)
}

func remove(t *testing.T, m *index.Manager, name store.Index, ids ...string) {
	t.Helper()
	check(t, writer(m).Delete(t.Context(), name, ids, records.Writer{}, func([]string) error { return nil }))
}

// A watchedSealer calls before with the purpose of what it is about to open, or with "" when it is
// asked whether it is usable, and fails with what that returns.
type watchedSealer struct {
	records.Sealer
	before func(purpose string) error
}

func (w watchedSealer) Usable(ctx context.Context) error {
	return cmp.Or(w.before(""), w.Sealer.Usable(ctx))
}

func (w watchedSealer) OpenInPlace(ctx context.Context, purpose, key string, envelope []byte) ([]byte, error) {
	if err := w.before(purpose); err != nil {
		return nil, err
	}
	return w.Sealer.OpenInPlace(ctx, purpose, key, envelope)
}

func watchSealer(cfg *index.Config, before func(namespace, purpose string) error) {
	plain := cfg.Sealer
	cfg.Sealer = func(namespace string) records.Sealer {
		return watchedSealer{plain(namespace), func(purpose string) error { return before(namespace, purpose) }}
	}
}

// opens counts what a manager opens.
type opens struct{ records, segments atomic.Int64 }

func (o *opens) watch(cfg *index.Config) {
	watchSealer(cfg, func(_, purpose string) error {
		switch purpose {
		case records.Purpose:
			o.records.Add(1)
		case index.SegmentPurpose:
			o.segments.Add(1)
		}
		return nil
	})
}

// A readOnly store refuses what an index writes, as a standby does.
type readOnly struct{ index.Store }

var errReadOnly = base.Errorf(base.ErrUnavailable, "the store only reads")

func (readOnly) Commit(context.Context, store.Index, store.Commit) error { return errReadOnly }

func (readOnly) Stage(context.Context, store.Index, store.Head, store.Segment) error {
	return errReadOnly
}
