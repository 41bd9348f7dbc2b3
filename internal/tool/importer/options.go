package importer

import (
	"cmp"
	"slices"
)

// Options say how a file is read. Fields are named without regard to case or surrounding
// spaces, and "a.b" reaches into a JSON object.
type Options struct {
	Format   Format
	Encoding string // of a file with no byte-order mark; the default is UTF-8
	NoQuotes bool   // in a table, a quotation mark is an ordinary character
	Dates    Order
	JQ       string // an expression whose results are the rows

	ID, Time      string   // the defaults are id, and time or a name like it
	NoID, NoTime  bool     // take no field unasked
	Text          []string // joined by line breaks; the default is text
	Fields        []string // searched, and kept apart under their names
	Tags          []string
	NamespaceFrom string
	Vector, Model string // the field that holds an embedding, and the label to give it

	// Target receives the rows that name no index of their own, and Override those that do.
	// Either part of Override may be empty.
	Target, Override Target

	// CorpusTags gives, for each corpus, the fields that become tags wherever a row has them.
	CorpusTags map[string][]string

	// Replace lets a record take the place of a different one with its ID.
	Replace bool

	// Skip, when set, is told of each bad row, which is then left out. Otherwise the first bad
	// row stops the import.
	Skip func(*LineError)
}

// textFields lists the fields of a record's Text.
func (o Options) textFields() []string {
	if len(o.Text) > 0 || slices.ContainsFunc(o.Fields, func(name string) bool { return sameName(name, "text") }) {
		return o.Text
	}
	return []string{"text"}
}

// searched lists the fields of which a file must have one, unless it has embeddings.
func (o Options) searched() []string {
	if len(o.Text) == 0 {
		return slices.Concat(o.Fields, o.textFields())
	}
	return slices.Concat(o.Text, o.Fields)
}

// named lists the fields that the options name.
func (o Options) named() []string {
	names := slices.Concat([]string{o.ID, o.Time, o.NamespaceFrom, o.Vector}, o.Text, o.Fields, o.Tags)
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// read adds to those the fields that are found unasked.
func (o Options) read() []string {
	names := slices.Concat(o.named(), o.textFields())
	if !o.NoID {
		names = append(names, cmp.Or(o.ID, "id"))
	}
	if !o.NoTime {
		names = append(names, cmp.Or(o.Time, "time"))
	}
	for _, tags := range o.CorpusTags {
		names = append(names, tags...)
	}
	return names
}
