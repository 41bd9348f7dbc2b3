package sealgorm_test

import (
	"testing"

	"github.com/sealdex/sealdex/engine/sealgorm"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/hosttest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestAViewNeitherHidesContentNorTakesPlaintext(t *testing.T) {
	t.Parallel()
	url, _ := plaintext(t)
	host := hosttest.In(t, url, declaration(false))
	host.Expand()
	pgtest.Exec(t, url, `CREATE VIEW live AS SELECT * FROM notes; CREATE VIEW recent AS SELECT * FROM live; CREATE VIEW ids AS SELECT id FROM notes`)
	db, _ := connect(t, url, sealgorm.New(host.Engine))

	var notes []Note
	var bodies []string
	wantRefusal(t, db.Table("recent").Find(&notes).Error, "is a view of notes.body")
	wantRefusal(t, db.Table("live").Pluck("body", &bodies).Error, "is a view")
	wantRefusal(t, db.Raw("SELECT l.* FROM public.live l").Scan(&notes).Error, "is a view")
	wantRefusal(t, db.Table("live").Create(&Note{Body: canary}).Error, "is a view")
	wantRefusal(t, db.Table("live").Where("true").Update("body", canary).Error, "is a view")

	var count int64
	enginetest.Check(t, db.Table("live").Where("deleted_at IS NULL").Count(&count).Error)
	enginetest.Check(t, db.Table("ids").Unscoped().Find(&notes).Error)
	enginetest.Check(t, db.Where("id IN (SELECT id FROM recent)").Find(&notes).Error)
	if count == 0 || len(notes) != int(count) || notes[0].Body == "" {
		t.Errorf("%d notes were read of %d", len(notes), count)
	}
}
