package index

import (
	"context"
	"errors"
	"time"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/rank"
	"github.com/sealdex/sealdex/internal/store"
)

// staleAttempts is how often a search ranks again because a hit changed before it was fetched.
// The last attempt leaves such hits out, so that a busy record cannot starve a search.
const staleAttempts = 4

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

// List is a [records.Lister].
func (m *Manager) List(ctx context.Context, name store.Index, f search.Filter) (ids []string, unreadable int, err error) {
	src, err := m.source(ctx, name, 0, nil)
	if err != nil {
		return nil, 0, err
	}
	ids, err = src.IDs(f)
	return ids, len(src.index.state.Load().unreadable), err
}

// run calls query on fresh sources, and again when a record that it fetched had changed.
func (m *Manager) run(ctx context.Context, req *Request, query func(text, vectors *rank.Source) error) error {
	if err := rank.Validate(req.Query); err != nil {
		return err
	}
	staleness := req.Query.MaxStaleness
	for attempt := 1; ; attempt++ {
		text, err := m.source(ctx, req.Index, staleness, req.Opened)
		if err != nil {
			return err
		}
		text.DropStale = attempt == staleAttempts
		stalest := text
		if req.Vectors == nil {
			err = query(&text.Source, nil)
		} else {
			vectors, failed := m.source(ctx, *req.Vectors, staleness, req.Opened)
			if failed != nil {
				return failed
			}
			vectors.DropStale = text.DropStale
			err = query(&text.Source, &vectors.Source)
			m.account(vectors.index)
			if stale, ok := errors.AsType[*rank.StaleError](err); ok && stale.Source == &vectors.Source {
				stalest = vectors
			}
		}
		m.account(text.index)

		stale, ok := errors.AsType[*rank.StaleError](err)
		if !ok || attempt == staleAttempts {
			return err
		}
		if err := stalest.index.reread(ctx, stale.IDs); err != nil {
			return err
		}
		staleness = 0
	}
}

// A source is one state of one index, ready to be searched.
type source struct {
	rank.Source
	index *Index
}

func (m *Manager) source(ctx context.Context, name store.Index, staleness time.Duration, opened func(string)) (*source, error) {
	ix, err := m.index(name)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	ix.searched.Store(m.clock(now))
	checked := ix.checked.Load() // before the state, which is then at least this fresh
	st := ix.state.Load()
	if st == nil || m.clock(now)-max(checked, m.clock(st.asOf)) >= int64(staleness) || staleness <= 0 {
		m.Touch()
		before := st
		if st, err = ix.current(ctx, toRead); err != nil {
			return nil, err
		}
		if st != before && len(st.consumed) >= m.FlushRecords && !st.private {
			m.Wrote(name, len(st.consumed)) // the host did, or another replica
		}
	}
	src := &source{index: ix, Source: rank.Source{Ranker: ix.ranker, View: st.view, Load: ix.fetch}}
	src.Fetch = src.Load
	if opened != nil {
		src.Fetch = func(ctx context.Context, ids []string) (rank.Fetched, error) {
			fetched, err := ix.fetch(ctx, ids)
			for i := range fetched.Records {
				opened(fetched.Records[i].ID)
			}
			return fetched, err
		}
	}
	return src, nil
}

func (ix *Index) fetch(ctx context.Context, ids []string) (rank.Fetched, error) {
	rows, err := ix.manager.Store.Get(ctx, ix.name, ids)
	if err != nil {
		return rank.Fetched{}, err
	}
	opened, err := ix.codec.OpenAll(ctx, rows)
	fetched := rank.Fetched{Records: make([]search.Record, 0, len(opened))}
	for _, rec := range opened {
		if rec.Err != nil {
			fetched.Corrupt = append(fetched.Corrupt, rec.ID)
		} else {
			fetched.Records = append(fetched.Records, rec.Record)
		}
	}
	return fetched, err
}
