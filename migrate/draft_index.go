package migrate

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/convert"
	"github.com/sealdex/sealdex/internal/search/analysis"
)

var (
	proseName    = regexp.MustCompile(`(^|_)(title|subject|body|content|text|message|description|summary)$`)
	creationName = regexp.MustCompile(`creat|publish|sent|posted|insert`)
	// textConfig finds the configuration in a call of to_tsvector, or of the trigger that makes one.
	textConfig = regexp.MustCompile(`(?:to_tsvector\(\s*|tsvector_update_trigger\([^,]*,\s*)'(?:pg_catalog\.)?(\w+)'`)
)

// proposeIndex returns the index block that takes over from the table's own search, or nil if it has none.
func (d *draft) proposeIndex(t *convert.Target, spec schema.Table) *schema.Index {
	searched, definitions := searchedColumns(t, spec)
	index := d.indexOf(t, spec, searched)
	if index == nil {
		return d.indexProse(t, spec)
	}
	if _, declared := d.Corpora[index.Corpus]; !declared {
		d.proposeLanguage(index.Corpus, strings.Join(definitions, "\n"))
	}
	return index
}

// indexProse is for a table with prose and no search of its own. The catalogue does not show whether
// the host searches it with LIKE, and an index that is never searched costs less than a search that is
// lost. But one namespace would mix the rows that tenants or policies keep apart, so there the block is
// left for the reviewer to finish.
func (d *draft) indexProse(t *convert.Target, spec schema.Table) *schema.Index {
	prose := sealedWhere(t, spec, func(c *catalog.Column) bool { return c.Category == "S" && proseName.MatchString(snakeCase(c.Name)) })
	index := d.indexOf(t, spec, prose)
	if index == nil {
		return nil
	}
	if d.Tenants.Enabled || t.HasPolicy() {
		d.offered[t.Declared] = index
		d.note(t, "LIKE will not work on %s; to search the table, uncomment the draft's index block and choose its namespace", strings.Join(index.Text, ", "))
		return nil
	}
	d.note(t, "LIKE will not work on %s, so the draft has an index block; remove that if the table is never searched", strings.Join(index.Text, ", "))
	return index
}

// indexOf returns an index block for those of the searched columns that are sealed, or nil if none is.
func (d *draft) indexOf(t *convert.Target, spec schema.Table, searched []string) *schema.Index {
	index := &schema.Index{Corpus: d.freeCorpus(t), Namespace: "'default'"}
	for _, c := range t.Columns {
		_, sealed := spec.Seal[c.Name]
		switch {
		case sealed && slices.Contains(searched, c.Name) && !c.IsVector():
			index.Text = append(index.Text, c.Name)
		case sealed && slices.Contains(searched, c.Name) && index.Vector == "":
			index.Vector, index.Model = c.Name, "'default'"
		case sealed || slices.Contains(spec.Drop, c.Name) || c.Generated:
		case c.Is("timestamptz", "timestamp", "date") && index.Time == "" && creationName.MatchString(snakeCase(c.Name)):
			index.Time = c.Name
		case c.HasText() && !slices.Equal(spec.Key, []string{c.Name}) && d.isReference(t, c):
			index.Tags = append(index.Tags, c.Name)
		}
	}
	if index.Text == nil && index.Vector == "" {
		return nil
	}
	return index
}

// searchedColumns returns the columns that the table's search reads, and the SQL that says how.
func searchedColumns(t *convert.Target, spec schema.Table) (columns, definitions []string) {
	for _, ix := range t.Indexes {
		if t.Searches(ix) {
			columns, definitions = slices.Concat(columns, ix.KeyColumns, ix.Computes), append(definitions, ix.Definition)
		}
	}
	for _, c := range t.Columns {
		if !c.Is("tsvector") {
			continue
		}
		sources := slices.Clone(c.From)
		definitions = append(definitions, c.Default)
		for _, g := range t.Triggers {
			if !g.Ours() && g.Names(c.Name) {
				sources = append(sources, sealedWhere(t, spec, func(source *catalog.Column) bool { return g.Names(source.Name) })...)
				definitions = append(definitions, g.Definition, g.Source)
			}
		}
		// If the host fills the tsvector itself, only the columns' names and types are left to go by.
		if len(sources) == 0 {
			sources = sealedWhere(t, spec, func(source *catalog.Column) bool { return proseName.MatchString(snakeCase(source.Name)) })
		}
		if len(sources) == 0 {
			sources = sealedWhere(t, spec, func(source *catalog.Column) bool { return source.Category == "S" })
		}
		columns = append(columns, sources...)
	}
	return columns, definitions
}

func sealedWhere(t *convert.Target, spec schema.Table, wanted func(*catalog.Column) bool) []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(spec.Seal)), func(name string) bool { return !wanted(t.Column(name)) })
}

// proposeLanguage follows the text search configuration, where that is not the default, English.
func (d *draft) proposeLanguage(corpus, definitions string) {
	match := textConfig.FindStringSubmatch(definitions)
	if match == nil || match[1] == "english" {
		return
	}
	language := match[1]
	if !slices.Contains(analysis.Languages(), language) {
		language = "none"
	}
	d.Corpora[corpus], d.newCorpora = schema.Corpus{Language: language}, append(d.newCorpora, corpus)
}

func (d *draft) freeCorpus(t *convert.Target) string {
	name := shortName(t)
	for _, other := range d.Tables {
		if other.Index != nil && other.Index.Corpus == name {
			return name + "_rows"
		}
	}
	return name
}
