package sealgorm_test

import (
	"database/sql"
	"errors"
	"fmt"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// A use is one way in which an application calls GORM. It notes whatever it is given.
type use struct {
	name string
	run  func(db *gorm.DB, note func(tx *gorm.DB, values ...any))
}

// into notes what a call leaves in a new T.
func into[T any](name string, call func(db *gorm.DB, dest *T) *gorm.DB) use {
	return use{name, func(db *gorm.DB, note func(*gorm.DB, ...any)) {
		var dest T
		note(call(db, &dest), &dest)
	}}
}

// write notes the argument of a call, as the call leaves it.
func write[T any](name string, value func() T, call func(db *gorm.DB, value *T) *gorm.DB) use {
	return into(name, func(db *gorm.DB, dest *T) *gorm.DB {
		*dest = value()
		return call(db, dest)
	})
}

func exec(name string, call func(db *gorm.DB) *gorm.DB) use {
	return use{name, func(db *gorm.DB, note func(*gorm.DB, ...any)) { note(call(db)) }}
}

const ann, bob = "ann@walrus.example", "bob@walrus.example"

type summary struct {
	Text  string
	Stars int
}

var reads = []use{
	into("First", func(db *gorm.DB, u *User) *gorm.DB { return db.First(u) }),
	into("First of none", func(db *gorm.DB, u *User) *gorm.DB { return db.First(u, 99) }),
	into("Find", func(db *gorm.DB, u *[]*User) *gorm.DB { return db.Order("id").Find(u) }),
	into("Select without the key", func(db *gorm.DB, n *[]Note) *gorm.DB { return db.Select("Body", "stars").Order("id").Find(n) }),
	into("Omit", func(db *gorm.DB, u *User) *gorm.DB { return db.Omit("name").Take(u, 1) }),
	into("QueryFields", func(db *gorm.DB, u *User) *gorm.DB { return db.Session(&gorm.Session{QueryFields: true}).Last(u) }),
	into("PrepareStmt", func(db *gorm.DB, u *User) *gorm.DB {
		return db.Session(&gorm.Session{PrepareStmt: true}).First(u, "email = ?", ann)
	}),
	into("a smaller struct", func(db *gorm.DB, s *[]struct{ Email string }) *gorm.DB { return db.Model(&User{}).Order("id").Find(s) }),
	into("maps", func(db *gorm.DB, m *[]map[string]any) *gorm.DB { return db.Model(&Note{}).Order("id").Find(m) }),
	into("a map without a model", func(db *gorm.DB, m *map[string]any) *gorm.DB { return db.Table("users").Where("id = 2").Take(m) }),
	into("Pluck", func(db *gorm.DB, s *[]string) *gorm.DB { return db.Model(&Note{}).Order("id").Pluck("body", s) }),
	into("Pluck numbers", func(db *gorm.DB, s *[]int) *gorm.DB { return db.Model(&User{}).Order("id").Pluck("Visits", s) }),
	into("Scan", func(db *gorm.DB, s *[]summary) *gorm.DB {
		return db.Table("notes AS n").Select("n.body text, stars").Order("n.id").Scan(s)
	}),
	into("Raw", func(db *gorm.DB, n *[]Note) *gorm.DB {
		return db.Raw("SELECT * FROM public.notes -- body\n WHERE org <> 'body' AND stars > @n ORDER BY id;", sql.Named("n", 0)).Scan(n)
	}),
	into("Raw with a join", func(db *gorm.DB, m *[]map[string]any) *gorm.DB {
		return db.Raw(`WITH good AS (SELECT id FROM notes WHERE stars > 0)
			SELECT u.email, n.body AS "Text" FROM users u, notes n WHERE n.user_id = u.id AND n.id IN (TABLE good) ORDER BY n.id`).Scan(m)
	}),
	into("Count", func(db *gorm.DB, n *int64) *gorm.DB {
		return db.Model(&User{}).Where("email <> ?", ann).Where("org = 'acme'").Count(n)
	}),
	into("Preload", func(db *gorm.DB, u *[]User) *gorm.DB {
		return db.Preload("Notes", func(db *gorm.DB) *gorm.DB { return db.Order("id") }).Preload("Notes.Labels").Order("id").Find(u)
	}),
	into("Preload with a lookup", func(db *gorm.DB, n *[]Note) *gorm.DB { return db.Preload("User", "email = ?", bob).Order("id").Find(n) }),
	into("Joins", func(db *gorm.DB, n *[]Note) *gorm.DB { return db.Joins("User").Order("notes.id").Find(n) }),
	into("InnerJoins with a lookup", func(db *gorm.DB, n *[]Note) *gorm.DB {
		return db.InnerJoins("User", db.Where(&User{Email: ann})).Order("notes.id").Find(n)
	}),
	into("Distinct rows of a join", func(db *gorm.DB, u *[]User) *gorm.DB {
		return db.Distinct("users.id", "users.email").Joins("JOIN notes ON notes.user_id = users.id").Order("users.id").Find(u)
	}),
	into("grouped by the key", func(db *gorm.DB, u *[]User) *gorm.DB {
		return db.Select("users.*").Joins("JOIN notes ON notes.user_id = users.id").Group("users.id").Having("count(*) > 1").Find(u)
	}),
	into("another table's column of that name", func(db *gorm.DB, n *[]Note) *gorm.DB {
		return db.Where("id IN (SELECT note_id FROM note_labels JOIN labels ON labels.id = label_id WHERE body = ?)", "cold").Find(n)
	}),
	into("a lookup by struct", func(db *gorm.DB, u *User) *gorm.DB { return db.Where(&User{Email: bob}).First(u) }),
	into("a lookup by map", func(db *gorm.DB, u *[]User) *gorm.DB {
		return db.Where(map[string]any{"email": []string{ann, bob, "x"}}).Order("id").Find(u)
	}),
	into("a lookup of none", func(db *gorm.DB, u *[]User) *gorm.DB { return db.Where("email IN ?", []string{}).Find(u) }),
	into("Not and Or", func(db *gorm.DB, u *[]User) *gorm.DB {
		return db.Not(User{Email: ann}).Not("email IN ?", []string{bob}).Where("org = 'acme'").Or("EMAIL = ?", ann).Order("id").Find(u)
	}),
	into("a lookup in a subquery", func(db *gorm.DB, n *[]Note) *gorm.DB {
		return db.Where("stars < ? AND user_id IN (?)", 5, db.Model(&User{}).Select("id").Where("email = ?", ann)).Order("id").Find(n)
	}),
	into("IS NULL", func(db *gorm.DB, u *[]User) *gorm.DB {
		return db.Where("name IS NULL AND email IS NOT NULL").Order("id").Find(u)
	}),
	into("FindInBatches", func(db *gorm.DB, all *[]string) *gorm.DB {
		var batch []Note
		return db.FindInBatches(&batch, 2, func(*gorm.DB, int) error {
			*all = append(*all, batch[0].Body)
			return nil
		})
	}),
	into("Row", func(db *gorm.DB, s *summary) *gorm.DB {
		return failing(db, db.Model(&Note{}).Select("body", "stars").Where("id = ?", 2).Row().Scan(&s.Text, &s.Stars))
	}),
	into("Rows", func(db *gorm.DB, all *[]Note) *gorm.DB {
		rows, err := db.Model(&Note{}).Order("id").Rows()
		if err != nil {
			return failing(db, err)
		}
		defer rows.Close()
		for err == nil && rows.Next() {
			var n Note
			err = db.ScanRows(rows, &n)
			*all = append(*all, n)
		}
		return failing(db, errors.Join(err, rows.Err()))
	}),
	into("generics", func(db *gorm.DB, u *User) *gorm.DB {
		var err error
		*u, err = gorm.G[User](db).Where("email = ?", ann).First(db.Statement.Context)
		return failing(db, err)
	}),
	into("Association", func(db *gorm.DB, n *[]Note) *gorm.DB {
		return failing(db, db.Model(&User{ID: 1}).Order("id").Association("Notes").Find(n))
	}),
}

func failing(db *gorm.DB, err error) *gorm.DB {
	db = db.Session(&gorm.Session{})
	db.Error = err
	return db
}

func aNote(body string) func() Note { return func() Note { return Note{Org: "acme", Body: body} } }

func someNotes(n int) func() []Note {
	return func() (notes []Note) {
		for i := range n {
			notes = append(notes, Note{Org: []string{"acme", "Zeta"}[i%2], Body: fmt.Sprint("walrus ", i)})
		}
		return notes
	}
}

// changing reads a row, changes it and writes it.
func changing[T any](name string, id int, call func(db *gorm.DB, row *T) *gorm.DB) use {
	return into(name, func(db *gorm.DB, row *T) *gorm.DB {
		if tx := db.First(row, id); tx.Error != nil {
			return tx
		}
		return call(db, row)
	})
}

func onConflict(column string, updates clause.Set) clause.OnConflict {
	return clause.OnConflict{Columns: []clause.Column{{Name: column}}, DoUpdates: updates}
}

var writes = []use{
	write("Create", aNote("a new walrus"), func(db *gorm.DB, n *Note) *gorm.DB { return db.Create(n) }),
	write("Create a slice", someNotes(3), func(db *gorm.DB, n *[]Note) *gorm.DB { (*n)[1].ID = 500; return db.Create(n) }),
	write("CreateInBatches", someNotes(5), func(db *gorm.DB, n *[]Note) *gorm.DB { return db.CreateInBatches(n, 2) }),
	write("Create with Select", aNote("a chosen walrus"), func(db *gorm.DB, n *Note) *gorm.DB { return db.Select("Org", "Body").Create(n) }),
	write("Create returning all", aNote("a returned walrus"), func(db *gorm.DB, n *Note) *gorm.DB { return db.Clauses(clause.Returning{}).Create(n) }),
	exec("Create from a map", func(db *gorm.DB) *gorm.DB {
		return db.Model(&User{}).Create(map[string]any{"Org": "acme", "Email": "map@walrus.example", "Visits": 4})
	}),
	exec("Create from maps without a model", func(db *gorm.DB) *gorm.DB {
		return db.Table("notes").Create([]map[string]any{{"org": "acme", "body": "walrus a"}, {"org": "zeta", "body": "walrus b"}})
	}),
	write("Create with associations", func() User {
		return User{Org: "acme", Email: "cy@walrus.example", Profile: map[string]string{"a": "<walrus>"}, Notes: someNotes(2)()}
	}, func(db *gorm.DB, u *User) *gorm.DB { return db.Create(u) }),
	exec("Create a duplicate", func(db *gorm.DB) *gorm.DB { return db.Create(&User{ID: 600, Org: "acme", Email: ann}) }),

	changing("Save", 1, func(db *gorm.DB, u *User) *gorm.DB { u.Name, u.Visits = nil, 9; return db.Save(u) }),
	changing("Save unchanged", 2, func(db *gorm.DB, n *Note) *gorm.DB { return db.Save(n) }),
	changing("Save an empty value", 5, func(db *gorm.DB, n *Note) *gorm.DB { n.Body = ""; return db.Save(n) }),
	changing("Save to another tenant", 5, func(db *gorm.DB, n *Note) *gorm.DB { n.Org, n.Body = "zeta", "a moved walrus"; return db.Save(n) }),
	write("Save a new row with its key", func() Note { return Note{ID: 700, Org: "acme", Body: "a saved walrus"} }, func(db *gorm.DB, n *Note) *gorm.DB { return db.Save(n) }),
	into("Save a slice", func(db *gorm.DB, n *[]Note) *gorm.DB {
		db.Order("id").Find(n, []int{1, 2})
		(*n)[0].Body += ", walrus again"
		*n = append(*n, aNote("one more walrus")())
		return db.Save(n)
	}),
	changing("Update", 1, func(db *gorm.DB, n *Note) *gorm.DB { return db.Model(n).Update("Body", "an updated walrus") }),
	changing("UpdateColumn", 2, func(db *gorm.DB, u *User) *gorm.DB { return db.Model(u).UpdateColumn("email", "rob@walrus.example") }),
	changing("Updates with a struct", 2, func(db *gorm.DB, u *User) *gorm.DB { return db.Model(u).Updates(User{Name: new("Rob walrus")}) }),
	changing("Updates with Select", 2, func(db *gorm.DB, u *User) *gorm.DB {
		return db.Model(u).Select("visits", "born").Updates(User{Email: "no@walrus.example"})
	}),
	changing("Updates with Omit", 2, func(db *gorm.DB, u *User) *gorm.DB {
		return db.Model(u).Omit("email").Updates(map[string]any{"email": "no@walrus.example", "born": "2001-02-03", "name": nil})
	}),
	exec("Updates of nothing", func(db *gorm.DB) *gorm.DB { return db.Model(&User{ID: 1}).Updates(User{}) }),
	exec("Update of a visible column", func(db *gorm.DB) *gorm.DB {
		return db.Model(&Note{}).Where("id < 3").Update("stars", gorm.Expr("stars + ?", 1))
	}),
	exec("Update of many rows", func(db *gorm.DB) *gorm.DB {
		return db.Model(&Note{}).Where("stars = ?", 3).Or("id = 4").Updates(map[string]any{"body": "every walrus", "stars": 7})
	}),
	exec("Update of a model or another", func(db *gorm.DB) *gorm.DB {
		return db.Model(&User{ID: 1}).Where("id = 3 OR id = 1").Update("visits", 11)
	}),
	exec("Update of no row", func(db *gorm.DB) *gorm.DB { return db.Model(&Note{}).Where("stars < 0").Update("body", "no walrus") }),
	exec("Update of a slice of models", func(db *gorm.DB) *gorm.DB { return db.Model(&[]User{{ID: 1}, {ID: 3}}).Update("name", "both walrus") }),
	exec("Update by a lookup", func(db *gorm.DB) *gorm.DB {
		return db.Table("users AS u").Where("u.email = ?", ann).Update("name", "found walrus")
	}),
	exec("Update without a condition", func(db *gorm.DB) *gorm.DB { return db.Model(&Note{}).Update("body", "stray walrus") }),
	exec("Update of the key", func(db *gorm.DB) *gorm.DB {
		return db.Model(&Note{}).Where("id = 700").Updates(map[string]any{"id": 701, "body": "a renumbered walrus"})
	}),
	into("Update returning", func(db *gorm.DB, n *[]Note) *gorm.DB {
		return db.Model(n).Clauses(clause.Returning{}).Where("id = 1").Update("stars", 8)
	}),

	write("upsert on another column", func() []Note {
		return []Note{{Org: "acme", Slug: new("third"), Body: "walrus 3"}, {Org: "acme", Slug: new("first"), Body: "walrus 1"}}
	}, func(db *gorm.DB, n *[]Note) *gorm.DB {
		return db.Clauses(onConflict("slug", clause.AssignmentColumns([]string{"body"}))).Create(n)
	}),
	write("upsert of a value", func() []Note {
		return []Note{{Org: "acme", Slug: new("second")}, {Org: "acme", Slug: new("third")}}
	}, func(db *gorm.DB, n *[]Note) *gorm.DB {
		return db.Clauses(onConflict("slug", clause.Assignments(map[string]any{"body": "a given walrus"}))).Create(n)
	}),
	write("upsert on a constraint", func() Note { return Note{Org: "acme", Slug: new("second"), Body: "walrus 2"} }, func(db *gorm.DB, n *Note) *gorm.DB {
		return db.Clauses(clause.OnConflict{OnConstraint: "uni_notes_slug", UpdateAll: true}).Create(n)
	}),
	write("upsert on a blind column", func() User { return User{Org: "acme", Email: ann, Name: new("upserted walrus")} }, func(db *gorm.DB, u *User) *gorm.DB {
		return db.Clauses(clause.OnConflict{Columns: []clause.Column{{Name: "email"}}, UpdateAll: true}).Create(u)
	}),
	write("upsert that does nothing", func() User { return User{Org: "acme", Email: ann} }, func(db *gorm.DB, u *User) *gorm.DB {
		return db.Clauses(clause.OnConflict{DoNothing: true}).Create(u)
	}),
	into("FirstOrCreate that creates", func(db *gorm.DB, u *User) *gorm.DB {
		return db.Where(User{Org: "acme", Email: "di@walrus.example"}).Attrs(User{Name: new("Di walrus")}).FirstOrCreate(u)
	}),
	into("FirstOrCreate that assigns", func(db *gorm.DB, u *User) *gorm.DB {
		return db.Where(User{Email: "di@walrus.example"}).Assign(User{Visits: 6}).FirstOrCreate(u)
	}),
	into("FirstOrInit", func(db *gorm.DB, u *User) *gorm.DB { return db.FirstOrInit(u, User{Email: "ed@walrus.example"}) }),

	changing("Append", 3, func(db *gorm.DB, u *User) *gorm.DB {
		return failing(db, db.Model(u).Association("Notes").Append(&Note{Org: "zeta", Body: "an appended walrus"}))
	}),
	into("FullSaveAssociations", func(db *gorm.DB, n *Note) *gorm.DB {
		db.Preload("User").First(n, 1)
		n.User.Name = new("a saved walrus")
		return db.Session(&gorm.Session{FullSaveAssociations: true}).Updates(n)
	}),
	exec("a transaction that is partly undone", func(db *gorm.DB) *gorm.DB {
		return failing(db, db.Transaction(func(tx *gorm.DB) error {
			_ = tx.Transaction(func(tx *gorm.DB) error {
				return errors.Join(tx.Model(&Note{ID: 1}).Update("body", "an undone walrus").Error, errors.New("undo"))
			})
			return tx.Model(&Note{ID: 2}).Update("body", "a committed walrus").Error
		}))
	}),
	into("Delete softly, returning", func(db *gorm.DB, n *[]Note) *gorm.DB { return db.Clauses(clause.Returning{}).Delete(n, 2) }),
	exec("Delete by a lookup", func(db *gorm.DB) *gorm.DB { return db.Delete(&User{}, "email = ?", "map@walrus.example") }),
	exec("Exec with a lookup", func(db *gorm.DB) *gorm.DB {
		return db.Exec("UPDATE labels SET body = ? WHERE EXISTS (SELECT FROM users WHERE email = ?)", "warm", ann)
	}),
	exec("AutoMigrate", func(db *gorm.DB) *gorm.DB { return failing(db, db.AutoMigrate(&User{}, &Note{}, &Label{})) }),
}
