package eval

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
)

const (
	corpusName      = "documents"
	conversationTag = "conversation"
	speakerTag      = "speaker"
	titleField      = "title"
	titleWeight     = 2
	putBatch        = 1000
)

// Sealdex runs a set through the public API, in a temporary instance whose key is never stored.
func Sealdex(ctx context.Context, set *Set, o Options) (result Result, err error) {
	result = Result{Engine: "sealdex", Ranker: "bm25", K: o.K}
	corpus := schema.Corpus{Language: o.Language, Fields: map[string]schema.Field{titleField: {Weight: titleWeight}}}
	if o.Threaded {
		corpus.Thread, result.Ranker = conversationTag, "bm25, threaded"
	}
	if o.Authors {
		corpus.Author, result.Ranker = speakerTag, result.Ranker+", authors"
	}
	if o.Check {
		result.Ranker += ", checked"
	}
	kek, err := env.Parse(env.Generate())
	if err != nil {
		return result, err
	}
	dir, err := os.MkdirTemp("", "sealdex-eval-")
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	eng, err := engine.Create(ctx, engine.Config{
		Instance: "eval", Custody: []custody.KeyWrapper{kek}, Dir: dir,
		Schema: schema.Schema{Corpora: map[string]schema.Corpus{corpusName: corpus}},
	})
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, eng.Close()) }()

	ix := eng.Index("eval", corpusName)
	for batch := range slices.Chunk(records(set), putBatch) {
		if err := ix.Put(ctx, batch...); err != nil {
			return result, err
		}
	}
	for _, q := range set.Queries {
		ranked, err := rank(ctx, ix, q, o)
		if err != nil {
			return result, fmt.Errorf("query %q: %w", q.ID, err)
		}
		result.add(q, ranked)
		o.Searched()
	}
	return result, nil
}

func records(set *Set) []search.Record {
	all := make([]search.Record, len(set.Documents))
	for i, d := range set.Documents {
		all[i] = search.Record{ID: d.ID, Text: d.Text, Time: d.orderedTime(i), Tags: search.Tags{}}
		if d.Title != "" {
			all[i].Fields = []search.Field{{Name: titleField, Text: d.Title}}
		}
		if d.Speaker != "" {
			all[i].Tags[speakerTag] = []string{d.Speaker}
		}
		if d.Conversation != "" {
			all[i].Tags[conversationTag] = []string{d.Conversation}
		}
	}
	return all
}

// orderedTime keeps documents that share a time, or have none, in the order of their file.
func (d Document) orderedTime(line int) time.Time {
	if d.Time.IsZero() {
		return time.Unix(0, int64(line+1))
	}
	return d.Time.Add(time.Duration(line))
}

func rank(ctx context.Context, ix *engine.Index, q Query, o Options) ([]string, error) {
	query := search.Query{Text: q.Text, Literal: !o.Operators, Limit: o.depth()}
	if q.Conversation != "" {
		query.Filter = search.Tag(conversationTag, q.Conversation)
	}
	if o.Check {
		query.Check = func(_ context.Context, ids []string) ([]string, error) { return ids, nil }
	}
	ranking, err := ix.Rank(ctx, query)
	ids := make([]string, len(ranking.Hits))
	for i, hit := range ranking.Hits {
		ids[i] = hit.ID
	}
	return ids, err
}
