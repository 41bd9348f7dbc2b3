package sealgorm_test

import (
	"errors"
	"testing"

	"gorm.io/gorm"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/sealgorm"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/hosttest"
)

func TestAnErasedTenantsPlaintextIsNotShownDuringAConversion(t *testing.T) {
	t.Parallel()
	url, _ := plaintext(t)
	host := hosttest.In(t, url, declaration(true))
	host.Expand()
	db, _ := connect(t, url, sealgorm.New(host.Engine))
	enginetest.Check(t, db.Create(&Note{Org: "zeta"}).Error)
	enginetest.Must(host.Tenant("zeta").Erase(t.Context()))(t)
	if err := db.First(&Note{}, 4).Error; !errors.Is(err, engine.ErrErased) {
		t.Errorf("got %v", err)
	}
}

func TestRowsFollowTheirTenantAndTheReadersGrants(t *testing.T) {
	t.Parallel()
	host, db, _ := converted(t, true)
	want := func(what string, tx *gorm.DB, kind error) {
		t.Helper()
		if !errors.Is(tx.Error, kind) {
			t.Errorf("%s: got %v; want %v", what, tx.Error, kind)
		}
	}

	// Each tenant has its own tokens, so the same address is unique in each.
	twin := User{Org: "zeta", Email: ann}
	enginetest.Check(t, db.Create(&twin).Error)
	var found User
	enginetest.Check(t, db.Take(&found, User{Org: "zeta", Email: ann}).Error)
	if found.ID != twin.ID {
		t.Errorf("found %+v", found)
	}
	wantRefusal(t, db.Take(&User{}, "email = ?", ann).Error, "WithTenant")
	wantRefusal(t, db.Where("org = ? OR id = 1", "zeta").Take(&User{}, "email = ?", ann).Error, "WithTenant")
	wantRefusal(t, db.Create(&Note{Body: canary}).Error, "this row has none")
	if db.Model(&Note{ID: 1}).Update("org", "zeta").Error == nil {
		t.Error("a row changed tenants and kept its envelope")
	}

	as := func(g engine.Grant) *gorm.DB {
		return db.WithContext(sealgorm.WithView(t.Context(), host.As(engine.Reader{Actor: "ann", Grants: []engine.Grant{g}})))
	}
	acme := as(engine.Grant{Tenants: []string{"acme"}})
	want("its own rows", acme.Find(&[]Note{}, "org = 'acme'"), nil)
	want("a forgotten condition", acme.Find(&[]Note{}), engine.ErrDenied)
	want("another's row", acme.Model(&Note{ID: 4}).Update("body", canary), engine.ErrDenied)
	want("another's token", acme.Take(&User{}, User{Org: "zeta", Email: ann}), engine.ErrDenied)
	want("a read-only grant", as(engine.Grant{Tenants: []string{"acme"}, ReadOnly: true}).Create(&Note{Org: "acme"}), engine.ErrDenied)
	if hits := enginetest.Must(sealgorm.Search[Note](acme, "zeta", search.Query{}))(t); len(hits.Rows) > 0 {
		t.Errorf("found another's %+v", hits.Rows)
	}

	before := len(host.Reads())
	want("every tenant", as(engine.Grant{AllNamespaces: true}).Find(&[]User{}), nil)
	if events := host.Reads()[before:]; len(events) != 2 {
		t.Errorf("two tenants' rows left the events %+v", events)
	}

	enginetest.Must(host.Tenant("zeta").Erase(t.Context()))(t)
	want("an erased row", db.First(&Note{}, 4), engine.ErrErased)
	want("a row for the erased", db.Create(&Note{Org: "zeta"}), engine.ErrErased)
	want("the others", db.Find(&[]Note{}, "org = 'acme'"), nil)
	want("deleting the erased", db.Unscoped().Delete(&Note{}, "org = 'zeta'"), nil)
}
