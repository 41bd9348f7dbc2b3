package sealgorm_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/sealgorm"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/hosttest"
)

// play makes every use of GORM, and returns what each gave. After a write, it reads both tables whole.
func play(t *testing.T, db *gorm.DB) (transcript []string) {
	db = db.WithContext(sealgorm.WithTenant(t.Context(), "acme"))
	for i, u := range slices.Concat(reads, writes) {
		u.run(db, func(tx *gorm.DB, values ...any) {
			if i >= len(reads) {
				var users []User
				var notes []Note
				values = append(values, &users, &notes, db.Order("id").Find(&users).Error, db.Unscoped().Order("id").Find(&notes).Error)
			}
			failure := tx.Error
			if errors.Is(failure, gorm.ErrDuplicatedKey) {
				failure = gorm.ErrDuplicatedKey // without the index's name
			}
			transcript = append(transcript, fmt.Sprintf("%s: %d rows, error %v, %s", u.name, tx.RowsAffected, failure, enginetest.Must(json.Marshal(values))(t)))
		})
	}
	return transcript
}

// The oracle is GORM itself, on a plaintext database and without the plugin.
func TestGORMBehavesAsItDoesOnPlaintext(t *testing.T) {
	_, db := plaintext(t)
	want := play(t, db)
	for _, line := range want {
		name, _, _ := strings.Cut(line, ":")
		if mayFail := slices.Contains([]string{"First of none", "Create a duplicate", "Update without a condition"}, name); mayFail == strings.Contains(line, "error <nil>") {
			t.Fatalf("on plaintext, %s", line)
		}
	}

	for _, stage := range []struct {
		name                    string
		reach                   func(*hosttest.Host)
		writePlaintext, tenants bool
	}{
		{name: "expanded, writing plaintext", reach: (*hosttest.Host).Expand, writePlaintext: true},
		{name: "expanded", reach: (*hosttest.Host).Expand},
		{name: "enforced", reach: func(h *hosttest.Host) { h.Expand(); h.Enforce() }},
		{name: "sealed", reach: (*hosttest.Host).Convert},
		{name: "sealed, with tenants", reach: (*hosttest.Host).Convert, tenants: true},
	} {
		t.Run(stage.name, func(t *testing.T) {
			t.Parallel()
			url, _ := plaintext(t)
			host := hosttest.In(t, url, declaration(stage.tenants))
			stage.reach(host)
			plugin := sealgorm.New(host.Engine)
			plugin.WritePlaintext = stage.writePlaintext
			db, tap := connect(t, url, plugin)
			for i, got := range play(t, db) {
				if got != want[i] {
					t.Fatalf("got\n%s\nwant\n%s", got, want[i])
				}
			}

			leak(t, "logged", &tap.logged)
			if strings.HasPrefix(stage.name, "expanded") {
				var plain int
				enginetest.Check(t, host.Pool.QueryRow(t.Context(), "SELECT count(body) FROM notes WHERE id > 5").Scan(&plain))
				if (plain > 0) != stage.writePlaintext {
					t.Errorf("%d new notes are in plaintext", plain)
				}
				host.Enforce() // which checks each envelope and token against its plaintext
			} else {
				leak(t, "sent", &tap.sent)
			}
			enginetest.Must(host.Verify(t.Context(), engine.VerifyOptions{}))(t)
		})
	}
}
