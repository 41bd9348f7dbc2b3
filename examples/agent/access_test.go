package main

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/engine"
)

func TestAnUngrantedOrForeignIDIsNotFoundOnEveryRoute(t *testing.T) {
	r := deploy(t)
	ours, theirs := r.populate("heron"), r.populate("walrus")
	before := r.contentRoutes(theirs, "walrus")
	past := time.Now().Add(-time.Minute)
	ungranted := map[string]string{
		"no grant":          must(r.addToken(t.Context(), "member", false))(t),
		"an expired grant":  must(r.addToken(t.Context(), "member", false, grant{Agent: theirs.agent, Expires: &past}))(t),
		"another's member":  ours.member,
		"another's manager": ours.manager,
	}
	outsider := must(r.addToken(t.Context(), "outsider", false, grant{Agent: theirs.agent}))(t)

	for _, route := range routes {
		notFound := func(who, token string, known ids) {
			code, response := r.send(token, route.pattern, known, "walrus")
			if code != http.StatusNotFound || response != "Not Found\n" {
				t.Errorf("%s, with %s: %d %s", route.pattern, who, code, response)
			}
		}
		for who, token := range ungranted {
			notFound(who, token, theirs.ids)
		}
		for name, foreign := range theirs.ids {
			if strings.Contains(route.pattern, "{"+name+"}") {
				notFound("a foreign "+name, ours.member, ours.with(name, foreign))
				notFound("a missing "+name, ours.member, ours.with(name, uuid.NewString()))
			}
		}
		if strings.Contains(route.pattern, "{conversation}") || strings.Contains(route.pattern, "{message}") {
			notFound("a user outside the audience", outsider, theirs.ids)
		}
		code, _ := r.send("unknown", route.pattern, theirs.ids, "walrus")
		if code != http.StatusUnauthorized {
			t.Errorf("%s, with an unknown token: %d", route.pattern, code)
		}
	}
	found := r.ok(outsider, findMessages, theirs.ids, text("walrus"))
	if strings.Contains(found, "walrus") {
		t.Errorf("a private message was found from outside: %s", found)
	}
	for pattern, response := range r.contentRoutes(theirs, "walrus") {
		if response != before[pattern] {
			t.Errorf("a refused request changed what %s shows", pattern)
		}
	}
}

func TestTheManagementTokenGetsNoContentFromAnyRoute(t *testing.T) {
	r := deploy(t)
	n := r.populate("walrus")
	content := r.contentRoutes(n, "walrus")
	for _, route := range routes {
		want := http.StatusOK
		if content[route.pattern] != "" || route.pattern == "POST /agents/{agent}/commitments" {
			want = http.StatusForbidden
		}
		code, response := r.send(n.manager, route.pattern, n.ids, "walrus")
		if code != want || strings.Contains(response, "walrus") {
			t.Errorf("%s: %d %s", route.pattern, code, response)
		}
		if strings.HasPrefix(route.pattern, "DELETE") {
			n = r.populate("walrus")
		}
	}
}

func TestADuplicateCommitmentIsRefusedWithinItsAgent(t *testing.T) {
	r := deploy(t)
	r.populate("heron")
	n := r.populate("walrus")
	for objective, want := range map[string]int{"walrus": http.StatusConflict, "heron": http.StatusOK} {
		code, _ := r.send(n.member, "POST /agents/{agent}/commitments", n.ids, objective)
		if code != want {
			t.Errorf("%s: %d", objective, code)
		}
	}
}

func TestEveryContentRouteIsAuditedOrFails(t *testing.T) {
	r := deploy(t)
	n := r.populate("walrus")
	content := r.contentRoutes(n, "walrus")
	audited := map[string]int{}
	for event, err := range r.eng.Events(t.Context(), engine.ReadTrail, time.Time{}) {
		check(t, err)
		audited[event.Route]++
		if event.Actor != "member" || event.TokenID == "" || len(event.IDs) == 0 {
			t.Errorf("an event does not say who read what: %+v", event)
		}
	}

	must(r.db.Exec(t.Context(), `ALTER TABLE sealdex.events ADD CHECK (false) NOT VALID`))(t)
	for pattern := range content {
		code, response := r.send(n.member, pattern, n.ids, "walrus")
		if audited[pattern] != 1 || code != http.StatusServiceUnavailable {
			t.Errorf("%s left %d records, and with no audit gives %d %s", pattern, audited[pattern], code, response)
		}
	}
}

func TestASupportVisitReadsOneConversationAndNothingElse(t *testing.T) {
	r := deploy(t)
	n := r.populate("walrus")
	ticket := n.with("conversation", r.add(n.member, postConversation, n.ids, `{"title": "ticket"}`))
	ticket["message"] = r.add(n.member, postMessages, ticket, text("my refund"))
	conversation, soon := uuid.MustParse(ticket["conversation"]), time.Now().Add(time.Hour)
	visitor := must(r.addToken(t.Context(), "support", false, grant{n.agent, &conversation, &soon}))(t)

	for _, route := range routes {
		want := http.StatusNotFound
		if route.need == anyGrant {
			want = http.StatusOK
		}
		code, response := r.send(visitor, route.pattern, ticket, "walrus refund")
		_, other := r.send(visitor, route.pattern, n.ids, "walrus refund")
		if code != want || strings.Contains(response+other, "walrus") {
			t.Errorf("%s: %d %s %s", route.pattern, code, response, other)
		}
	}
	found := r.ok(visitor, findMessages, ticket, text("refunds"))
	if !strings.Contains(found, "my refund") {
		t.Errorf("the visit finds %s", found)
	}
}
