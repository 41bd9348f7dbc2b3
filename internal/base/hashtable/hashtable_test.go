package hashtable_test

import (
	"hash/maphash"
	"math"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/sealdex/sealdex/internal/base/hashtable"
)

func TestATableFindsEachNumberAmongCollidingHashes(t *testing.T) {
	someHash := rapid.OneOf(rapid.Uint64(), rapid.SampledFrom([]uint64{0, 1 << 20, math.MaxUint64}))
	rapid.Check(t, func(t *rapid.T) {
		hashes := rapid.SliceOf(someHash).Draw(t, "hashes")
		table, guesses := hashtable.New(len(hashes)), make([]uint32, len(hashes))
		for i, hash := range hashes {
			table.Add(hash, uint32(i))
		}
		table.Guess(hashes, guesses)
		for i, hash := range hashes {
			if got, ok := table.Find(hash, func(n uint32) bool { return int(n) == i }); !ok || int(got) != i {
				t.Fatalf("number %d is found as %d, %v", i, got, ok)
			}
			if first, _ := table.Find(hash, func(uint32) bool { return true }); guesses[i] != first {
				t.Fatalf("the guess is %d, and Find tries %d", guesses[i], first)
			}
		}
		if _, ok := table.Find(someHash.Draw(t, "absent"), func(uint32) bool { return false }); ok {
			t.Fatal("an absent key is found")
		}
	})
}

// BenchmarkFillAndFind does what a segment does: it indexes keys that lie in its bytes, and looks each up.
func BenchmarkFillAndFind(b *testing.B) {
	keys := make([][]byte, 300_000)
	for i := range keys {
		keys[i] = []byte("a key of 16 " + strconv.Itoa(i))
	}
	b.Run("table", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			seed, table := maphash.MakeSeed(), hashtable.New(len(keys))
			for i, key := range keys {
				table.Add(maphash.Bytes(seed, key), uint32(i))
			}
			for _, key := range keys {
				table.Find(maphash.Bytes(seed, key), func(n uint32) bool { return string(keys[n]) == string(key) })
			}
		}
	})
	b.Run("map", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			table := make(map[string]uint32, len(keys))
			for i, key := range keys {
				table[string(key)] = uint32(i)
			}
			for _, key := range keys {
				_ = table[string(key)]
			}
		}
	})
}
