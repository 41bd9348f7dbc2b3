package migrate_test

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

const (
	chatDDL = `CREATE TABLE messages (
		id bigint PRIMARY KEY, agent text NOT NULL DEFAULT 'irc', conversation text NOT NULL DEFAULT '',
		sent timestamptz NOT NULL DEFAULT now(), body text NOT NULL,
		body_tsv tsvector GENERATED ALWAYS AS (to_tsvector('english', body)) STORED);
		ALTER TABLE messages ALTER COLUMN body SET STORAGE EXTERNAL`
	chatDeclared = `
		[table."public.messages"]
		key = ["id"]
		class = "conversation"
		keep = ["agent", "conversation"]
		drop = ["body_tsv"]
		seal.body = { purpose = "messages.body", into = "body_sealed" }
		index = { corpus = "messages", namespace = "agent", text = ["body"], time = "sent", tags = ["conversation"] }`
)

type message struct {
	Conversation, Text string
	Time               time.Time
}

// chat returns the messages in the gzipped JSON Lines file that $SEALDEX_CHAT names, or else
// generates some.
func chat(t testing.TB, generated int) (messages []message) {
	if path := os.Getenv("SEALDEX_CHAT"); path != "" {
		file := must(os.Open(path))(t)
		defer file.Close()
		for lines := json.NewDecoder(must(gzip.NewReader(file))(t)); lines.More(); {
			var m message
			check(t, lines.Decode(&m))
			messages = append(messages, m)
		}
		return messages
	}
	words := strings.Fields(`the a is to my it you how does kernel driver wireless install package upgrade partition
		mount network sound printer screen keyboard laptop server folder password window browser memory broken works`)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range generated {
		text := make([]string, 1+random.IntN(20))
		for j := range text {
			text[j] = words[random.IntN(len(words))]
		}
		messages = append(messages, message{fmt.Sprint("day", i/500), strings.Join(text, " "), time.Unix(1_700_000_000+int64(i), 0)})
	}
	return messages
}

// newChatSite has a server to itself. Message i has the ID i.
func newChatSite(t testing.TB, messages []message, settings ...string) *site {
	cfg := enginetest.Embedded(t)
	cfg.Dir, cfg.PostgresURL = "", pgtest.Start(t, settings...).Database(t)
	cfg.BackupRetention = 35 * 24 * time.Hour
	s := siteAt(t, cfg, chatDDL, chatDeclared)
	must(s.pool.CopyFrom(t.Context(), pgx.Identifier{"messages"}, []string{"id", "conversation", "sent", "body"},
		pgx.CopyFromSlice(len(messages), func(i int) ([]any, error) {
			return []any{i, messages[i].Conversation, messages[i].Time, messages[i].Text}, nil
		})))(t)
	s.exec("CREATE INDEX messages_search ON messages USING gin (body_tsv); CREATE INDEX ON messages (agent)")
	s.exec("VACUUM ANALYZE messages")
	return s
}

// writer inserts, edits and deletes all over the table, and remembers what each row should hold.
type writer struct {
	site   *site
	span   int
	bodies map[int]string
	writes int
	// field is set once the release that writes envelopes has been deployed.
	field atomic.Pointer[engine.Field]
}

// start returns the function that stops the writer and waits for it.
func (w *writer) start() (stop func()) {
	var stopped atomic.Bool
	done := make(chan error, 1)
	go func() {
		random := rand.New(rand.NewPCG(3, uint64(w.writes)))
		var err error
		for ; err == nil && !stopped.Load(); time.Sleep(time.Millisecond) {
			err = w.write(w.site.t.Context(), random)
		}
		done <- err
	}()
	return func() {
		stopped.Store(true)
		check(w.site.t, <-done)
	}
}

func (w *writer) write(ctx context.Context, random *rand.Rand) (err error) {
	w.writes++
	// Negative IDs are behind any cursor.
	id, body := random.IntN(w.span+w.span/4)-w.span/8, fmt.Sprintf("rewritten w%dx", w.writes)
	if random.IntN(5) == 0 {
		delete(w.bodies, id)
		_, err = w.site.pool.Exec(ctx, "DELETE FROM messages WHERE id = $1", id)
		return err
	}
	column, value := "body", any(body)
	if field := w.field.Load(); field != nil {
		column = "body_sealed"
		if value, err = field.Seal(ctx, engine.Key(id), []byte(body)); err != nil {
			return err
		}
	}
	w.bodies[id] = body
	_, err = w.site.pool.Exec(ctx, fmt.Sprintf(
		"INSERT INTO messages (id, %s) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET %[1]s = EXCLUDED.%[1]s", column), id, value)
	return err
}
