package sealgorm_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"gorm.io/gorm"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/sealgorm"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/hosttest"
)

func TestOneProcessRunsThroughAConversion(t *testing.T) {
	t.Parallel()
	url, _ := plaintext(t)
	host := hosttest.In(t, url, declaration(false))
	db, _ := connect(t, url, sealgorm.New(host.Engine))
	wantRefusal(t, db.Create(&Note{Body: canary}).Error, "sealdex migrate run")

	for _, stage := range []func(){host.Expand, host.Enforce, host.Drop} {
		stage()
		var user User
		enginetest.Check(t, db.Select("id", "org", "name").First(&user, "email = ?", ann).Error)
		if *user.Name != "Ann walrus" {
			t.Errorf("read %+v", user)
		}
		enginetest.Check(t, db.Model(&user).Update("visits", 1).Error)
	}

	enginetest.Check(t, db.AutoMigrate(&User{}, &Note{}))
	if db.Migrator().HasColumn(&User{}, "email") || db.Migrator().HasColumn(&Note{}, "body") {
		t.Error("AutoMigrate put a plaintext column back")
	}
}

// A Secret has a key in two parts, and columns that never held plaintext.
type Secret struct {
	Vault  string    `gorm:"primaryKey"`
	ID     string    `gorm:"primaryKey;type:uuid;default:gen_random_uuid()"`
	Serial int64     `gorm:"->"`
	Text   string    `gorm:"default:none"`
	Due    time.Time `gorm:"index"`
	Meta   []byte
	Digest string `gorm:"uniqueIndex"`
}

type Ticket struct {
	ID   int64
	Text string
}

func TestTablesThatNeverHeldPlaintext(t *testing.T) {
	t.Parallel()
	secrets := schema.Table{
		Key: []string{"vault", "id"}, Seal: sealed("secrets", "text", "due"),
		Blind: map[string]schema.Blinded{"digest": {Purpose: "secrets.digest", Into: "digest_token"}},
		Index: &schema.Index{Corpus: "secrets", Namespace: "'all'", Text: []string{"text"}},
	}
	secrets.Seal["meta"] = schema.Sealed{Purpose: "secrets.meta", Into: "meta_sealed", Clear: []string{"kind"}, ClearInto: "meta_clear"}
	host := hosttest.New(t, `
		CREATE TABLE secrets (vault text, id uuid DEFAULT gen_random_uuid(), serial bigserial, PRIMARY KEY (vault, id),
			text_sealed bytea, due_sealed bytea, meta_sealed bytea, meta_clear jsonb, digest_token bytea);
		CREATE TABLE memos (id bigint PRIMARY KEY, text_sealed bytea) PARTITION BY RANGE (id);
		CREATE TABLE early_memos PARTITION OF memos DEFAULT;
		CREATE TABLE tickets (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, text_sealed bytea)`,
		schema.Schema{Tables: map[string]schema.Table{
			"secrets": secrets,
			"memos":   {Key: []string{"id"}, Seal: sealed("memos", "text")},
			"tickets": {Key: []string{"id"}, Seal: sealed("tickets", "text")},
		}})
	db, tap := connect(t, host.URL, sealgorm.New(host.Engine))
	enginetest.Check(t, db.AutoMigrate(&Secret{}))

	rows := []Secret{
		{Vault: "a/b", Text: "a walrus", Due: now, Meta: []byte(`{"kind": "pin", "code": "walrus"}`), Digest: "walrus 1"},
		{Vault: "a/b", ID: "0A000000-0000-4000-8000-00000000000F", Digest: "walrus 2"},
	}
	enginetest.Check(t, db.Create(&rows).Error)
	if uuid.Validate(rows[0].ID) != nil {
		t.Errorf("the generated ID is %q", rows[0].ID)
	}
	if err := db.Create(&Secret{Vault: "c", Digest: "walrus 1"}).Error; !errors.Is(err, gorm.ErrDuplicatedKey) {
		t.Errorf("got %v; want AutoMigrate to have made the tokens unique", err)
	}

	// A value that is only blind cannot be read, and saving its row must not replace its token.
	var got Secret
	enginetest.Check(t, db.First(&got, "meta_clear ->> 'kind' = ?", "pin").Error)
	enginetest.Check(t, db.Save(&got).Error)
	wantRefusal(t, db.Save([]Secret{got}).Error, "would replace its token")
	wantRefusal(t, db.Model(&Secret{}).Pluck("digest", &[]string{}).Error, "only blind")
	got = Secret{}
	enginetest.Check(t, db.First(&got, Secret{Digest: "walrus 1"}).Error)
	if got.Text != "a walrus" || !got.Due.Equal(now) || !slices.Equal(got.Meta, rows[0].Meta) {
		t.Errorf("read %+v", got)
	}

	found := enginetest.Must(sealgorm.Search[Secret](db, "all", search.Query{Text: "none"}))(t)
	if len(found.Rows) != 1 || found.Rows[0].ID != "0a000000-0000-4000-8000-00000000000f" {
		t.Errorf("found %+v", found)
	}

	type Memo Ticket
	var memo Memo
	enginetest.Check(t, db.Table("early_memos").Create(&Memo{1, canary}).Error)
	enginetest.Check(t, db.Table("early_memos").First(&memo).Error)
	if memo.Text != canary {
		t.Errorf("a partition gave %+v", memo)
	}

	tickets := make([]Ticket, 1500) // more than are opened at once
	tickets[1499].Text = canary
	enginetest.Check(t, db.Create(&tickets).Error)
	enginetest.Check(t, db.Order("id").Find(&tickets).Error)
	if len(tickets) != 1500 || tickets[1499] != (Ticket{1500, canary}) {
		t.Errorf("read %d tickets", len(tickets))
	}
	leak(t, "sent", &tap.sent)
	leak(t, "logged", &tap.logged)
}
