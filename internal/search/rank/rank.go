// Package rank answers one query over immutable views of one index or several.
//
// Start at [Search]. A query is a short pipeline, and each stage pulls from the one before:
//
//	filter   the eligible documents of each segment          eligible.go
//	compile  the query's terms, conditions and typos         compile.go, typos.go, author.go
//	weigh    the rarity of words, from what may be seen      statistics.go, sample.go
//	rank     by text, thread, vector or time                 text.go, threaded.go, vector.go, time.go, timeline.go
//	combine  indexes, text with vectors, one for a thread    merge.go, pool.go, collapse.go
//	check    the host's Check                                stream.go, check.go
//	open     the hits, their neighbours and their snippets   open.go, edited.go, neighbours.go, highlight.go
//
// Counts (counts.go) and completions (complete.go) leave it after the second stage.
//
// The law is that a record which the reader may not see has no effect on the answer. For the
// filter it holds because no later stage looks at a document that is not eligible, or at which
// segment holds one that is. For Check it holds because whatever depends on more than one document
// is taken from the first few that pass, in an order that depends on each document alone.
package rank

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/search/indexer"
	"github.com/sealdex/sealdex/internal/search/thread"
	"github.com/sealdex/sealdex/segment"
)

// Ranker holds one index's settings, and what its searches derive from its segments.
// It is safe for concurrent use.
type Ranker struct {
	*indexer.Indexer
	corpus  schema.Corpus
	fields  []string // the names that a query may put before a colon
	threads thread.Cache

	cursorKeys atomic.Pointer[cursorKeys]

	mu       sync.RWMutex
	retained *View // nil until the first Retain
	caches   map[*segment.Segment]*segmentCache
}

// New returns the ranker of one index of a corpus.
func New(corpus schema.Corpus) (*Ranker, error) {
	x, err := indexer.New(corpus)
	if err != nil {
		return nil, err
	}
	return &Ranker{
		Indexer: x, corpus: corpus, fields: slices.Sorted(maps.Keys(corpus.Fields)),
		threads: thread.Cache{Tag: corpus.Thread}, caches: map[*segment.Segment]*segmentCache{},
	}, nil
}
