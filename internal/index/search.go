package index

import (
	"context"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/rank"
	"github.com/sealdex/sealdex/internal/store"
)

// Request is a query and where to run it.
type Request struct {
	Index store.Index
	// Vectors, when set, is another index that holds the embeddings under the same IDs.
	Vectors *store.Index
	Query   search.Query
	// Opened, when set, learns the ID of every record that is opened for the query.
	Opened func(id string)
}

// Search ranks and opens.
func (m *Manager) Search(ctx context.Context, req *Request) (res search.Results, err error) {
	err = m.run(ctx, req, func(text, vectors *rank.Source) (err error) {
		res, err = rank.Search(ctx, text, vectors, req.Query)
		return err
	})
	return res, err
}

// Rank only ranks.
func (m *Manager) Rank(ctx context.Context, req *Request) (res search.Ranking, err error) {
	err = m.run(ctx, req, func(text, vectors *rank.Source) (err error) {
		res, err = rank.Rank(ctx, text, vectors, req.Query)
		return err
	})
	return res, err
}

// Withheld counts the matches that within admits and the query's filter does not.
func (m *Manager) Withheld(ctx context.Context, req *Request, within search.Filter) (n int, err error) {
	err = m.run(ctx, req, func(text, _ *rank.Source) (err error) {
		n, err = rank.Withheld(ctx, text, req.Query, within)
		return err
	})
	return n, err
}

// Count returns how many records the filter admits.
func (m *Manager) Count(ctx context.Context, name store.Index, f search.Filter) (n int, err error) {
	err = m.run(ctx, &Request{Index: name, Query: search.Query{Filter: f}}, func(text, _ *rank.Source) (err error) {
		n, err = text.Count(f)
		return err
	})
	return n, err
}

// run calls query on fresh sources, and again when a record that it fetched had changed.
func (m *Manager) run(ctx context.Context, req *Request, query func(text, vectors *rank.Source) error) error {
	if err := rank.Validate(req.Query); err != nil {
		return err
	}
	names := []store.Index{req.Index}
	if req.Vectors != nil {
		names = append(names, *req.Vectors)
	}
	return m.withSources(ctx, names, req.Query.MaxStaleness, func(sources []*source, lastAttempt bool) error {
		ranked := make([]*rank.Source, 2)
		for i, src := range sources {
			src.DropStale, src.opened, ranked[i] = lastAttempt, req.Opened, &src.Source
		}
		return query(ranked[0], ranked[1])
	})
}
