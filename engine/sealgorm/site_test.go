package sealgorm_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/sealgorm"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/hosttest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestMain(m *testing.M) { os.Exit(hosttest.Main(m)) }

// canary is in every value that must stay sealed.
const canary = "walrus"

type User struct {
	ID      uint
	Org     string
	Email   string `gorm:"uniqueIndex"`
	Name    *string
	Born    sql.NullTime `gorm:"type:date"`
	Visits  int
	Profile map[string]string `gorm:"serializer:json;type:jsonb"`
	Notes   []Note
}

type Note struct {
	ID        uint `gorm:"generated:identity"`
	Org       string
	UserID    *uint
	User      *User
	Slug      *string `gorm:"unique"`
	Body      string  `gorm:"not null;index"`
	Stars     int
	UpdatedAt time.Time
	DeletedAt gorm.DeletedAt
	Labels    []Label `gorm:"many2many:note_labels"`
}

// A Label is not declared, and has a column of the same name as one that is.
type Label struct {
	ID   uint
	Body string
}

func sealed(table string, columns ...string) map[string]schema.Sealed {
	all := map[string]schema.Sealed{}
	for _, column := range columns {
		all[column] = schema.Sealed{Purpose: table + "." + column, Into: column + "_sealed"}
	}
	return all
}

func declaration(tenants bool) schema.Schema {
	users := schema.Table{
		Key: []string{"id"}, Keep: []string{"org"}, Seal: sealed("users", "email", "name", "born", "visits", "profile"),
		Blind: map[string]schema.Blinded{"email": {Purpose: "users.email_token", Into: "email_token"}},
	}
	if tenants {
		users.Tenant = "org"
	}
	return schema.Schema{Tenants: schema.Tenants{Enabled: tenants}, Tables: map[string]schema.Table{
		"users": users,
		"public.notes": {
			Key: []string{"id"}, Keep: []string{"org", "slug"}, Seal: sealed("notes", "body"),
			Index: &schema.Index{Corpus: "notes", Namespace: "lower(org)", Text: []string{"body"}},
		},
	}}
}

// A tap holds all that a *gorm.DB has sent to Postgres, and all that it has logged.
type tap struct {
	mu           sync.Mutex
	sent, logged strings.Builder
}

func (p *tap) TraceQueryStart(ctx context.Context, _ *pgx.Conn, query pgx.TraceQueryStartData) context.Context {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sent.WriteString(query.SQL)
	for _, arg := range query.Args {
		value, err := driver.DefaultParameterConverter.ConvertValue(arg)
		if err != nil {
			value = arg
		}
		fmt.Fprintf(&p.sent, " %s", value)
	}
	p.sent.WriteString("\n")
	return ctx
}

func (*tap) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

func leak(t *testing.T, where string, text *strings.Builder) {
	t.Helper()
	if text.Len() == 0 {
		t.Errorf("nothing was %s", where)
	}
	for line := range strings.Lines(text.String()) {
		if strings.Contains(line, canary) {
			t.Errorf("plaintext was %s: %q", where, line)
		}
	}
}

var now = time.Date(2026, 5, 6, 7, 8, 9, 0, time.UTC)

func connect(t *testing.T, url string, plugins ...gorm.Plugin) (*gorm.DB, *tap) {
	t.Helper()
	p := &tap{}
	cfg := enginetest.Must(pgx.ParseConfig(url))(t)
	cfg.Tracer = p
	pool := stdlib.OpenDB(*cfg)
	t.Cleanup(func() { enginetest.Check(t, pool.Close()) })
	db := enginetest.Must(gorm.Open(postgres.New(postgres.Config{Conn: pool}), &gorm.Config{
		Logger:  logger.New(log.New(&p.logged, "", 0), logger.Config{LogLevel: logger.Info}),
		NowFunc: func() time.Time { return now }, TranslateError: true,
	}))(t)
	for _, plugin := range plugins {
		enginetest.Check(t, db.Use(plugin))
	}
	return db, p
}

// plaintext makes the application's database as it was before it knew Sealdex.
func plaintext(t *testing.T) (url string, db *gorm.DB) {
	t.Helper()
	url = pgtest.Database(t)
	db, _ = connect(t, url)
	enginetest.Check(t, db.AutoMigrate(&User{}, &Note{}, &Label{}))
	enginetest.Check(t, db.Create([]User{
		{
			Org: "acme", Email: "ann@walrus.example", Name: new("Ann walrus"), Born: sql.NullTime{Time: time.Date(1990, 2, 3, 0, 0, 0, 0, time.UTC), Valid: true},
			Visits: 3, Profile: map[string]string{"pet": "walrus"},
			Notes: []Note{
				{Org: "acme", Slug: new("first"), Body: "a walrus on the ice", Stars: 1, Labels: []Label{{Body: "cold"}}},
				{Org: "acme", Slug: new("second"), Body: "walrus tusks, and more ice", Stars: 2},
			},
		},
		{Org: "acme", Email: "bob@walrus.example", Notes: []Note{{Org: "acme", Body: ""}}},
		{Org: "zeta", Email: "zoe@walrus.example", Notes: []Note{{Org: "zeta", Body: "the walrus of zeta, on ice", Stars: 2}}},
	}).Error)
	enginetest.Check(t, db.Create(&Note{Org: "acme", Body: "nobody's walrus"}).Error)
	return url, db
}

// converted returns that database with no plaintext column left, and the plugin in use.
func converted(t *testing.T, tenants bool) (*hosttest.Host, *gorm.DB, *tap) {
	t.Helper()
	url, _ := plaintext(t)
	host := hosttest.In(t, url, declaration(tenants))
	host.Convert()
	db, p := connect(t, url, sealgorm.New(host.Engine))
	return host, db, p
}

func wantRefusal(t *testing.T, err error, advice string) {
	t.Helper()
	if !errors.Is(err, engine.ErrInvalid) || !strings.Contains(err.Error(), advice) || strings.Contains(err.Error(), canary) {
		t.Errorf("got %v; want a refusal that says %q", err, advice)
	}
}
