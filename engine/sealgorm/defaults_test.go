package sealgorm_test

import (
	"database/sql"
	"testing"
	"time"

	"gorm.io/gorm/clause"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/sealgorm"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/hosttest"
)

// A Card's table has defaults, and the model knows of only two.
type Card struct {
	ID     int64
	Text   string
	Colour *string
	Extras string `gorm:"default:('{}')"`
	Code   string `gorm:"default:gen_random_uuid()"`
	Marks  string
	Icon   []byte
	Due    time.Time
	Size   int
	Remark sql.NullString
}

func TestAColumnThatIsLeftOutGetsItsDefault(t *testing.T) {
	t.Parallel()
	host := hosttest.New(t, `
		CREATE TABLE cards (id bigserial PRIMARY KEY, text text, colour text DEFAULT 'why?', extras jsonb NOT NULL DEFAULT '{}',
			code uuid UNIQUE DEFAULT gen_random_uuid(), marks text[] DEFAULT '{a,"b c"}', icon bytea DEFAULT '\x00ff',
			due timestamptz DEFAULT '2026-05-06 07:08:09Z', size int DEFAULT 3, remark varchar(9) DEFAULT NULL)`,
		schema.Schema{Tables: map[string]schema.Table{"cards": {
			Key: []string{"id"}, Seal: sealed("cards", "text", "colour", "extras", "code", "marks", "icon", "due", "size", "remark"),
			Blind: map[string]schema.Blinded{"code": {Purpose: "cards.code_token", Into: "code_token"}},
		}}})

	for _, stage := range []func(){host.Expand, host.Enforce, host.Drop} {
		stage()
		db, tap := connect(t, host.URL, sealgorm.New(host.Engine))
		enginetest.Check(t, db.Where("true").Delete(&Card{}).Error)

		batch := []Card{{Text: canary}, {Text: canary, Extras: "{}"}}
		enginetest.Check(t, db.Select("Text", "Extras", "Code").Create(&batch).Error)
		enginetest.Check(t, db.Table("cards").Create(map[string]any{"text": canary}).Error)
		again := clause.OnConflict{Columns: []clause.Column{{Name: "id"}}, DoUpdates: clause.AssignmentColumns([]string{"size"})}
		enginetest.Check(t, db.Model(&Card{}).Clauses(again).Create(map[string]any{"id": batch[0].ID}).Error)

		var cards []Card
		enginetest.Check(t, db.Order("id").Find(&cards).Error)
		if len(cards) != 3 || batch[0].Code == "" || cards[0].Code != batch[0].Code || batch[0].Extras != "{}" {
			t.Fatalf("created %+v, and read %+v", batch, cards)
		}
		for _, c := range cards {
			if c.Colour == nil || *c.Colour != "why?" || c.Extras != "{}" || c.Marks != `{"a","b c"}` || string(c.Icon) != "\x00\xff" ||
				!c.Due.Equal(now) || c.Size != 3 || c.Remark.Valid {
				t.Errorf("read %+v", c)
			}
			enginetest.Check(t, db.First(&Card{}, "id = ? AND code = ?", c.ID, c.Code).Error)
		}

		cleared := Card{Marks: "{}"}
		enginetest.Check(t, db.Create(&cleared).Error)
		enginetest.Check(t, db.First(&cleared).Error)
		if cleared.Colour != nil || cleared.Size != 0 {
			t.Errorf("NULL and zero were given, and the row has %+v", cleared)
		}
		leak(t, "sent", &tap.sent)
	}
}
