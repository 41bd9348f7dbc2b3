package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

const canary = "quizzically xylophoning"

func TestACanaryLeavesByNoSideDoor(t *testing.T) {
	r := deploy(t)
	ctx, n := t.Context(), r.populate(canary)
	r.contentRoutes(n, canary)
	for _, corpus := range []string{"messages", "memories", "embeddings"} {
		check(t, r.eng.Index(namespace(n.id, n.agent), corpus).Flush(ctx))
	}
	report := must(r.eng.Verify(ctx, engine.VerifyOptions{}))(t)
	for purpose, declared := range must(r.cfg.Schema.AllPurposes())(t) {
		if !declared.Blind && report.Purposes[purpose].Opened == 0 {
			t.Errorf("nothing was written for %s", purpose)
		}
	}

	// Each table in turn refuses every row. Postgres then quotes the row, in its error and its log.
	var responses strings.Builder
	for name, table := range r.cfg.Schema.Tables {
		if len(table.Seal) == 0 {
			continue
		}
		r.ok(n.member, postMessages, n.ids, text(canary))
		failures := strings.Count(r.telemetry(), "postgres 23514")
		alter := "ALTER TABLE " + pgx.Identifier{name}.Sanitize()
		must(r.db.Exec(ctx, alter+" ADD CONSTRAINT refuse CHECK (false) NOT VALID"))(t)
		for _, route := range routes {
			if strings.HasPrefix(route.pattern, "P") && !strings.HasSuffix(route.pattern, "/search") {
				_, response := r.send(n.member, route.pattern, n.ids, canary+" "+name)
				responses.WriteString(response)
			}
		}
		r.drain(ctx)
		must(r.db.Exec(ctx, alter+" DROP CONSTRAINT refuse"))(t)
		if strings.Count(r.telemetry(), "postgres 23514") == failures {
			t.Errorf("no write to %s was made to fail", name)
		}
	}
	for _, route := range routes {
		for _, body := range []string{`{"text": ` + canary, `["` + canary + `"]`, text(strings.Repeat(canary, maxBody/8))} {
			code, response := r.sendBody(n.member, route.pattern, n.ids, body)
			responses.WriteString(response)
			if code == http.StatusOK {
				t.Errorf("%s took a bad body", route.pattern)
			}
		}
	}
	_, response := r.sendBody(n.member, findMessages, n.ids, fmt.Sprintf(`{"text": %[1]q, "after": %[1]q}`, canary))
	responses.WriteString(response)

	scanner := must(migrate.NewScanner(ctx, canary, r.eng))(t)
	for name, emitted := range map[string][]byte{
		"the dump":         pgtest.Dump(t, r.cfg.PostgresURL),
		"the server's log": must(os.ReadFile(pgtest.Shared(t).LogFile()))(t),
		"the telemetry":    []byte(r.telemetry()),
		"the errors":       []byte(responses.String()),
	} {
		found := must(scanner.Stream(ctx, name, bytes.NewReader(emitted)))(t)
		if len(found) > 0 || len(emitted) == 0 {
			t.Errorf("%s, of %d bytes: %+v", name, len(emitted), found)
		}
	}
	found := must(scanner.Stream(ctx, "a search", strings.NewReader(r.ok(n.member, findMessages, n.ids, text(canary)))))(t)
	if len(found) == 0 {
		t.Error("the scanner misses the canary where it is")
	}
}

func TestCoverageIsCleanUntilAColumnIsAdded(t *testing.T) {
	r := deploy(t)
	check(t, must(migrate.Cover(t.Context(), r.cfg))(t).Err())
	must(r.db.Exec(t.Context(), `ALTER TABLE messages ADD summary text`))(t)
	if must(migrate.Cover(t.Context(), r.cfg))(t).Err() == nil {
		t.Error("coverage misses a new column")
	}
}
