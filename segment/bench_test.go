package segment_test

import (
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/segment"
)

// chat is documents of about the shape of an agent's messages.
var chat = sync.OnceValue(func() []document {
	random := rand.New(rand.NewPCG(1, 1))
	zipf, vocabulary := rand.NewZipf(random, 1.05, 1.5, 39_999), make([]string, 40_000)
	for i := range vocabulary {
		vocabulary[i] = "w" + strconv.Itoa(i)
	}
	docs := make([]document, 300_000)
	for i := range docs {
		terms := make([]string, 1+int(23*random.ExpFloat64()))
		for j := range terms {
			terms[j] = vocabulary[zipf.Uint64()]
		}
		docs[i] = document{ID: uuid.NewString(), Time: int64(i), Fields: plain(terms...)}
	}
	return docs
})

func BenchmarkBuild(b *testing.B) {
	docs := chat()
	for b.Loop() {
		build(b, docs...)
	}
}

func BenchmarkBuildOne(b *testing.B) {
	for b.Loop() {
		build(b, sample[0])
	}
}

func BenchmarkOpen(b *testing.B) {
	encoded := build(b, chat()...).Bytes()
	b.SetBytes(int64(len(encoded)))
	for b.Loop() {
		if _, err := segment.Open(encoded); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkMerge(b *testing.B) {
	parts := []segment.Part{{Segment: build(b, chat()[:290_000]...)}, {Segment: build(b, chat()[290_000:]...)}}
	for b.Loop() {
		if _, err := segment.Merge(parts); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkFindAll(b *testing.B) {
	s := build(b, chat()...)
	var ids []string
	for _, d := range chat() {
		ids = append(ids, d.ID)
	}
	for b.Loop() {
		s.FindAll(ids)
	}
}
