package records

import (
	"context"
	"iter"
	"slices"

	"github.com/sealdex/sealdex/internal/store"
)

// pageRows is the most rows that one call to the store asks for.
const pageRows = 2048

// Scan yields every live row of an index.
func Scan(ctx context.Context, from store.Records, name store.Index) iter.Seq2[[]store.Row, error] {
	return func(yield func([]store.Row, error) bool) {
		for after := ""; ; {
			rows, err := from.Scan(ctx, name, after, pageRows)
			if err != nil {
				yield(nil, err)
				return
			}
			if len(rows) == 0 || !yield(rows, nil) {
				return
			}
			after = rows[len(rows)-1].ID
		}
	}
}

// Fetch yields the live rows among ids. Pages start small and follow the size of the rows, since
// a record may be a line or many megabytes.
func Fetch(ctx context.Context, from store.Records, name store.Index, ids []string) iter.Seq2[[]store.Row, error] {
	const firstPage, pageBytes = 16, 8 << 20
	return func(yield func([]store.Row, error) bool) {
		for size := firstPage; len(ids) > 0; {
			page := ids[:min(size, len(ids))]
			ids = ids[len(page):]
			rows, err := from.Get(ctx, name, page)
			size = max(1, min(pageRows, 4*size, len(page)*pageBytes/(1+rowBytes(rows))))
			if !yield(rows, err) || err != nil {
				return
			}
		}
	}
}

func rowBytes(rows []store.Row) (size int) {
	for _, row := range rows {
		size += len(row.Envelope)
		if row.Host != nil {
			for _, cell := range append(slices.Clip(row.Host.Text), row.Host.Vector) {
				size += len(cell.Envelope) + len(cell.Plain)
			}
		}
	}
	return size
}
