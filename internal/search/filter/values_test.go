package filter

import (
	"fmt"
	"testing"
)

// BenchmarkValueTable is why valueTable is not a map: a long list is filled once and read little.
func BenchmarkValueTable(b *testing.B) {
	ids := make([]string, 300_000)
	for i := range ids {
		ids[i] = fmt.Sprintf("%08x-0000-4000-8000-000000000000", uint32(i)*2654435761)
	}
	b.Run("table", func(b *testing.B) {
		for b.Loop() {
			new(valueTable).has(ids, ids[0])
		}
	})
	b.Run("map", func(b *testing.B) {
		for b.Loop() {
			set := make(map[string]struct{}, len(ids))
			for _, id := range ids {
				set[id] = struct{}{}
			}
		}
	})
}
