package telemetry

import (
	"context"
	"errors"
	"sync"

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

// engineID tells apart the engines of one process, whose gauges would otherwise be one series.
type engineID struct {
	instance string
	number   int // the least that no other open engine of the instance has, so series do not multiply
}

var observed sync.Map // the engineIDs in use

func claim(instance string) engineID {
	for id := (engineID{instance: instance}); ; id.number++ {
		if _, taken := observed.LoadOrStore(id, true); !taken {
			return id
		}
	}
}

// Observe reports read's answer at each collection, until Close.
func (t *Telemetry) Observe(instance string, read func() Reading) error {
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

	t.engine = claim(instance)
	engine := metric.WithAttributes(instanceKey.String(instance), engineKey.Int(t.engine.number))
	t.gauges, err = t.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		r := read()
		o.ObserveInt64(loaded, int64(r.LoadedIndexes), engine)
		o.ObserveInt64(memory, r.MemoryBytes, engine)
		o.ObserveInt64(lag, int64(r.Lag), engine)
		o.ObserveInt64(lookups, r.CacheHits, engine, metric.WithAttributes(outcomeKey.String("hit")))
		o.ObserveInt64(lookups, r.CacheMisses, engine, metric.WithAttributes(outcomeKey.String("miss")))
		for class, left := range r.SealsLeft {
			o.ObserveInt64(seals, left, engine, metric.WithAttributes(classKey.String(class)))
		}
		return nil
	}, append(instruments, lookups)...)
	return err
}

// Close ends Observe.
func (t *Telemetry) Close() error {
	defer observed.Delete(t.engine)
	if t.gauges == nil {
		return nil
	}
	return t.gauges.Unregister()
}
