package records

import (
	"context"
	"iter"

	"github.com/sealdex/sealdex/internal/store"
)

// A record may be a line or many megabytes. So pages start small, and then follow the size of the
// rows towards pageBytes.
const firstPageRows, maxPageRows, pageBytes = 16, 2048, 1 << 20

func nextPageRows(asked int, got []store.Row) int {
	return max(1, min(maxPageRows, 8*asked, asked*pageBytes/(1+StoredBytes(got))))
}

// Scan yields every live row of an index.
func Scan(ctx context.Context, from store.Records, name store.Index) iter.Seq2[[]store.Row, error] {
	return func(yield func([]store.Row, error) bool) {
		for after, size := "", firstPageRows; ; {
			rows, err := from.Scan(ctx, name, after, size)
			if err != nil {
				yield(nil, err)
				return
			}
			if len(rows) == 0 {
				return
			}
			after, size = rows[len(rows)-1].ID, nextPageRows(len(rows), rows)
			if !yield(rows, nil) {
				return
			}
		}
	}
}

// Fetch yields the live rows among ids.
func Fetch(ctx context.Context, from store.Records, name store.Index, ids []string) iter.Seq2[[]store.Row, error] {
	return func(yield func([]store.Row, error) bool) {
		for rest, size := ids, firstPageRows; len(rest) > 0; {
			page := rest[:min(size, len(rest))]
			rows, err := from.Get(ctx, name, page)
			rest, size = rest[len(page):], nextPageRows(len(page), rows)
			if !yield(rows, err) || err != nil {
				return
			}
		}
	}
}

// StoredBytes is the size of the rows' content.
func StoredBytes(rows []store.Row) (size int) {
	for _, row := range rows {
		size += len(row.Envelope)
		if row.Host == nil {
			continue
		}
		size += len(row.Host.Vector.Envelope) + len(row.Host.Vector.Plain)
		for _, cell := range row.Host.Text {
			size += len(cell.Envelope) + len(cell.Plain)
		}
	}
	return size
}
