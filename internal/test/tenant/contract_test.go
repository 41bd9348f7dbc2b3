package tenant

import (
	"path/filepath"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/store/keydir"
	"github.com/sealdex/sealdex/internal/store/postgres"
	"github.com/sealdex/sealdex/internal/store/storetest"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestEveryStoreOfTenantsKeepsTheContract(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		storetest.Tenants(t, enginetest.Parts(enginetest.Create(t, cfg)).Store)
	})
	t.Run("folder", func(t *testing.T) { storetest.Tenants(t, keydir.Dir(filepath.Join(t.TempDir(), "a", "b"))) })
	t.Run("database", func(t *testing.T) {
		apart := must(postgres.OpenKeyStore(pgtest.Database(t)))(t)
		defer apart.Close()
		storetest.Tenants(t, apart)
	})
}
