package indexer

import (
	"runtime"
	"testing"
	"weak"

	"github.com/sealdex/sealdex/engine/schema"
)

// A tokenizer holds words of the texts and queries that it has read.
func TestATokenizerStaysWithItsIndexAndGoesWithIt(t *testing.T) {
	evicted, err := New(schema.Corpus{})
	if err != nil {
		t.Fatal(err)
	}
	other, err := New(schema.Corpus{})
	if err != nil {
		t.Fatal(err)
	}
	used := evicted.Tokenizer()
	used.Terms(nil, "a tenant's secret")
	evicted.Release(used)
	if other.Tokenizer() == used {
		t.Error("another index was given the tokenizer")
	}

	held := weak.Make(used)
	for range 3 { // a pool keeps its items through one collection
		runtime.GC()
	}
	if held.Value() != nil {
		t.Error("the tokenizer outlives its index")
	}
	runtime.KeepAlive(other)
}
