// Package rank answers one query over an immutable view of an index's segments.
//
// Start at [Search]. A query is a short pipeline, and each stage pulls from the one before:
//
//	filter   the eligible documents of each segment          eligible.go
//	rank     by words, thread, vector or time                text.go, threaded.go, nearest.go, newest.go
//	check    the host's Check, then phrases                  stream.go, check.go, settling.go
//	pool     only to fuse two rankings, or to rescore        pool.go
//	open     the hits, their neighbours and their snippets   open.go, neighbours.go
//
// No stage after the first looks at a document that is not eligible, or at which segment holds one
// that is. That is the law: a record outside the filter has no effect on the answer.
package rank

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/search/analysis"
	"github.com/sealdex/sealdex/segment"
)

// Ranker holds one index's settings, and what its searches derive from its segments.
// It is safe for concurrent use.
type Ranker struct {
	corpus   schema.Corpus
	language *language

	mu       sync.RWMutex
	retained *View // nil until the first Retain
	caches   map[*segment.Segment]*segmentCache

	weaving sync.Mutex
	weave   atomic.Pointer[weave]
	warp    atomic.Pointer[warp] // of the last weave, which it outlasts
}

// New returns the ranker of one index of a corpus.
func New(corpus schema.Corpus) (*Ranker, error) {
	lang, err := languageNamed(corpus.Language)
	if err != nil {
		return nil, err
	}
	return &Ranker{corpus: corpus, language: lang, caches: map[*segment.Segment]*segmentCache{}}, nil
}

// Variant names all that decides a segment's bytes. A segment of another variant must be rebuilt.
func (r *Ranker) Variant() string {
	return fmt.Sprintf("%d.%d/%s", segment.Version, documentVersion, r.language.Name())
}

// A language is an analyser and its idle tokenizers. Indexes share it, so that a thousand
// namespaces do not keep a thousand memos of the same words.
type language struct {
	*analysis.Analyzer
	idle sync.Pool
}

var languages sync.Map // name to *language

func languageNamed(name string) (*language, error) {
	lang, ok := languages.Load(name)
	if !ok {
		analyser, err := analysis.New(name)
		if err != nil {
			return nil, err
		}
		lang, _ = languages.LoadOrStore(name, &language{Analyzer: analyser})
	}
	return lang.(*language), nil
}

func (l *language) borrow() *analysis.Tokenizer {
	if t, ok := l.idle.Get().(*analysis.Tokenizer); ok {
		return t
	}
	return l.NewTokenizer()
}

func (l *language) giveBack(t *analysis.Tokenizer) { l.idle.Put(t) }
