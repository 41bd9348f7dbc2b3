package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestTelemetryMeasuresTheWorkAndHoldsNoContent(t *testing.T) {
	var log logbook
	spans, meters := tracetest.NewSpanRecorder(), metric.NewManualReader()
	cfg := enginetest.Postgres(t)
	cfg.CacheDir, cfg.Logger = t.TempDir(), log.logger()
	cfg.TracerProvider = trace.NewTracerProvider(trace.WithSpanProcessor(spans))
	cfg.MeterProvider = metric.NewMeterProvider(metric.WithReader(meters))
	ctx, eng := t.Context(), enginetest.Create(t, cfg)

	ix := eng.Index("a", "notes")
	check(t, ix.Put(ctx, inRoom("1", "canary", "canary")))
	check(t, ix.Flush(ctx))
	must(eng.Verify(ctx, engine.VerifyOptions{}))(t) // which loads the index again, from the cache
	check(t, ix.Put(ctx, inRoom("2", "canary", "canary")))
	q := search.Query{Text: "canary", Filter: search.Tag("room", "canary")}
	wantIDs(t, hitIDs(t, ix, q), "1", "2")
	refusal := errors.New("the host's error quotes a canary")
	q.Check = func(context.Context, []string) ([]string, error) { return nil, refusal }
	wantKind(t, failure(ix.Search(ctx, q)), refusal)

	var collected metricdata.ResourceMetrics
	check(t, meters.Collect(ctx, &collected))
	totals := map[string]int64{}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		switch data := m.Data.(type) {
		case metricdata.Gauge[int64]:
			totals[m.Name] = data.DataPoints[0].Value
		case metricdata.Sum[int64]:
			totals[m.Name] = data.DataPoints[0].Value + data.DataPoints[1].Value
		case metricdata.Histogram[float64]:
			totals[m.Name] = int64(data.DataPoints[0].Count)
		}
	}
	for _, name := range []string{"operation.duration", "custodian.duration", "index.loaded", "index.memory", "index.lag", "cache.lookups", "key.seals_left"} {
		if totals["sealdex."+name] <= 0 {
			t.Errorf("the metric sealdex.%s is %d", name, totals["sealdex."+name])
		}
	}

	ended := tracetest.SpanStubsFromReadOnlySpans(spans.Ended())
	if last := ended[len(ended)-1]; last.Name != "sealdex.search" || last.Status.Description != "other" {
		t.Errorf("the failed search's span is %s, %+v", last.Name, last.Status)
	}
	if all := fmt.Sprintf("%+v %+v %s", ended, collected, &log); strings.Contains(all, "canary") || !strings.Contains(all, "key event") {
		t.Errorf("the telemetry holds content, or no log:\n%s", all)
	}
}

func TestRedactKeepsOnlyAClassAndAKeyedFingerprint(t *testing.T) {
	eng, other := enginetest.Create(t, enginetest.Embedded(t)), enginetest.Create(t, enginetest.Embedded(t))
	quoting := fmt.Errorf("saving: %w", &pgconn.PgError{Code: "23505", Message: "canary", Detail: "Key (body)=(canary)"})

	redacted := eng.Redact(quoting)
	if text := fmt.Sprintf("%v %#v", redacted, redacted); !strings.HasPrefix(text, "postgres 23505 [") || strings.Contains(text, "canary") {
		t.Errorf("got %s", text)
	}
	if _, reachable := errors.AsType[*pgconn.PgError](redacted); reachable {
		t.Error("the original error can be unwrapped")
	}
	if redacted.Error() != eng.Redact(quoting).Error() || redacted.Error() == other.Redact(quoting).Error() ||
		eng.Redact(errors.New("a")).Error() == eng.Redact(errors.New("b")).Error() {
		t.Error("a fingerprint must depend on the message and the instance, and on nothing else")
	}
	wantKind(t, eng.Redact(fmt.Errorf("canary: %w", engine.ErrDenied)), engine.ErrDenied)
	check(t, eng.Redact(nil))
}

func TestHealthFollowsTheDatabaseAndShowsNoPassword(t *testing.T) {
	server := pgtest.Start(t)
	cfg := enginetest.Embedded(t)
	cfg.Dir, cfg.PostgresURL = "", strings.Replace(server.Database(t), "postgres@", "postgres:hunter2@", 1)
	eng := enginetest.Create(t, cfg)
	check(t, eng.Health(t.Context()))

	server.Kill()
	malformed := cfg
	malformed.PostgresURL = "postgres://postgres:hunter2@127.0.0.1:port/db"
	for _, err := range []error{eng.Health(t.Context()), failure(engine.Open(t.Context(), cfg)), failure(engine.Open(t.Context(), malformed))} {
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
	wantKind(t, eng.Health(t.Context()), engine.ErrUnavailable)

	server.Restart(t)
	eventually(t, "recovery", func() bool { return eng.Health(t.Context()) == nil })
}
