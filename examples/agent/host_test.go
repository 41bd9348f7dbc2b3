package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/config"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/kmstest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestMain(m *testing.M) { os.Exit(kmstest.Main(func() int { return pgtest.Main(m) })) }

var check = enginetest.Check

func must[T any](value T, err error) func(testing.TB) T { return enginetest.Must(value, err) }

// A replica is the host as deployed, with everything that it emits kept.
type replica struct {
	*app
	t      *testing.T
	cfg    engine.Config
	spans  *tracetest.SpanRecorder
	meters *metric.ManualReader

	mu    sync.Mutex
	lines bytes.Buffer
}

func (r *replica) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lines.Write(line)
}

// deploy sets up the host in a new database.
func deploy(t *testing.T) *replica {
	t.Setenv("DATABASE_URL", pgtest.Database(t))
	t.Setenv("SEALDEX_KEK", env.Generate())
	r := configure(t, "sealdex.toml")
	r.app = must(create(t.Context(), r.cfg))(t)
	t.Cleanup(r.close)
	return r
}

// join starts another replica.
func join(t *testing.T, path string) *replica {
	r := configure(t, path)
	r.app = must(open(t.Context(), r.cfg))(t)
	t.Cleanup(r.close)
	return r
}

func configure(t *testing.T, path string) *replica {
	r := &replica{t: t, spans: tracetest.NewSpanRecorder(), meters: metric.NewManualReader()}
	r.cfg = must(config.Load(t.Context(), path, custodians))(t)
	r.cfg.Logger = slog.New(slog.NewJSONHandler(r, &slog.HandlerOptions{Level: slog.LevelDebug}))
	r.cfg.TracerProvider = trace.NewTracerProvider(trace.WithSpanProcessor(r.spans))
	r.cfg.MeterProvider = metric.NewMeterProvider(metric.WithReader(r.meters))
	return r
}

// telemetry returns every log line, span and metric so far.
func (r *replica) telemetry() string {
	var metrics metricdata.ResourceMetrics
	check(r.t, r.meters.Collect(r.t.Context(), &metrics))
	r.mu.Lock()
	defer r.mu.Unlock()
	return fmt.Sprintf("%s\n%+v\n%+v", &r.lines, tracetest.SpanStubsFromReadOnlySpans(r.spans.Ended()), metrics)
}

// ids fills the wildcards of a route.
type ids map[string]string

func (known ids) with(name, id string) ids {
	changed := ids{}
	for name, id := range known {
		changed[name] = id
	}
	changed[name] = id
	return changed
}

// send makes a request, whose body suits every route, and returns the status and the response.
func (r *replica) send(token, pattern string, known ids, text string) (int, string) {
	return r.sendBody(token, pattern, known, fmt.Sprintf(`{"text": %[1]q, "title": %[1]q, "before": "2001-01-01T00:00:00Z"}`, text))
}

func (r *replica) sendBody(token, pattern string, known ids, body string) (int, string) {
	method, path, _ := strings.Cut(pattern, " ")
	for name, id := range known {
		path = strings.ReplaceAll(path, "{"+name+"}", id)
	}
	request, response := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+token)
	r.handler().ServeHTTP(response, request)
	return response.Code, response.Body.String()
}

// ok makes a request that must succeed.
func (r *replica) ok(token, pattern string, known ids, body string) string {
	r.t.Helper()
	code, response := r.sendBody(token, pattern, known, body)
	if code != http.StatusOK {
		r.t.Fatalf("%s: %d\n%s", pattern, code, &r.lines)
	}
	return response
}

// add makes something, and returns its ID.
func (r *replica) add(token, pattern string, known ids, body string) string {
	r.t.Helper()
	var made item
	check(r.t, json.Unmarshal([]byte(r.ok(token, pattern, known, body)), &made))
	return made.ID
}

func text(s string) string { return fmt.Sprintf(`{"text": %q}`, s) }

const (
	postConversation = "POST /agents/{agent}/conversations"
	postMessages     = "POST /agents/{agent}/conversations/{conversation}/messages"
	postMemory       = "POST /agents/{agent}/memories"
	postSchedule     = "POST /agents/{agent}/conversations/{conversation}/schedules"
	findMessages     = "POST /agents/{agent}/messages/search"
	findMemories     = "POST /agents/{agent}/memories/search"
)

// A tenant here has one agent, with something in every table.
type tenant struct {
	ids
	id, agent       uuid.UUID
	member, manager string
}

// populate sends content through every writer.
func (r *replica) populate(content string) tenant { return r.populateFor(uuid.New(), content) }

func (r *replica) populateFor(id uuid.UUID, content string) tenant {
	ctx := r.t.Context()
	agent := must(r.addAgent(ctx, id))(r.t)
	n := tenant{
		ids: ids{"agent": agent.String()}, id: id, agent: agent,
		member:  must(r.addToken(ctx, "member", false, grant{Agent: agent}))(r.t),
		manager: must(r.addToken(ctx, "manager", true, grant{Agent: agent}))(r.t),
	}
	r.ok(n.member, "PUT /agents/{agent}/persona", n.ids, text("You mind the "+content))
	n.ids["memory"] = r.add(n.member, postMemory, n.ids, text("A draft on the "+content))
	r.ok(n.member, "PUT /agents/{agent}/memories/{memory}", n.ids, text("Remember the "+content))
	r.ok(n.member, "POST /agents/{agent}/commitments", n.ids, text(content))
	n.ids["conversation"] = r.add(n.member, postConversation, n.ids, fmt.Sprintf(`{"title": %q, "private": true}`, content))
	n.ids["message"] = r.add(n.member, postMessages, n.ids, text("Where is the "+content))
	for _, due := range []time.Time{time.Now().Add(-time.Hour), time.Now().Add(time.Hour)} {
		r.ok(n.member, postSchedule, n.ids, fmt.Sprintf(`{"text": %q, "due": %q}`, content, due.Format(time.RFC3339)))
	}
	r.drain(ctx)
	r.ok(n.member, postMessages, n.ids, text(content)) // whose job stays in the queue
	return n
}

// contentRoutes returns the response of each route that reads, if it shows the content.
func (r *replica) contentRoutes(n tenant, content string) map[string]string {
	shown := map[string]string{}
	for _, route := range routes {
		if strings.HasPrefix(route.pattern, "GET") || strings.HasSuffix(route.pattern, "/search") {
			response := r.ok(n.member, route.pattern, n.ids, text(content))
			if strings.Contains(response, content) {
				shown[route.pattern] = response
			}
		}
	}
	if len(shown) != 12 {
		r.t.Fatalf("%d routes show the content: %v", len(shown), shown)
	}
	return shown
}
