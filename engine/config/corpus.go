package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/engine/schema"
)

// corpus is a [corpus.NAME] section. Its language is a string or a list of them, and in Go always a string.
type corpus struct {
	schema.Corpus
	Languages any `toml:"language"`
}

func (f *file) fillCorpora() error {
	for _, name := range slices.Sorted(maps.Keys(f.Sections)) {
		section := f.Sections[name]
		var ok bool
		section.Language, ok = joinLanguages(section.Languages)
		if !ok {
			return fmt.Errorf(`"corpus.%s.language" has a value of the wrong type; give it text in quotes, or a list such as ["english", "russian"]`, name)
		}
		if f.Corpora == nil {
			f.Corpora = map[string]schema.Corpus{}
		}
		f.Corpora[name] = section.Corpus
	}
	return nil
}

func joinLanguages(value any) (joined string, ok bool) {
	list, isList := value.([]any)
	if !isList {
		joined, ok = value.(string)
		return joined, ok || value == nil
	}
	names := make([]string, len(list))
	for i, entry := range list {
		names[i], _ = entry.(string)
	}
	return strings.Join(names, ","), len(names) > 0 && !slices.Contains(names, "")
}
