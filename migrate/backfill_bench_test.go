package migrate_test

import (
	"runtime"
	"runtime/metrics"
	"testing"

	"github.com/sealdex/sealdex/migrate"
)

// BenchmarkBackfill converts a tracked table that has a stored tsvector and a GIN index, on a server
// with Postgres's default durability. Set SEALDEX_CHAT for real messages. The two heap figures, of
// the table's first and last thirds, show whether memory grows.
func BenchmarkBackfill(b *testing.B) {
	var rows int64
	var heap [3]uint64
	for range b.N {
		b.StopTimer()
		s := newChatSite(b, chat(b, 200_000), "fsync=on", "full_page_writes=on", "shared_buffers=128MB")
		s.advance(migrate.Expand)
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		m := s.with(migrate.Options{Progress: func(p migrate.Progress) {
			metrics.Read(live)
			third := 3 * p.Examined / (p.Total + 1)
			heap[third] = max(heap[third], live[0].Value.Uint64())
		}})
		runtime.GC()
		b.StartTimer()
		rows += must(m.Backfill(b.Context(), "none"))(b).Values["messages.body"]
	}
	b.ReportMetric(float64(rows)/b.Elapsed().Seconds(), "rows/s")
	b.ReportMetric(float64(heap[0])/(1<<20), "MiB-first-third")
	b.ReportMetric(float64(heap[2])/(1<<20), "MiB-last-third")
}
