package main

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/blevesearch/bleve/v2"
	"github.com/blevesearch/bleve/v2/analysis/lang/en"
	"github.com/blevesearch/bleve/v2/index/scorch"
	"github.com/blevesearch/bleve/v2/index/scorch/mergeplan"
	"github.com/blevesearch/bleve/v2/mapping"
	index "github.com/blevesearch/bleve_index_api"

	"github.com/sealdex/sealdex/engine/search"
)

// A bleveIndex is bleve at its leanest: BM25 over the text alone, with no stored fields, positions
// or doc values, merged to one segment. It is spared the times and tags, and encrypts nothing.
type bleveIndex struct {
	bleve.Index
	indexing time.Duration // without the final merge
}

func leanMapping() mapping.IndexMapping {
	text := bleve.NewTextFieldMapping()
	text.Analyzer = en.AnalyzerName
	text.Store, text.IncludeInAll, text.IncludeTermVectors, text.DocValues = false, false, false, false
	m := bleve.NewIndexMapping()
	m.ScoringModel, m.DefaultField, m.DefaultAnalyzer = index.BM25Scoring, "text", en.AnalyzerName
	m.DefaultMapping = bleve.NewDocumentStaticMapping()
	m.DefaultMapping.AddFieldMappingsAt("text", text)
	m.DefaultMapping.AddSubDocumentMapping("_all", bleve.NewDocumentDisabledMapping())
	return m
}

func (b *bench) newBleve(records []search.Record) (*bleveIndex, error) {
	dir, err := b.folder()
	if err != nil {
		return nil, err
	}
	ix := &bleveIndex{}
	if ix.Index, err = bleve.New(filepath.Join(dir, "index"), leanMapping()); err != nil {
		return nil, err
	}
	b.onClose(ix.Close)
	ix.indexing, err = timeOnce("bleve indexing", func() error {
		for some := range slices.Chunk(records, batchRecords) {
			batch := ix.NewBatch()
			for _, r := range some {
				if err := batch.Index(r.ID, map[string]string{"text": r.Text}); err != nil {
					return err
				}
			}
			if err := errors.Join(b.ctx.Err(), ix.Batch(batch)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	inner, err := ix.Advanced()
	if err != nil {
		return nil, err
	}
	return ix, inner.(*scorch.Scorch).ForceMerge(b.ctx, &mergeplan.SingleSegmentMergePlanOptions)
}

func (ix *bleveIndex) rank(text string) (*bleve.SearchResult, error) {
	return ix.Search(bleve.NewSearchRequestOptions(bleve.NewMatchQuery(text), topK, 0, false))
}
