package telemetry

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/metric"
)

// Reading is the engine's state at one moment. Package engine documents the fields.
type Reading struct {
	LoadedIndexes          int
	MemoryBytes            int64
	Lag                    int
	CacheHits, CacheMisses int64
	SealsLeft              map[string]int64
}

// Observe reports read's answer at each collection, until Close.
func (t *Telemetry) Observe(read func() Reading) error {
	var instruments []metric.Observable
	var errs []error
	gauge := func(name, unit, description string) metric.Int64Observable {
		g, err := t.meter.Int64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(description))
		instruments, errs = append(instruments, g), append(errs, err)
		return g
	}
	loaded := gauge("sealdex.index.loaded", "{index}", "Indexes in memory.")
	memory := gauge("sealdex.index.memory", "By", "Memory that counts against the budget.")
	lag := gauge("sealdex.index.lag", "{change}", "Logged changes that no stored segment covers.")
	seals := gauge("sealdex.key.seals_left", "{seal}", "Seals left to the active key of a class.")
	lookups, err := t.meter.Int64ObservableCounter("sealdex.cache.lookups", metric.WithUnit("{lookup}"),
		metric.WithDescription("Segments sought in the local cache."))
	if err := errors.Join(append(errs, err)...); err != nil {
		return err
	}

	t.gauges, err = t.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		r := read()
		o.ObserveInt64(loaded, int64(r.LoadedIndexes))
		o.ObserveInt64(memory, r.MemoryBytes)
		o.ObserveInt64(lag, int64(r.Lag))
		o.ObserveInt64(lookups, r.CacheHits, metric.WithAttributes(outcomeKey.String("hit")))
		o.ObserveInt64(lookups, r.CacheMisses, metric.WithAttributes(outcomeKey.String("miss")))
		for class, left := range r.SealsLeft {
			o.ObserveInt64(seals, left, metric.WithAttributes(classKey.String(class)))
		}
		return nil
	}, append(instruments, lookups)...)
	return err
}

// Close ends Observe.
func (t *Telemetry) Close() error {
	if t.gauges == nil {
		return nil
	}
	return t.gauges.Unregister()
}
