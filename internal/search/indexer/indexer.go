// Package indexer turns records into the documents of a segment.
package indexer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/search/analysis"
	"github.com/sealdex/sealdex/segment"
)

// Indexer is how one index reads its records. It is safe for concurrent use.
type Indexer struct {
	analyzer *analysis.Analyzer
	usual    field
	others   map[string]field
	variant  string
	// A tokenizer remembers words, so none passes from one index to another.
	idle sync.Pool
}

type field struct {
	weight int
	format analysis.Format
}

// New returns an indexer for one index of a corpus.
func New(corpus schema.Corpus) (*Indexer, error) {
	analyzer, err := analysis.New(corpus.Language)
	if err != nil {
		return nil, err
	}
	format, err := analysis.ParseFormat(corpus.Format)
	if err != nil {
		return nil, err
	}
	x := &Indexer{analyzer: analyzer, usual: field{1, format}, others: map[string]field{}}
	x.variant = fmt.Sprintf("%d.%d/%s/%s", segment.Version, documentVersion, analyzer.Name(), format)
	for _, name := range slices.Sorted(maps.Keys(corpus.Fields)) {
		declared := corpus.Fields[name]
		format, err := analysis.ParseFormat(cmp.Or(declared.Format, corpus.Format))
		if err != nil {
			return nil, err
		}
		// Declaring a field with the defaults changes no segment, and so must cause no rebuild.
		if f := (field{max(declared.Weight, 1), format}); f != x.usual {
			x.others[name] = f
			x.variant += fmt.Sprintf("/%q:%d:%s", name, f.weight, f.format)
		}
	}
	return x, nil
}

// Variant names all that decides a segment's bytes. A segment of another variant must be rebuilt.
func (x *Indexer) Variant() string { return x.variant }

// Format returns how a field is written. A record's Text is the field with no name.
func (x *Indexer) Format(name string) analysis.Format { return x.field(name).format }

func (x *Indexer) field(name string) field {
	if f, ok := x.others[name]; ok {
		return f
	}
	return x.usual
}

// Tokenizer returns a tokenizer that is the caller's until Release.
func (x *Indexer) Tokenizer() *analysis.Tokenizer {
	if t, ok := x.idle.Get().(*analysis.Tokenizer); ok {
		return t
	}
	return x.analyzer.NewTokenizer()
}

// Release takes a tokenizer back.
func (x *Indexer) Release(t *analysis.Tokenizer) { x.idle.Put(t) }
