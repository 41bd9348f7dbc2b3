package index_test

import (
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/store"
)

func targets(name store.Index, vectors string) []index.Target {
	return []index.Target{{Target: search.Target{Namespace: name.Namespace, Corpus: name.Corpus, Vectors: vectors}}}
}
