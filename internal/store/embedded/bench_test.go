package embedded

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.etcd.io/bbolt"

	"github.com/sealdex/sealdex/internal/store"
)

// message is about the size of a sealed chat message.
var message = make([]byte, 200)

// BenchmarkDurablePut includes the checkpoints that its writes cause.
func BenchmarkDurablePut(b *testing.B) {
	for _, writers := range []int{1, 16} {
		run := func(b *testing.B, put func(id string) error) {
			var started atomic.Int64
			done := make(chan error)
			b.ResetTimer()
			for range writers {
				go func() {
					var err error
					for err == nil && started.Add(1) <= int64(b.N) {
						err = put(uuid.NewString())
					}
					done <- err
				}()
			}
			for range writers {
				ok(b, <-done)
			}
		}
		b.Run(fmt.Sprintf("sealdex/writers=%d", writers), func(b *testing.B) {
			s := create(b)
			run(b, func(id string) error { return s.Write(ctx, chats, []store.Write{{ID: id, Envelope: message}}) })
			ok(b, s.checkpointNow())
		})
		b.Run(fmt.Sprintf("bbolt/writers=%d", writers), func(b *testing.B) {
			db, err := bbolt.Open(filepath.Join(b.TempDir(), "db"), 0o600, nil)
			ok(b, err)
			defer db.Close()
			run(b, func(id string) error {
				return db.Update(func(tx *bbolt.Tx) error {
					bucket, err := tx.CreateBucketIfNotExists([]byte("records"))
					if err != nil {
						return err
					}
					return bucket.Put([]byte(id), message)
				})
			})
		})
	}
}

func BenchmarkAppendEvent(b *testing.B) {
	s := create(b)
	event := store.Event{Trail: store.ReadTrail, Time: time.Now(), Action: "search", Actor: "someone", IDs: manyIDs(20, true)}
	for b.Loop() {
		ok(b, s.AppendEvent(ctx, event))
	}
}

const corpusSize = 221592

func manyIDs(n int, random bool) []string {
	ids := make([]string, n)
	for i := range ids {
		if ids[i] = fmt.Sprintf("%08d", i); random {
			ids[i] = uuid.NewString()
		}
	}
	return ids
}

func imported(b *testing.B, ids []string) *Store {
	s := create(b)
	for batch := range slices.Chunk(ids, 2000) {
		writes := make([]store.Write, len(batch))
		for i, id := range batch {
			writes[i] = store.Write{ID: id, Envelope: message}
		}
		ok(b, s.Write(ctx, chats, writes))
	}
	ok(b, s.checkpointNow())
	return s
}

func BenchmarkImport(b *testing.B) {
	for _, random := range []bool{false, true} {
		b.Run(fmt.Sprint("uuids=", random), func(b *testing.B) {
			ids := manyIDs(corpusSize, random)
			for b.Loop() {
				ok(b, imported(b, ids).Close())
			}
		})
	}
}

func BenchmarkLargeIndex(b *testing.B) {
	ids := manyIDs(corpusSize, true)
	s := imported(b, ids)
	changes, err := s.Changes(ctx, chats, store.Cursor{})
	ok(b, err)
	for _, bench := range []struct {
		name string
		call func() error
	}{
		{"NoChanges", func() error { _, err := s.Changes(ctx, chats, changes.Cursor); return err }},
		{"Get200", func() error { _, err := s.Get(ctx, chats, ids[rand.IntN(corpusSize-200):][:200]); return err }},
		{"Scan", func() error {
			for after := ""; ; {
				rows, err := s.Scan(ctx, chats, after, 2048)
				if len(rows) == 0 {
					return err
				}
				after = rows[len(rows)-1].ID
			}
		}},
		{"Put", func() error { return s.Write(ctx, chats, []store.Write{{ID: uuid.NewString(), Envelope: message}}) }},
		{"Check", func() error { return s.Check(ctx) }},
		{"Vacuum", func() error { return s.Vacuum(ctx) }},
	} {
		b.Run(bench.name, func(b *testing.B) {
			for b.Loop() {
				if err := bench.call(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
