// Package sealgorm is a GORM plugin that keeps the declared columns of a Postgres database sealed.
// Models and queries stay as they were:
//
//	err := db.Use(sealgorm.Load("sealdex.toml")) // or sealgorm.New(eng)
//
// A write seals each value for its row, a read opens it, and a lookup by a blind column uses its
// token. Whatever SQL cannot do with a sealed column is an error, and is neither sent nor logged.
// [Search] finds rows by their words. No other package of Sealdex links GORM.
package sealgorm

import (
	"context"
	"errors"
	"sync"

	"gorm.io/gorm"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/config"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg/hostrow"
)

// The plugin works at two levels.
//
// A write is changed while it is still GORM's clauses, where each value stands beside its row's key
// (create.go, update.go). Everything else is changed as finished SQL, on its way to the connection,
// since that is the one place which Find, Pluck, Scan, Joins, Preload, subqueries and Raw all pass
// (rewrite.go). With body sealed and email blind,
//
//	SELECT body FROM notes WHERE email = $1
//
// is sent as
//
//	SELECT body_sealed AS "sealdex:1", id::text AS "sealdex:2" FROM notes WHERE (email_token IN ($1))
//
// and GORM is handed a result whose one column is body, opened (result.go). A treated column that is
// named anywhere else stops the statement, so a form that nobody foresaw fails instead of leaking.

// Plugin is the argument of gorm.DB.Use.
type Plugin struct {
	// WritePlaintext is for the first release of a live conversion, which runs beside releases that
	// cannot open an envelope. It writes plaintext until the conversion is enforced.
	WritePlaintext bool

	// Custodians open the KEKs in the file that [Load] names. The default opens env: URLs.
	Custodians custody.Mux

	path string // of that file
	eng  *engine.Engine
	set  *hostrow.Set
	// models holds the *schema.Schema of those that have been seen, and fields their *schema.Field by
	// fieldName. A field's type stands in for that of a column which never held plaintext.
	models, fields sync.Map
}

// New returns the plugin for an engine whose instance is in the same database as GORM's tables.
func New(eng *engine.Engine) *Plugin { return &Plugin{eng: eng} }

// Load returns a plugin that opens its own engine when it is put to use, as a configuration file
// describes. To give the engine a logger, a pool or an audit sink, open it yourself and call [New].
func Load(path string) *Plugin { return &Plugin{path: path} }

// Engine returns the engine of a plugin that is in use. One that [Load] opened is the host's to close,
// if it does not simply exit.
func (p *Plugin) Engine() *engine.Engine { return p.eng }

func (p *Plugin) open(ctx context.Context) error {
	custodians := p.Custodians
	if custodians == nil {
		custodians = custody.Mux{"env": env.Open}
	}
	cfg, err := config.Load(ctx, p.path, custodians)
	if err != nil {
		return err
	}
	p.eng, err = engine.Open(ctx, cfg)
	return err
}

const pluginName = "sealdex"

// Name implements gorm.Plugin.
func (*Plugin) Name() string { return pluginName }

// Initialize implements gorm.Plugin. Use the plugin before AutoMigrate, which would otherwise add
// the plaintext columns again.
func (p *Plugin) Initialize(db *gorm.DB) (err error) {
	if db.Name() != "postgres" {
		return base.Errorf(base.ErrInvalid, "the plugin works on Postgres, and this is %s; seal with Engine.Field", db.Name())
	}
	// One plugin may serve several handles on its database.
	if p.set == nil && p.eng == nil && p.path != "" {
		err = p.open(db.Statement.Context)
	}
	if p.set == nil && err == nil {
		p.set, err = hostrow.NewSet(p.eng)
	}
	if err != nil {
		return err
	}
	db.Dialector = dialector{db.Dialector, p}
	c := db.Callback()
	return errors.Join(
		c.Create().Replace("gorm:create", p.around(c.Create().Get("gorm:create"), (*call).buildCreate)),
		c.Update().Replace("gorm:update", p.around(c.Update().Get("gorm:update"), (*call).buildUpdate)),
		c.Query().Replace("gorm:query", p.around(c.Query().Get("gorm:query"), nil)),
		c.Delete().Replace("gorm:delete", p.around(c.Delete().Get("gorm:delete"), nil)),
		c.Row().Replace("gorm:row", p.around(c.Row().Get("gorm:row"), nil)),
		c.Raw().Replace("gorm:raw", p.around(c.Raw().Get("gorm:raw"), nil)),
	)
}

type (
	viewKey      struct{}
	tenantKey    struct{}
	migratingKey struct{}
)

// WithView returns a context, for gorm.DB.WithContext, under which values are sealed and opened as a
// reader: within its grants, and with an audit event for each query.
func WithView(ctx context.Context, view *engine.View) context.Context {
	return context.WithValue(ctx, viewKey{}, view)
}

// WithTenant returns a context under which a lookup by a blind column is among one tenant's rows. A
// statement that has a condition such as org_id = ? on the tenant's column needs none. It is Field.For
// in the form of a context, since that is what GORM carries to a statement.
func WithTenant(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, tenantKey{}, name)
}

// access is the engine in the caller's hands.
type access interface {
	hostrow.Access
	Index(namespace, corpus string) *engine.Index
}

func (p *Plugin) access(ctx context.Context) access {
	if view, ok := ctx.Value(viewKey{}).(*engine.View); ok {
		return view
	}
	return p.eng
}

func refuse(format string, args ...any) error {
	return base.Errorf(base.ErrInvalid, format, args...)
}
