// Package enginetest sets up engines for tests. A package that uses Postgres through it calls
// pgtest.Main from its TestMain.
package enginetest

import (
	"context"
	"crypto/rand"
	"testing"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/instance"
	"github.com/sealdex/sealdex/internal/test/expect"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

// KEK returns a new random KEK.
func KEK(t testing.TB) *env.KEK {
	t.Helper()
	secret := make([]byte, env.Size)
	rand.Read(secret)
	return Must(env.New(secret))(t)
}

// Embedded returns the configuration of an instance in an empty folder.
func Embedded(t testing.TB) engine.Config {
	return engine.Config{Instance: "test", Custody: []custody.KeyWrapper{KEK(t)}, Dir: t.TempDir()}
}

// Postgres returns the configuration of an instance in an empty database.
func Postgres(t testing.TB) engine.Config {
	return engine.Config{Instance: "test", Custody: []custody.KeyWrapper{KEK(t)}, PostgresURL: pgtest.Database(t)}
}

// OnBothStores runs a test once with each of those.
func OnBothStores(t *testing.T, test func(*testing.T, engine.Config)) {
	t.Run("embedded", func(t *testing.T) { test(t, Embedded(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// Create makes the instance, and closes it when the test ends.
func Create(t testing.TB, cfg engine.Config) *engine.Engine {
	t.Helper()
	return closing(t, Must(engine.Create(context.Background(), cfg))(t))
}

// Open opens the instance, and closes it when the test ends.
func Open(t testing.TB, cfg engine.Config) *engine.Engine {
	t.Helper()
	return closing(t, Must(engine.Open(context.Background(), cfg))(t))
}

func closing(t testing.TB, eng *engine.Engine) *engine.Engine {
	t.Cleanup(func() { Check(t, eng.Close()) })
	return eng
}

// Parts returns what is behind an engine, for a test that damages or inspects it.
func Parts(eng *engine.Engine) *instance.Instance { return instance.Of(eng).(*instance.Instance) }

// Check ends the test if there is an error.
var Check = expect.NoError

// Must does the same for a call with a result: Must(f())(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Check(t, err)
		return value
	}
}

// IDs returns the IDs of a search's hits, in order.
func IDs(t testing.TB, ix *engine.Index, q search.Query) []string {
	t.Helper()
	var ids []string
	for _, hit := range Must(ix.Search(context.Background(), q))(t).Hits {
		ids = append(ids, hit.ID)
	}
	return ids
}
