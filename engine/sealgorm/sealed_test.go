package sealgorm_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/sealgorm"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/hosttest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestOnceSealed(t *testing.T) {
	t.Parallel()
	host, db, tap := converted(t, false)
	t.Run("what SQL cannot do is refused, unsent and unlogged", func(t *testing.T) { testRefusals(t, db, tap) })
	t.Run("a reader's query is one audit event", func(t *testing.T) { testAudit(t, host, db) })
	t.Run("a search returns the host's rows in order", func(t *testing.T) { testSearch(t, host, db) })
	t.Run("damage is an error, and never an empty field", func(t *testing.T) { testDamage(t, host, db) })
}

func testRefusals(t *testing.T, db *gorm.DB, tap *tap) {
	var notes []Note
	var users []User
	var texts []string
	var n int64
	const search, blind, own = "sealgorm.Search", "only test it with", "use Create, Save or Updates"
	for name, c := range map[string]struct {
		tx     *gorm.DB
		advice string
	}{
		"equality":                {db.Where("body = ?", canary).Find(&notes), search},
		"a struct":                {db.Where(&Note{Body: canary}).First(&Note{}), search},
		"a literal":               {db.Where("notes.body ILIKE '%walrus%'").Find(&notes), search},
		"a count":                 {db.Model(&Note{}).Where(`"body" LIKE ?`, canary).Count(&n), search},
		"an order":                {db.Order("body DESC").Find(&notes), search},
		"an order by alias":       {db.Model(&Note{}).Select("body AS b").Order("b").Scan(&texts), search},
		"an order by number":      {db.Model(&Note{}).Select("body").Order("1").Scan(&texts), search},
		"a group":                 {db.Model(&Note{}).Group("body").Pluck("count(*)", &texts), search},
		"distinct":                {db.Model(&Note{}).Distinct().Pluck("body", &texts), search},
		"a function":              {db.Model(&User{}).Pluck("extract(year FROM born)", &texts), search},
		"a sum":                   {db.Model(&User{}).Select("sum(visits)").Scan(&n), search},
		"a join":                  {db.Joins("User").Where(`"User".name = ?`, canary).Find(&notes), search},
		"a preload":               {db.Preload("Notes", "body = ?", canary).Find(&users), search},
		"a subquery":              {db.Where("id IN (?)", db.Model(&Note{}).Select("user_id").Where("body = ?", canary)).Find(&users), search},
		"a delete":                {db.Where("body = ?", canary).Delete(&Note{}), search},
		"an update":               {db.Model(&Note{}).Where("body = ?", canary).Update("body", canary), search},
		"FirstOrCreate":           {db.FirstOrCreate(&Note{}, Note{Body: canary}), search},
		"Row":                     {failing(db, db.Model(&Note{}).Where("body = ?", canary).Row().Scan(&n)), search},
		"a dry run":               {db.Session(&gorm.Session{DryRun: true}).Where("body = ?", canary).Find(&notes), search},
		"LIKE on a blind":         {db.Where("email LIKE ?", canary).Find(&users), blind},
		"a function of a blind":   {db.Where("lower(email) = ?", canary).Find(&users), blind},
		"a computed lookup":       {db.Where("email = ? || 'x'", canary).Find(&users), blind},
		"a range of a blind":      {db.Where("email >= ?", canary).Find(&users), blind},
		"a derived table":         {db.Table("(?) AS n", db.Model(&Note{})).Find(&notes), "subquery"},
		"a derived column":        {db.Raw("WITH n AS (SELECT * FROM notes) SELECT id FROM n WHERE n.body = ?", canary).Scan(&n), "subquery"},
		"a union":                 {db.Raw("SELECT * FROM notes UNION SELECT * FROM notes").Scan(&notes), "UNION"},
		"an expression":           {db.Model(&Note{ID: 1}).Update("body", gorm.Expr("body || ?", canary)), "write the result from Go"},
		"a value of no such type": {db.Model(&User{ID: 1}).Update("visits", canary), "not a valid int8"},
		"a qualified assignment":  {db.Model(&Note{ID: 1}).Update("notes.body", canary), own},
		"a raw update":            {db.Exec("UPDATE users SET email = ? WHERE id = 1", canary), own},
		"a raw insert":            {db.Exec("INSERT INTO notes (org, body) VALUES ('acme', ?)", canary), own},
		"a script":                {db.Exec("SET jit = off; UPDATE notes SET body = 'walrus'"), own},
		"a computed key":          {db.Table("notes").Create(map[string]any{"id": gorm.Expr("1 + 800"), "body": canary}), "give it in Go"},
		"a conflict on a sealed":  {db.Clauses(clause.OnConflict{Columns: []clause.Column{{Name: "body"}}, DoNothing: true}).Create(&Note{Body: canary}), "under blind too"},
		"the wrong destination":   {db.Model(&Note{}).Pluck("body", &[]int{}), "does not fit its field"},
	} {
		t.Run(name, func(t *testing.T) { wantRefusal(t, c.tx.Error, c.advice) })
	}
	if sql := db.ToSQL(func(tx *gorm.DB) *gorm.DB { return tx.Save(&User{ID: 1, Email: ann}) }); !strings.Contains(sql, "email_token") || strings.Contains(sql, canary) {
		t.Errorf("ToSQL gave %s", sql)
	}
	leak(t, "sent", &tap.sent)
	leak(t, "logged", &tap.logged)
}

func ids(notes []Note) (all []uint) {
	for _, n := range notes {
		all = append(all, n.ID)
	}
	return all
}

func testSearch(t *testing.T, host *hosttest.Host, db *gorm.DB) {
	enginetest.Check(t, db.Create([]Note{
		{ID: 16, Org: "ACME", Body: "ice ice ice"}, {ID: 17, Org: "acme", Body: "ice ice", Stars: 2}, {ID: 18, Org: "acme", Body: "ice"},
	}).Error)
	enginetest.Check(t, db.Delete(&Note{}, 17).Error)
	want := slices.DeleteFunc(enginetest.IDs(t, host.Index("acme", "notes"), search.Query{Text: "ice"}), func(id string) bool { return id == "17" })

	found := enginetest.Must(sealgorm.Search[Note](db.Preload("User"), "acme", search.Query{Text: "ice"}))(t)
	if fmt.Sprint(ids(found.Rows)) != fmt.Sprint(want) || len(want) != 4 || found.Hits[0].ID != "16" || found.Rows[0].Body != "ice ice ice" {
		t.Fatalf("found %+v; want %v", found, want)
	}
	if last := found.Rows[3]; last.User == nil || last.User.Email != ann {
		t.Errorf("the last has the user %+v", last.User)
	}

	// The best matches fail the condition, and the pages are full all the same.
	starred := db.Scopes(func(db *gorm.DB) *gorm.DB { return db.Where("stars = 1").Or("stars = 2") }).Session(&gorm.Session{})
	var paged []uint
	for q := (search.Query{Text: "ice", Limit: 1}); len(paged) < 2; q.After = found.Next {
		found = enginetest.Must(sealgorm.Search[Note](starred, "acme", q))(t)
		if len(found.Rows) != 1 {
			t.Fatalf("after %v, found %+v", paged, found)
		}
		paged = append(paged, found.Rows[0].ID)
	}
	if slices.Sort(paged); !slices.Equal(paged, []uint{1, 2}) {
		t.Errorf("found %v", paged)
	}

	_, err := sealgorm.Search[User](db, "acme", search.Query{})
	wantRefusal(t, err, "index block")
	_, err = sealgorm.Search[Note](db.Select("body"), "acme", search.Query{})
	wantRefusal(t, err, "select that too")
}

func testAudit(t *testing.T, host *hosttest.Host, db *gorm.DB) {
	as := func(r engine.Reader) *gorm.DB {
		r.Actor, r.Grants = "ann", []engine.Grant{{AllNamespaces: true}}
		return db.WithContext(sealgorm.WithView(t.Context(), host.As(r)))
	}
	var users []User
	enginetest.Check(t, as(engine.Reader{}).Order("id").Find(&users).Error)
	events := host.Reads()
	if len(events) != 1 || events[0].Actor != "ann" || !slices.Equal(events[0].IDs, []string{"1", "2", "3"}) || !strings.Contains(events[0].Purpose, "users.name") {
		t.Errorf("the audit has %+v", events)
	}
	if err := as(engine.Reader{Management: true}).Find(&users).Error; !errors.Is(err, engine.ErrDenied) {
		t.Errorf("management got %v", err)
	}
}

func testDamage(t *testing.T, host *hosttest.Host, db *gorm.DB) {
	pgtest.Damage(t, host.URL, `UPDATE notes SET body_sealed = (SELECT body_sealed FROM notes WHERE id = 2) WHERE id = 1`)
	var texts []string
	for _, tx := range []*gorm.DB{db.Find(&[]Note{}), db.First(&Note{}), db.Model(&Note{}).Select("body").Scan(&texts), db.Preload("Notes").Find(&[]User{})} {
		if !errors.Is(tx.Error, engine.ErrCorrupt) {
			t.Errorf("got %v", tx.Error)
		}
	}
}
