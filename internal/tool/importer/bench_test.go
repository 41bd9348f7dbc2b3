package importer

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"runtime"
	"runtime/metrics"
	"testing"

	"github.com/sealdex/sealdex/engine/search"
)

// sink keeps no record, and notes the largest live heap that it sees.
type sink struct {
	*memory
	peak uint64
}

func (s *sink) Put(context.Context, Target, []search.Record) error {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	s.peak = max(s.peak, live[0].Value.Uint64())
	return nil
}

// BenchmarkMemory shows what import itself holds, on a file and on one ten times its size.
func BenchmarkMemory(b *testing.B) {
	const text = "request %[1]d finished with status 200 after a while, and nothing else of note happened"
	for _, c := range []struct{ name, head, row, tail, jq string }{
		{name: "ids.csv", head: "id,text\n", row: `%[1]d,"` + text + "\"\n"},
		{name: "no-ids.txt", row: text + "\n"},
		{name: "export.json", head: `{"messages":[`, row: `{"id":%[1]d,"text":"` + text + `"},`, tail: `{"text":"end"}]}`, jq: ".messages[]"},
	} {
		for _, megabytes := range []int{30, 300} {
			b.Run(fmt.Sprintf("%s/%dMB", c.name, megabytes), func(b *testing.B) {
				b.SetBytes(int64(megabytes) * 1e6)
				runtime.GC()
				to := &sink{memory: newMemory()}
				for b.Loop() {
					r, pipe := io.Pipe()
					go func() {
						w := bufio.NewWriterSize(pipe, 1<<20)
						size, _ := w.WriteString(c.head)
						for i := 0; size < megabytes*1e6; i++ {
							n, _ := fmt.Fprintf(w, c.row, i)
							size += n
						}
						_, _ = w.WriteString(c.tail)
						pipe.CloseWithError(w.Flush())
					}()
					run := New(to, Options{Target: home, JQ: c.jq})
					if _, err := run.Import(b.Context(), r, c.name); err != nil {
						b.Fatal(err)
					}
					if err := run.Close(); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(to.peak)/(1<<20), "live-MiB")
			})
		}
	}
}
