package fuzz_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/sealdex/sealdex/internal/search/vector"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

// FuzzVectorBlock checks that whatever decodes as a block of vectors can be searched and written again.
func FuzzVectorBlock(f *testing.F) {
	sound := vector.NewBlock(2, 2)
	enginetest.Check(f, errors.Join(sound.Add("a", []float32{1, 2}), sound.Add("", []float32{-3, 0})))
	f.Add(sound.Encode())
	f.Fuzz(func(t *testing.T, plain []byte) {
		first, err := vector.DecodeBlock(plain)
		if err != nil {
			return
		}
		hits := enginetest.Must(vector.TopK(t.Context(), first.Matrix.Row(0), 1, []vector.Part{{Matrix: first.Matrix}}))(t)
		second := enginetest.Must(vector.DecodeBlock(first.Encode()))(t)
		if hits[0].Score < 0.999 || !slices.Equal(first.IDs, second.IDs) || !bytes.Equal(first.Encode(), second.Encode()) {
			t.Fatalf("%x gives %v, and is written as %x", plain, hits, second.Encode())
		}
	})
}
