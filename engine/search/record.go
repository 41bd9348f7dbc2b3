// Package search holds the values that go into and come out of an index: [Record], [Query],
// [Filter] and [Results].
//
// A search filters first, then ranks, then checks, then opens. A record outside the filter has
// no effect on the answer: not on a score, an order, a neighbour or a snippet.
package search

import "time"

// Record is one searchable item. Everything in it but the ID is sealed.
type Record struct {
	// ID is unique within its index, and visible to whoever can read the store.
	ID   string
	Text string
	// Time orders ties and is what time filters test. Put replaces the zero time by the present.
	// It is kept to the nanosecond, and comes back in UTC.
	Time time.Time
	Tags Tags
	// Data is the host's own, and is not indexed.
	Data []byte
	// Vector is an embedding of the record, and Model names what made it. A vector is compared
	// only with vectors of the same model.
	Vector []float32
	Model  string
}

// Tags are what filters test. A tag may have several values, which match exactly.
type Tags map[string][]string

// Get returns the first value of a tag, or "" when it has none.
func (t Tags) Get(name string) string {
	if values := t[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}
