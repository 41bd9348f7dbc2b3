package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

const batchRecords = 5000

// An instance is a Sealdex engine that can be closed and opened again.
type instance struct {
	*engine.Engine
	ctx    context.Context
	config engine.Config
	secret string
}

// newInstance creates an instance, which the end of the run closes. It supplies the ID, the KEK
// and, unless the configuration names Postgres, a folder.
func (b *bench) newInstance(config engine.Config) (in *instance, err error) {
	if config.Postgres == nil && config.PostgresURL == "" {
		if config.Dir, err = b.folder(); err != nil {
			return nil, err
		}
	}
	config.Instance = "bench"
	in = &instance{ctx: b.ctx, config: config, secret: env.Generate()}
	if err := in.start(engine.Create); err != nil {
		return nil, err
	}
	b.onClose(func() error {
		if in.Engine == nil {
			return nil
		}
		return in.Close()
	})
	return in, nil
}

func (in *instance) start(open func(context.Context, engine.Config) (*engine.Engine, error)) error {
	kek, err := env.Parse(in.secret)
	if err != nil {
		return err
	}
	in.config.Custody = []custody.KeyWrapper{kek}
	opened, err := open(in.ctx, in.config)
	if err == nil {
		in.Engine = opened
	}
	return err
}

// reopen leaves the instance with no index in memory.
func (in *instance) reopen() error {
	if err := in.Close(); err != nil {
		return err
	}
	return in.start(engine.Open)
}

// messages returns the index that most rows use.
func (in *instance) messages() *engine.Index { return in.Index("agent", "messages") }

// filledInstance returns an embedded instance with default settings, whose messages are compacted.
func (b *bench) filledInstance(records []search.Record) (*instance, error) {
	in, err := b.newInstance(engine.Config{})
	if err != nil {
		return nil, err
	}
	return in, fill(b.ctx, in.messages(), records)
}

// fill puts records in batches, and compacts the index.
func fill(ctx context.Context, ix *engine.Index, records []search.Record) error {
	for batch := range slices.Chunk(records, batchRecords) {
		if err := ix.Put(ctx, batch...); err != nil {
			return err
		}
	}
	return ix.Compact(ctx)
}

// rankTrial takes a mix from query text to the best 200 IDs.
func (in *instance) rankTrial(label string, m mix, filter search.Filter) *trial[[]search.Ranked] {
	ix := in.messages()
	return newTrial(label+" "+m.name, m.queries, func(text string) ([]search.Ranked, error) {
		ranking, err := ix.Rank(in.ctx, search.Query{Text: text, Filter: filter, Limit: topK})
		return ranking.Hits, err
	})
}

// searchTrial takes a mix from query text to opened records, with the freshness check.
func (in *instance) searchTrial(m mix, limit int) *trial[[]search.Hit] {
	ix := in.messages()
	return newTrial(fmt.Sprint("search ", limit, " ", m.name), m.queries, func(text string) ([]search.Hit, error) {
		results, err := ix.Search(in.ctx, search.Query{Text: text, Limit: limit})
		return results.Hits, err
	})
}
