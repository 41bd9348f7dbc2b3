package fuzz_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/search/rank"
	"github.com/sealdex/sealdex/segment"
)

// FuzzCursor checks that a cursor, which comes back from a host's client, is either refused or
// leads to the end of the true answer: no bytes widen a search or reorder it.
func FuzzCursor(f *testing.F) {
	ranker, err := rank.New(schema.Corpus{Thread: "thread"})
	if err != nil {
		f.Fatal(err)
	}
	builder := ranker.NewBuilder()
	for i := range 40 {
		builder.Add(search.Record{
			ID: fmt.Sprint(i), Text: strings.Repeat("grub ", i%3) + strings.Repeat("error ", i%4),
			Time: time.Unix(int64(i/2), 0), Tags: search.Tags{"thread": {fmt.Sprint(i % 3)}},
		})
	}
	seg, err := builder.Build()
	if err != nil {
		f.Fatal(err)
	}
	source := &rank.Source{Ranker: ranker, View: rank.NewView([]segment.Part{{Segment: seg}}, nil)}
	queries := []search.Query{
		{}, {Text: "grub"}, {Text: "grub or -error"}, {Text: "grub", Check: allowOddIDs},
		{Text: "error", NoStatistics: true, Check: allowOddIDs}, {Text: "grub", Rescore: search.Recency(time.Unix(20, 0), time.Second)},
	}
	for i, q := range queries {
		q.Filter, q.Limit, q.MaxCandidates = search.Tag("thread", "0", "1"), 3, 4
		queries[i].Filter = q.Filter
		first, err := rank.Rank(f.Context(), source, nil, q)
		raw, _ := base64.RawURLEncoding.DecodeString(first.Next)
		if err != nil || len(raw) == 0 {
			f.Fatalf("query %d gave no cursor: %v", i, err)
		}
		f.Add(raw, uint8(i))
	}

	f.Fuzz(func(t *testing.T, raw []byte, which uint8) {
		q := queries[int(which)%len(queries)]
		q.Limit = 100
		whole, err := rank.Rank(t.Context(), source, nil, q)
		if err != nil {
			t.Fatal(err)
		}
		q.After = base64.RawURLEncoding.EncodeToString(raw)
		rest, err := rank.Rank(t.Context(), source, nil, q)
		if invalid := rank.Validate(q); errors.Is(invalid, base.ErrInvalid) && errors.Is(err, base.ErrInvalid) {
			return
		}
		if skipped := len(whole.Hits) - len(rest.Hits); err != nil || skipped < 0 || !slices.Equal(rest.Hits, whole.Hits[skipped:]) {
			t.Fatalf("got %v, %v; the whole answer is %v", rest.Hits, err, whole.Hits)
		}
	})
}

func allowOddIDs(_ context.Context, ids []string) ([]string, error) {
	return slices.DeleteFunc(ids, func(id string) bool { return id[len(id)-1]%2 == 0 }), nil
}
