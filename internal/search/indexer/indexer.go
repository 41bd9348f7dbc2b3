// Package indexer turns records into the documents of a segment.
package indexer

import (
	"fmt"
	"sync"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/search/analysis"
	"github.com/sealdex/sealdex/segment"
)

// Indexer is a corpus's analyser and its idle tokenizers. It is safe for concurrent use.
type Indexer struct {
	analyzer *analysis.Analyzer
	idle     sync.Pool
}

// byLanguage lets indexes share an Indexer, so that a thousand namespaces do not keep a thousand
// memos of the same words.
var byLanguage sync.Map

// New returns the indexer of a corpus.
func New(corpus schema.Corpus) (*Indexer, error) {
	x, ok := byLanguage.Load(corpus.Language)
	if !ok {
		analyzer, err := analysis.New(corpus.Language)
		if err != nil {
			return nil, err
		}
		x, _ = byLanguage.LoadOrStore(corpus.Language, &Indexer{analyzer: analyzer})
	}
	return x.(*Indexer), nil
}

// Variant names all that decides a segment's bytes. A segment of another variant must be rebuilt.
func (x *Indexer) Variant() string {
	return fmt.Sprintf("%d.%d/%s", segment.Version, documentVersion, x.analyzer.Name())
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
