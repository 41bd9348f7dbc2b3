package telemetry

import (
	"fmt"
	"maps"
	"testing"

	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/trace/noop"
)

func TestEnginesOfOneProcessKeepTheirGaugesApart(t *testing.T) {
	reader := metric.NewManualReader()
	meters := metric.NewMeterProvider(metric.WithReader(reader))
	open := func(instance string, lag int) *Telemetry {
		engine, err := New(noop.NewTracerProvider(), meters)
		if err == nil {
			err = engine.Observe(instance, func() Reading { return Reading{Lag: lag} })
		}
		if err != nil {
			t.Fatal(err)
		}
		return engine
	}
	if err := open("acme", 9).Close(); err != nil {
		t.Fatal(err)
	}
	for lag, instance := range []string{"acme", "acme", "zenith"} {
		defer open(instance, lag+1).Close()
	}

	var collected metricdata.ResourceMetrics
	if err := reader.Collect(t.Context(), &collected); err != nil {
		t.Fatal(err)
	}
	lags := map[string]int64{}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		if m.Name != "sealdex.index.lag" {
			continue
		}
		for _, point := range m.Data.(metricdata.Gauge[int64]).DataPoints {
			instance, _ := point.Attributes.Value(instanceKey)
			number, _ := point.Attributes.Value(engineKey)
			lags[fmt.Sprint(instance.AsString(), number.AsInt64())] = point.Value
		}
	}
	if want := map[string]int64{"acme0": 1, "acme1": 2, "zenith0": 3}; !maps.Equal(lags, want) {
		t.Errorf("got %v, want %v", lags, want)
	}
}
