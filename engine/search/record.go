// Package search holds the values that go into and come out of an index: [Record], [Query],
// [Filter] and [Results].
//
// A search filters first, then ranks, then checks, then opens. A record outside the filter has
// no effect on the answer: not on a score, an order, a neighbour or a snippet.
package search

import (
	"iter"
	"strings"
	"time"
)

// Record is one searchable item. Everything in it but the ID is sealed.
type Record struct {
	// ID is unique within its index, and visible to whoever can read the store.
	ID   string
	Text string
	// Fields are further texts, each with a name of its own. They are searched with Text, weighted
	// as the corpus declares, and a phrase never runs from one into the next. A tracked table's
	// record has each text column here, and in Text the same joined by newlines.
	Fields []Field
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

// Field is a named text of a record, such as its title.
type Field struct {
	Name, Text string
}

// Field returns the text of a field, or "" when the record has none of that name.
func (r Record) Field(name string) string {
	for _, f := range r.Fields {
		if f.Name == name {
			return f.Text
		}
	}
	return ""
}

// Texts yields what is searched, by name: Text as "", and then each field. It leaves out a Text
// that only joins the fields, so that no word counts twice.
func (r Record) Texts() iter.Seq2[string, string] {
	return func(yield func(name, text string) bool) {
		if !joins(r.Text, r.Fields) && !yield("", r.Text) {
			return
		}
		for _, f := range r.Fields {
			if !yield(f.Name, f.Text) {
				return
			}
		}
	}
}

// joins reports whether text is the fields that are not empty, with a newline between each two.
func joins(text string, fields []Field) bool {
	separator := ""
	for _, f := range fields {
		if f.Text == "" {
			continue
		}
		if !strings.HasPrefix(text, separator) || !strings.HasPrefix(text[len(separator):], f.Text) {
			return false
		}
		text, separator = text[len(separator)+len(f.Text):], "\n"
	}
	return text == "" && len(fields) > 0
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
