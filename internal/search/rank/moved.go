package rank

import (
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/filter"
	"github.com/sealdex/sealdex/internal/search/indexer"
)

// Builder is the indexer's.
type Builder = indexer.Builder

// Version is the indexer's.
var Version = indexer.Version

// Admits is the filter's.
func Admits(f search.Filter, rec *search.Record) bool {
	return filter.Filter(f).Admits(rec.ID, rec.Time, rec.Tags)
}
