package tracked

import (
	"maps"
	"slices"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// A declaration is what the configuration says of one tracked table.
type declaration struct {
	home  pg.Schema
	whole schema.Schema
	name  string
	table schema.Table
	index schema.Index // with its ID filled in
	tags  map[string]string

	// logging is a digest of what log entries mean, and digest of all that shapes a record.
	logging, digest string
}

func newDeclaration(home pg.Schema, whole schema.Schema, name string) *declaration {
	table := whole.Tables[name]
	d := &declaration{home: home, whole: whole, name: name, table: table, index: *table.Index, tags: map[string]string{}}
	if len(d.index.ID) == 0 {
		d.index.ID = table.Key
	}
	maps.Copy(d.tags, d.index.TagExpressions)
	for _, column := range d.index.Tags {
		d.tags[column] = column
	}

	relation := catalog.Named(name)
	d.logging = pg.Digest([]string{relation.Schema, relation.Name}, d.index.ID, []string{d.index.Namespace})
	var tags, text []string
	for _, tag := range d.tagNames() {
		tags = append(tags, tag, d.tags[tag])
	}
	for _, column := range d.index.Text {
		text = append(text, table.Seal[column].Purpose, table.Seal[column].Into)
	}
	vector := table.Seal[d.index.Vector]
	d.digest = pg.Digest([]string{d.logging, d.index.Time, d.index.Where, d.index.Model, vector.Purpose, vector.Into}, table.Key, tags, text)
	return d
}

// A value is one of the columns or expressions of an index block. declared is "" if it is left out.
type value struct{ what, declared string }

func (d *declaration) values() []value {
	values := []value{{"namespace", d.index.Namespace}, {"time", d.index.Time}, {"model", d.index.Model}, {"where", d.index.Where}}
	for _, name := range d.tagNames() {
		values = append(values, value{"tag " + name, d.tags[name]})
	}
	return values
}

// envelopes lists the columns that hold the envelopes of the sealed ones.
func (d *declaration) envelopes() (columns []string) {
	for _, column := range d.sealed() {
		columns = append(columns, d.table.Seal[column].Into)
	}
	return columns
}

func (d *declaration) tagNames() []string { return slices.Sorted(maps.Keys(d.tags)) }

// sealed lists the indexed columns by their plaintext names: the text, then any vector.
func (d *declaration) sealed() []string {
	if d.index.Vector == "" {
		return d.index.Text
	}
	return append(slices.Clip(d.index.Text), d.index.Vector)
}
