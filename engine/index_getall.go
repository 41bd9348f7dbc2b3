package engine

import (
	"context"
	"iter"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/records"
)

// GetAll opens the records that exist among ids, in no useful order, with one round trip and one
// audit event for each page of them. Its errors are those of [Index.All].
func (ix *Index) GetAll(ctx context.Context, ids ...string) iter.Seq2[search.Record, error] {
	return ix.pages(ctx, "sealdex.get", "get", func(ctx context.Context, within search.Filter) iter.Seq2[[]records.Opened, error] {
		return ix.instance.Records.GetAll(ctx, ix.name, ids, within)
	})
}
