// Package rank answers one query over an immutable view of an index's segments.
//
// Start at [Search]. A query is a short pipeline, and each stage pulls from the one before:
//
//	filter   the eligible documents of each segment          eligible.go
//	rank     by text,  thread, vector or time                text.go, threaded.go, vector.go, time.go
//	check    the host's Check, then phrases                  stream.go, check.go, rescoring.go
//	pool     only to fuse two rankings, or to rescore        pool.go
//	open     the hits, their neighbours and their snippets   open.go, neighbours.go
//
// No stage after the first looks at a document that is not eligible, or at which segment holds one
// that is. That is the law: a record outside the filter has no effect on the answer.
package rank

import (
	"sync"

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
	threads thread.Cache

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
	return &Ranker{Indexer: x, corpus: corpus, threads: thread.Cache{Tag: corpus.Thread}, caches: map[*segment.Segment]*segmentCache{}}, nil
}
