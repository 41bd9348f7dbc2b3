package replica

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestAStandbyThatLagsBehindARotationIsPromoted(t *testing.T) {
	server := pgtest.Start(t)
	s := newServiceAt(t, server.Database(t))
	a := s.replica()
	a.write(1, "replicated apple")

	// The standby is a copy of the cluster as it is now, which receives nothing more.
	standby := server.DataDir() + ".standby"
	server.Kill()
	s.check(exec.Command("cp", "-a", server.DataDir(), standby).Run())
	server.Restart(t)
	s.eventually("the keys were rotated", func() bool { return a.Keys().Rotate(t.Context()) == nil })
	notes := a.Index(agent, own)
	s.eventually("a record was put", func() bool { return notes.Put(t.Context(), search.Record{ID: "lost"}) == nil })
	body := enginetest.Must(a.Field("messages.body"))(t)
	sealed := enginetest.Must(body.Seal(t.Context(), engine.Key(2), []byte("late apple")))(t)

	server.Kill()
	s.check(errors.Join(os.RemoveAll(server.DataDir()), os.Rename(standby, server.DataDir())))
	s.check(os.WriteFile(filepath.Join(server.DataDir(), "standby.signal"), nil, 0o644))
	server.Restart(t)
	pgtest.Exec(t, server.URL("postgres"), "SELECT pg_promote()")

	// The host's own statement is refused, and then goes through with no help but that it seals again.
	s.eventually("the host's write was taken", func() bool {
		if _, err := s.db.Exec(t.Context(), `INSERT INTO messages (id, body_sealed) VALUES (2, $1)`, sealed); err == nil {
			return true
		}
		_, _ = body.Seal(t.Context(), engine.Key(3), []byte("another request"))
		return false
	})
	s.eventually("a record was put", func() bool { return notes.Put(t.Context(), search.Record{ID: "kept"}) == nil })

	// A process that has only the store reads both, so the first could be killed now.
	b := s.replica()
	if found := enginetest.IDs(t, b.Index(agent, tracked), search.Query{Text: "apple"}); len(found) != 2 {
		t.Errorf("it finds %v", found)
	}
	enginetest.Must(b.Index(agent, own).Get(t.Context(), "kept"))(t)
	b.wantVerified()
}

func TestOneUpdateDoesNotMakeARetiredKeySeal(t *testing.T) {
	s := newService(t)
	a := s.replica()
	a.write(1, "old apple")
	s.check(errors.Join(a.Keys().Rotate(t.Context()), a.Close()))
	s.exec(`UPDATE sealdex.content_keys SET status = CASE WHEN seal_count > 0 THEN 'active' ELSE 'retired' END WHERE purpose_class = 'content'`)

	b := s.replica()
	b.write(2, "new apple")
	b.want("apple", 1, 2)
	if keys := s.count(`SELECT count(DISTINCT substr(body_sealed, 2, 16)) FROM messages`); keys != 2 {
		t.Error("the retired key sealed again")
	}
	if _, err := b.Keys().Check(t.Context()); !errors.Is(err, engine.ErrCorrupt) {
		t.Errorf("the check gives %v", err)
	}
}
