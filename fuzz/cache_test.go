package fuzz_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/index/cache"
	"github.com/sealdex/sealdex/internal/store"
)

// FuzzCacheFile overwrites part of a cache's file and cuts it short. The cache must neither panic
// nor hang, and must hold what it is given next.
func FuzzCacheFile(f *testing.F) {
	const limit, segments = 1 << 20, 4
	segment, dir := bytes.Repeat([]byte("sealed"), 3000), f.TempDir()
	filled := cache.Open(dir, limit, nil)
	for n := range byte(segments) {
		filled.Put(store.Index{Namespace: "a"}, uuid.UUID{n}, segment)
	}
	filled.Close()
	whole, err := os.ReadFile(filepath.Join(dir, cache.FileName))
	if err != nil {
		f.Fatal(err)
	}
	for page := range uint8(len(whole) / 4096) {
		f.Add(page, uint8(24), binary.NativeEndian.AppendUint64(nil, uint64(page)), uint16(0))
	}
	f.Add(uint8(0), uint8(0), []byte{}, uint16(5000))

	f.Fuzz(func(t *testing.T, page, offset uint8, patch []byte, cut uint16) {
		damaged, dir := bytes.Clone(whole), t.TempDir()
		copy(damaged[(int(page)*4096+int(offset))%len(damaged):], patch)
		if err := os.WriteFile(filepath.Join(dir, cache.FileName), damaged[:max(0, len(damaged)-int(cut))], 0o600); err != nil {
			t.Fatal(err)
		}
		c := cache.Open(dir, limit, nil)
		defer c.Close()
		for n := range byte(segments) {
			c.Get(uuid.UUID{n})
			c.Delete(uuid.UUID{n})
		}
		fresh := uuid.New()
		c.Put(store.Index{Namespace: "a"}, fresh, segment)
		if got, _ := c.Get(fresh); !bytes.Equal(got, segment) {
			t.Fatalf("the cache gave back %d bytes of %d", len(got), len(segment))
		}
	})
}
