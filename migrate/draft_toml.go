package migrate

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/sealdex/sealdex/engine/schema"
)

// DraftTOML returns the draft's declarations of the covered tables, to be added to sealdex.toml,
// with [Coverage.Notes] as comments.
func (c Coverage) DraftTOML() (string, error) {
	var b strings.Builder
	for _, t := range c.Tables {
		spec, declared := c.Draft.Tables[t.Table]
		if !declared {
			continue
		}
		b.WriteString("\n")
		for _, note := range c.Notes[t.Table] {
			b.WriteString("# " + controls.ReplaceAllString(note, " ") + "\n")
		}
		indexPrefix := ""
		if index := c.offered[t.Table]; index != nil {
			spec.Index, indexPrefix = index, "# "
		}
		if err := writeTable(&b, "table."+tomlKey(t.Table), spec, indexPrefix); err != nil {
			return "", err
		}
	}
	for _, name := range c.newCorpora {
		fmt.Fprintf(&b, "\n[corpus.%s]\nlanguage = %s\n", tomlKey(name), tomlString(c.Draft.Corpora[name].Language))
	}
	return b.String(), nil
}

// writeTable uses the short form of the docs, one line for each column, which the library cannot write.
// It goes by way of the library all the same, so that it leaves out no setting. Each line of the
// index block begins with indexPrefix.
func writeTable(b *strings.Builder, heading string, spec schema.Table, indexPrefix string) error {
	text, err := toml.Marshal(spec)
	if err != nil {
		return err
	}
	var settings map[string]any
	if err := toml.NewDecoder(bytes.NewReader(text)).Decode(&settings); err != nil {
		return err
	}
	index, tracked := settings["index"].(map[string]any)
	delete(settings, "index")
	writeSection(b, "", heading, settings)
	if tracked {
		b.WriteString("\n")
		writeSection(b, indexPrefix, heading+".index", index)
	}
	return nil
}

func writeSection(b *strings.Builder, prefix, heading string, settings map[string]any) {
	fmt.Fprintf(b, "%s[%s]\n", prefix, heading)
	for _, key := range inOrder(settings) {
		byName, nested := settings[key].(map[string]any)
		if !nested {
			fmt.Fprintf(b, "%s%s = %s\n", prefix, key, tomlValue(settings[key]))
		}
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			fmt.Fprintf(b, "%s%s.%s = %s\n", prefix, key, tomlKey(name), tomlValue(byName[name]))
		}
	}
}

// usualOrder is that of the docs. Any other setting follows these.
var usualOrder = strings.Fields("key tenant purpose into class keep drop seal blind corpus id namespace text vector model time tags tag where")

func inOrder(settings map[string]any) []string {
	rank := func(key string) uint { return uint(slices.Index(usualOrder, key)) } // -1 becomes the greatest
	return slices.SortedFunc(maps.Keys(settings), func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) })
}

func tomlValue(value any) string {
	var parts []string
	switch value := value.(type) {
	case string:
		return tomlString(value)
	case []any:
		for _, element := range value {
			parts = append(parts, tomlValue(element))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for _, key := range inOrder(value) {
			parts = append(parts, tomlKey(key)+" = "+tomlValue(value[key]))
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	}
	return fmt.Sprint(value)
}

var (
	bareKey  = regexp.MustCompile(`^[\w-]+$`)
	controls = regexp.MustCompile(`\p{Cc}`)
	escapes  = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

func tomlKey(name string) string {
	if bareKey.MatchString(name) {
		return name
	}
	return tomlString(name)
}

func tomlString(s string) string {
	return `"` + controls.ReplaceAllStringFunc(escapes.Replace(s), func(c string) string { return fmt.Sprintf(`\u%04X`, []rune(c)[0]) }) + `"`
}
