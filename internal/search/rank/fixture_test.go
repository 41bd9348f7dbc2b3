package rank

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/indexer"
	"github.com/sealdex/sealdex/internal/search/vector"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

var (
	plain    = schema.Corpus{}
	chat     = schema.Corpus{Thread: "thread"}
	articles = schema.Corpus{Fields: map[string]schema.Field{"title": {Weight: 2}}}
	epoch    = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
)

// An index is a Source over records in a map.
type index struct {
	Source
	stored  map[string]search.Record
	damaged map[string]bool
	indexed map[version]search.Record

	mu      sync.Mutex
	fetched []string
}

// newIndex puts the records in one segment.
func newIndex(t testing.TB, corpus schema.Corpus, records ...search.Record) *index {
	t.Helper()
	ranker, err := New(corpus)
	must(t, err)
	ix := &index{stored: map[string]search.Record{}, damaged: map[string]bool{}, indexed: map[version]search.Record{}}
	ix.Source = Source{Ranker: ranker, View: NewView(nil, nil), Fetch: ix.reader(&ix.fetched), Embeddings: ix.embeddings, Blind: keyedBy("key")}
	if len(records) > 0 {
		ix.put(t, records...)
	}
	return ix
}

func keyedBy(key string) func(context.Context, string, []byte) ([]byte, bool, error) {
	return func(_ context.Context, purpose string, value []byte) ([]byte, bool, error) {
		mac := hmac.New(sha256.New, []byte(key+purpose))
		mac.Write(value)
		return mac.Sum(nil), true, nil
	}
}

func (ix *index) reader(log *[]string) func(context.Context, []string) (Fetched, error) {
	return func(_ context.Context, ids []string) (out Fetched, _ error) {
		ix.mu.Lock()
		defer ix.mu.Unlock()
		*log = append(*log, ids...)
		for _, id := range slices.Backward(ids) {
			if rec, ok := ix.stored[id]; ix.damaged[id] {
				out.Corrupt = append(out.Corrupt, id)
			} else if ok {
				out.Records = append(out.Records, rec)
			}
		}
		return out, nil
	}
}

type version struct {
	id          string
	fingerprint uint32
}

func (ix *index) embeddings(_ context.Context, seg *segment.Segment, model string, dimensions int) ([]vector.Rows, error) {
	rows := vector.Rows{Matrix: vector.NewMatrix(dimensions, 0)}
	for doc := range uint32(seg.Len()) {
		if rec := ix.indexed[version{seg.ID(doc), seg.Version(doc)}]; rec.Model == model && len(rec.Vector) == dimensions {
			rows.Docs = append(rows.Docs, doc)
			if err := rows.Matrix.Append(rec.Vector); err != nil {
				return nil, err
			}
		}
	}
	return []vector.Rows{rows}, nil
}

// put adds a segment, and tombstones for what it replaces.
func (ix *index) put(t testing.TB, records ...search.Record) {
	t.Helper()
	builder := ix.Ranker.NewBuilder()
	ix.delete(recordIDs(records)...)
	for _, rec := range records {
		builder.Add(rec)
		ix.stored[rec.ID], ix.indexed[version{rec.ID, indexer.Version(&rec)}] = rec, rec
	}
	seg, err := builder.Build()
	must(t, err)
	ix.publish(append(slices.Clone(ix.View.parts), segment.Part{Segment: seg}))
}

func (ix *index) delete(ids ...string) {
	parts := slices.Clone(ix.View.parts)
	for _, id := range ids {
		delete(ix.stored, id)
		for i, p := range parts {
			if doc, ok := p.Segment.Find(id); ok {
				parts[i].Deleted = postings.NewSet(p.Segment.Len())
				parts[i].Deleted.Or(p.Deleted)
				parts[i].Deleted.Add(doc)
			}
		}
	}
	ix.publish(parts)
}

// merge makes one segment of those from the given one on.
func (ix *index) merge(t testing.TB, from int) {
	t.Helper()
	seg, err := segment.Merge(ix.View.parts[from:])
	must(t, err)
	ix.publish(append(slices.Clone(ix.View.parts[:from]), segment.Part{Segment: seg}))
}

func (ix *index) publish(parts []segment.Part) {
	ix.View = NewView(parts, ix.View.unreadable)
	ix.Ranker.Retain(ix.View)
}

func (ix *index) search(t testing.TB, q search.Query) search.Results {
	t.Helper()
	return searchBoth(t, ix, nil, q)
}

func searchBoth(t testing.TB, text, vectors *index, q search.Query) search.Results {
	t.Helper()
	must(t, Validate(q))
	source := &text.Source
	if vectors != nil {
		source = new(text.Source)
		source.Vectors = &vectors.Source
	}
	res, err := Search(t.Context(), q, source)
	must(t, err)
	return res
}

func (ix *index) rank(t testing.TB, q search.Query) search.Ranking {
	t.Helper()
	must(t, Validate(q))
	res, err := Rank(t.Context(), q, &ix.Source)
	must(t, err)
	return res
}

// messages returns one thread, a minute apart, with the IDs m000, m001 and so on.
func messages(texts ...string) []search.Record {
	records := make([]search.Record, len(texts))
	for i, text := range texts {
		records[i] = search.Record{
			ID: fmt.Sprintf("m%03d", i), Text: text,
			Time: epoch.Add(time.Duration(i) * time.Minute), Tags: search.Tags{"thread": {"one"}},
		}
	}
	return records
}

func recordIDs(records []search.Record) (ids []string) {
	for _, rec := range records {
		ids = append(ids, rec.ID)
	}
	return ids
}

func hitIDs(hits []search.Hit) (ids []string) {
	for _, h := range hits {
		ids = append(ids, h.ID)
	}
	return ids
}

func rejecting(rejected func(id string) bool) func(context.Context, []string) ([]string, error) {
	return func(_ context.Context, ids []string) ([]string, error) { return slices.DeleteFunc(ids, rejected), nil }
}

func denying(ids ...string) func(context.Context, []string) ([]string, error) {
	return rejecting(func(id string) bool { return slices.Contains(ids, id) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func equalIDs(t testing.TB, what string, got []string, want string) {
	t.Helper()
	equal(t, what, strings.Join(got, " "), want)
}

// forSeeds runs a property for some seeds, and for many more in a soak.
func forSeeds(t *testing.T, seeds int, property func(*testing.T, dice)) {
	if os.Getenv("SEALDEX_SOAK") != "" {
		seeds *= 50
	}
	for seed := range uint64(seeds) {
		if !t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { property(t, dice{rand.New(rand.NewPCG(seed, 1))}) }) {
			return
		}
	}
}
