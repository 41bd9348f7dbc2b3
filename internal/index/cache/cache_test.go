package cache_test

import (
	"bytes"
	"encoding/binary"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/index/cache"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/expect"
)

const (
	limit    = 2 << 20
	pageSize = 4096
)

func id(n int) uuid.UUID { return uuid.NewSHA1(uuid.Nil, binary.AppendVarint(nil, int64(n))) }

func segment(n, size int) []byte {
	return bytes.Repeat([]byte{byte(n), byte(n >> 8), 0xA5}, size/3+1)[:size]
}

var check = expect.NoError

func want(t *testing.T, c *cache.Cache, n, size int) {
	t.Helper()
	if got, ok := c.Get(id(n)); !ok || !bytes.Equal(got, segment(n, size)) {
		t.Fatalf("segment %d: %d bytes, found %t; want %d bytes", n, len(got), ok, size)
	}
}

func wantGone(t *testing.T, c *cache.Cache, n int) {
	t.Helper()
	if _, ok := c.Get(id(n)); ok {
		t.Fatalf("segment %d is held", n)
	}
}

func TestTheLeastRecentlyUsedGoesFirst(t *testing.T) {
	const size = limit / 4
	c := cache.Open(t.TempDir(), limit, nil)
	defer c.Close()
	for n := range 3 {
		c.Put(notes, id(n), segment(n, size))
	}
	want(t, c, 0, size)
	c.Put(notes, id(3), segment(3, size))
	c.Put(notes, id(4), segment(4, limit)) // too large to be worth evicting for
	wantGone(t, c, 1)
	wantGone(t, c, 4)
	want(t, c, 0, size)
	want(t, c, 3, size)
	c.Delete(id(3))
	wantGone(t, c, 3)
}

func TestUnderChurnTheFileStaysBoundedAndWarm(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	var warnings bytes.Buffer
	log := slog.New(slog.NewTextHandler(&warnings, nil))
	c := cache.Open(dir, limit, log)
	for n := range 200 {
		size := random.IntN(1 << random.IntN(21))
		c.Put(notes, id(n), segment(n, size))
		c.Delete(id(n - 1 - random.IntN(30)))
		if n%10 == 0 {
			c.Close()
			c = cache.Open(dir, limit, log)
		}
		want(t, c, n, size)
		info, err := os.Stat(filepath.Join(dir, cache.FileName))
		if check(t, err); info.Size() > limit {
			t.Fatalf("the file has %d bytes", info.Size())
		}
	}
	if c.Close(); warnings.Len() > 0 {
		t.Fatal(&warnings)
	}
}

const filledSegments, filledSize = 6, 20_000

func filled(t *testing.T, dir string) *cache.Cache {
	c := cache.Open(dir, limit, nil)
	for n := range filledSegments {
		c.Put(notes, id(n), segment(n, filledSize))
	}
	want(t, c, 0, filledSize)
	return c
}

// wantRecovery uses a cache whose contents cannot be trusted, and then expects it to work.
func wantRecovery(t *testing.T, c *cache.Cache) {
	t.Helper()
	defer c.Close()
	for n := range filledSegments {
		c.Get(id(n))
		c.Delete(id(n))
	}
	c.Put(notes, id(99), segment(99, filledSize))
	want(t, c, 99, filledSize)
}

func TestADamagedFileIsReplaced(t *testing.T) {
	dir, random := t.TempDir(), rand.NewChaCha8([32]byte{})
	path := filepath.Join(dir, cache.FileName)
	filled(t, dir).Close()
	whole, err := os.ReadFile(path)
	check(t, err)
	try := func(damaged []byte) {
		t.Helper()
		check(t, os.Remove(path))
		check(t, os.WriteFile(path, damaged, 0o600))
		wantRecovery(t, cache.Open(dir, limit, nil))
	}

	for _, size := range []int{0, 1, pageSize, 2 * pageSize, 5*pageSize + 7, len(whole) / 2, len(whole) - 1} {
		try(whole[:size])
		garbage := make([]byte, len(whole))
		_, _ = random.Read(garbage)
		try(slices.Concat(whole[:size], garbage[size:]))
	}
	for page := range uint64(len(whole) / pageSize) {
		if binary.NativeEndian.Uint64(whole[page*pageSize:]) != page {
			continue // it continues the page before
		}
		// A branch's first child becomes itself, and a free list's count becomes vast.
		for offset, value := range map[uint64]uint64{8: 0xFFFF0010, 16: 1 << 40, 24: page} {
			damaged := bytes.Clone(whole)
			binary.NativeEndian.PutUint64(damaged[page*pageSize+offset:], value)
			try(damaged)
		}
	}
}

func TestAFileThatIsDamagedWhileOpenIsReplaced(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let a mapped file be cut")
	}
	for _, content := range [][]byte{nil, bytes.Repeat([]byte("garbage"), 100_000)} {
		dir := t.TempDir()
		c := filled(t, dir)
		check(t, os.WriteFile(filepath.Join(dir, cache.FileName), content, 0o600))
		wantRecovery(t, c)
	}
}

func TestACacheThatCannotBeHadHoldsNothing(t *testing.T) {
	dir := t.TempDir()
	holder := filled(t, dir)
	for _, c := range []*cache.Cache{
		cache.Open(dir, limit, nil),
		cache.Open(dir, 100_000, nil),
		cache.Open(filepath.Join(dir, cache.FileName, "folder"), limit, nil),
		cache.Open(t.TempDir(), 1, nil),
		cache.Open("", limit, nil),
	} {
		c.Put(notes, id(7), segment(7, 10))
		wantGone(t, c, 7)
		c.Delete(id(0))
		c.Close()
	}
	holder.Close()
	wantGone(t, holder, 0)
	reopened := cache.Open(dir, limit, nil)
	defer reopened.Close()
	want(t, reopened, 0, filledSize)
}

var notes = store.Index{Namespace: "a", Corpus: "notes"}
