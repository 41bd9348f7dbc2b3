package fuzz_test

import (
	"context"
	"crypto/sha256"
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

// FuzzCursor checks that a cursor, which comes back from a host's client, is refused unless it is
// the very one that this query gave.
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
	source.Blind = func(_ context.Context, purpose string, value []byte) ([]byte, bool, error) {
		sum := sha256.Sum256(append([]byte(purpose), value...))
		return sum[:], true, nil
	}
	queries := []search.Query{
		{}, {Text: "grub"}, {Text: "grub or -error"}, {Text: "grub error", Check: allowOddIDs},
		{Text: "error", NoStatistics: true, Check: allowOddIDs}, {Text: "grub", Rescore: search.Recency(time.Unix(20, 0), time.Second)},
	}
	given := make([]string, len(queries))
	for i := range queries {
		q := &queries[i]
		q.Filter, q.Limit, q.MaxCandidates = search.Tag("thread", "0", "1"), 3, 4
		first, err := rank.Rank(f.Context(), *q, source)
		raw, _ := base64.RawURLEncoding.DecodeString(first.Next)
		if err != nil || len(raw) == 0 {
			f.Fatalf("query %d gave no cursor: %v", i, err)
		}
		given[i] = first.Next
		f.Add(raw, uint8(i))
		f.Add(raw, uint8(i+1))
	}

	f.Fuzz(func(t *testing.T, raw []byte, which uint8) {
		i := int(which) % len(queries)
		q := queries[i]
		q.After = base64.RawURLEncoding.EncodeToString(raw)
		_, err := rank.Rank(t.Context(), q, source)
		if genuine := q.After == "" || q.After == given[i]; genuine && err != nil || !genuine && !errors.Is(err, base.ErrInvalid) {
			t.Fatalf("genuine %t: got %v", genuine, err)
		}
	})
}

func allowOddIDs(_ context.Context, ids []string) ([]string, error) {
	return slices.DeleteFunc(ids, func(id string) bool { return id[len(id)-1]%2 == 0 }), nil
}
