// Package telemetry is every span and metric that the engine makes. Nothing here accepts content:
// an operation is a constant, a namespace or a corpus, and an error is reduced to its class.
package telemetry

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

const scope = "github.com/sealdex/sealdex"

const (
	operationKey = attribute.Key("sealdex.operation")
	namespaceKey = attribute.Key("sealdex.namespace")
	corpusKey    = attribute.Key("sealdex.corpus")
	classKey     = attribute.Key("sealdex.key.class")
	instanceKey  = attribute.Key("sealdex.instance")
	engineKey    = attribute.Key("sealdex.engine")
	outcomeKey   = attribute.Key("sealdex.outcome")
)

// Telemetry holds one engine's instruments.
type Telemetry struct {
	tracer     trace.Tracer
	meter      metric.Meter
	operations metric.Float64Histogram
	custodian  metric.Float64Histogram
	gauges     metric.Registration
	engine     engineID
}

// New makes the instruments that are recorded as things happen.
func New(tracers trace.TracerProvider, meters metric.MeterProvider) (*Telemetry, error) {
	t := &Telemetry{tracer: tracers.Tracer(scope), meter: meters.Meter(scope)}
	seconds := metric.WithExplicitBucketBoundaries(25e-6, 1e-4, 25e-5, 1e-3, 25e-4, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10)
	var errs [2]error
	t.operations, errs[0] = t.meter.Float64Histogram("sealdex.operation.duration", metric.WithUnit("s"), seconds,
		metric.WithDescription("Time taken by a search, write or other call on an index."))
	t.custodian, errs[1] = t.meter.Float64Histogram("sealdex.custodian.duration", metric.WithUnit("s"), seconds,
		metric.WithDescription("Time taken by each call to a custodian."))
	return t, errors.Join(errs[:]...)
}

// Operation is a call on an index that has begun.
type Operation struct {
	t      *Telemetry
	span   trace.Span
	name   string
	corpus string
	began  time.Time
}

// Begin starts a span. name is a constant, such as "sealdex.search".
func (t *Telemetry) Begin(ctx context.Context, name string, ix store.Index) (context.Context, Operation) {
	ctx, span := t.tracer.Start(ctx, name)
	if span.IsRecording() {
		span.SetAttributes(namespaceKey.String(ix.Namespace), corpusKey.String(ix.Corpus))
	}
	return ctx, Operation{t: t, span: span, name: name, corpus: ix.Corpus, began: time.Now()}
}

// End closes the span and records the duration. Metrics leave out the namespace, of which there
// may be very many.
func (o Operation) End(ctx context.Context, err error) {
	class := base.ErrorClass(err)
	if err != nil {
		o.span.SetStatus(codes.Error, class)
	}
	o.span.End()
	if o.t.operations.Enabled(ctx) {
		o.t.operations.Record(ctx, time.Since(o.began).Seconds(),
			metric.WithAttributes(operationKey.String(o.name), corpusKey.String(o.corpus), outcomeKey.String(class)))
	}
}

// CustodianCall records one attempt to reach a custodian.
func (t *Telemetry) CustodianCall(operation string, took time.Duration, err error) {
	t.custodian.Record(context.Background(), took.Seconds(),
		metric.WithAttributes(operationKey.String(operation), outcomeKey.String(base.ErrorClass(err))))
}
