package rank

import (
	"context"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/indexer"
	"github.com/sealdex/sealdex/internal/search/vector"
)

// A space is the vectors that can be compared with each other.
type space struct {
	model      string
	dimensions int
}

// embeddings are the vectors of one space in one segment. Segments do not hold vectors, so they
// are loaded from the records.
type embeddings struct {
	loading *semaphore.Weighted
	loaded  atomic.Bool // after which nothing changes
	// waiting is kept between calls, so that searches with short deadlines finish the load between them.
	waiting []uint32
	size    int64

	matrix *vector.Matrix
	docs   []uint32 // by row
	// missing are the documents whose records were deleted, changed or corrupt when they were loaded.
	missing []uint32
}

func (s *Source) embeddings(ctx context.Context, part int, sp space) (*embeddings, error) {
	seg := s.View.parts[part].Segment
	cache := s.Ranker.cache(seg)
	cache.mu.Lock()
	e := cache.vectors[sp]
	if e == nil {
		e = &embeddings{loading: semaphore.NewWeighted(1)}
		cache.vectors[sp] = e
	}
	cache.mu.Unlock()
	if e.loaded.Load() {
		return e, nil
	}

	if err := e.loading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer e.loading.Release(1)
	if e.matrix == nil {
		for doc := range seg.Tag(indexer.VectorTag(sp.model), strconv.Itoa(sp.dimensions)).All() {
			if s.View.parts[part].Deleted.Contains(doc) {
				e.missing = append(e.missing, doc)
			} else {
				e.waiting = append(e.waiting, doc)
			}
		}
		e.matrix = vector.NewMatrix(sp.dimensions, len(e.waiting))
	}
	defer func() {
		size := e.matrix.Size() + int64(4*(cap(e.docs)+cap(e.missing)))
		cache.size.Add(size - e.size)
		e.size = size
	}()
	for len(e.waiting) > 0 {
		n := min(len(e.waiting), fetchBatch)
		if _, err := e.load(ctx, s, part, e.waiting[:n]); err != nil {
			return nil, err
		}
		e.waiting = e.waiting[n:]
	}
	e.waiting = nil
	e.loaded.Store(true)
	return e, nil
}

// load adds the documents' vectors, and on an error adds none.
func (e *embeddings) load(ctx context.Context, s *Source, part int, docs []uint32) (reading, error) {
	refs := make([]ref, len(docs))
	for i, doc := range docs {
		refs[i] = ref{Part: uint32(part), Doc: doc}
	}
	got, err := s.View.read(ctx, s.Load, refs, search.Filter{})
	for i, rec := range got.records {
		switch {
		case rec == nil:
			e.missing = append(e.missing, docs[i])
		case e.matrix.Append(rec.Vector) != nil:
			e.missing, got.corrupt = append(e.missing, docs[i]), append(got.corrupt, rec.ID)
		default:
			e.docs = append(e.docs, docs[i])
		}
	}
	return got, err
}

// retry loads again, for one search, the missing documents that it needs. That tells a record that
// has changed from one that is corrupt, and finds one that has been repaired.
func (e *embeddings) retry(ctx context.Context, s *Source, part int, needed func(doc uint32) bool) (*embeddings, reading, error) {
	docs := slices.DeleteFunc(slices.Clone(e.missing), func(doc uint32) bool { return !needed(doc) })
	if len(docs) == 0 {
		return nil, reading{}, nil
	}
	again := &embeddings{matrix: vector.NewMatrix(e.matrix.Dimensions(), 0)}
	got, err := again.load(ctx, s, part, docs)
	return again, got, err
}
