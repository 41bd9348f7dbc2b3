package index

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/search/filter"
	"github.com/sealdex/sealdex/internal/search/rank"
	"github.com/sealdex/sealdex/internal/store"
)

// Request is a query and where to run it.
type Request struct {
	Query   search.Query
	Targets []Target
	// Named makes each hit say which index it is of.
	Named bool
}

// Target is one index of a request.
type Target struct {
	search.Target
	// Grant is all that the reader may see of the namespace. It binds the corpus of vectors too.
	Grant search.Filter
	// Opened, when set, learns the ID of every record that is opened for the query.
	Opened func(id string)
}

// Search ranks and opens.
func (m *Manager) Search(ctx context.Context, req *Request) (search.Results, error) {
	return run(ctx, m, req, func(sources []*rank.Source) (search.Results, error) { return rank.Search(ctx, req.Query, sources...) })
}

// CountMatches only counts.
func (m *Manager) CountMatches(ctx context.Context, req *Request) (search.Counts, error) {
	return run(ctx, m, req, func(sources []*rank.Source) (search.Counts, error) {
		return rank.CountMatches(ctx, req.Query, sources...)
	})
}

// Rank only ranks, in one index.
func (m *Manager) Rank(ctx context.Context, req *Request) (search.Ranking, error) {
	return run(ctx, m, req, func(sources []*rank.Source) (search.Ranking, error) { return rank.Rank(ctx, req.Query, sources[0]) })
}

// Complete finishes the query's last word, in one index.
func (m *Manager) Complete(ctx context.Context, req *Request) ([]search.Completion, error) {
	return run(ctx, m, req, func(sources []*rank.Source) ([]search.Completion, error) {
		return rank.Complete(ctx, req.Query, sources[0])
	})
}

// Withheld counts the matches in one index that the grant admits and the query's filter does not.
func (m *Manager) Withheld(ctx context.Context, req *Request) (int, error) {
	return run(ctx, m, req, func(sources []*rank.Source) (int, error) { return rank.Withheld(ctx, req.Query, sources[0]) })
}

// Count returns how many records the filter admits.
func (m *Manager) Count(ctx context.Context, name store.Index, f search.Filter) (int, error) {
	req := Request{Query: search.Query{Filter: f}, Targets: []Target{{Target: search.Target{Namespace: name.Namespace, Corpus: name.Corpus}}}}
	return run(ctx, m, &req, func(sources []*rank.Source) (int, error) { return sources[0].Count(f) })
}

// run calls query with a fresh source for each target, and again when a record that it fetched had changed.
func run[T any](ctx context.Context, m *Manager, req *Request, query func([]*rank.Source) (T, error)) (answer T, err error) {
	if err := m.validate(req); err != nil {
		return answer, err
	}
	names := make([]store.Index, len(req.Targets))
	for i, t := range req.Targets {
		names[i] = store.Index{Namespace: t.Namespace, Corpus: t.Corpus}
	}
	for _, t := range req.Targets {
		if t.Vectors != "" {
			names = append(names, store.Index{Namespace: t.Namespace, Corpus: t.Vectors})
		}
	}
	err = m.withSources(ctx, names, req.Query.MaxStaleness, func(sources []*source, lastAttempt bool) (err error) {
		texts, vectors := make([]*rank.Source, len(req.Targets)), sources[len(req.Targets):]
		for i, src := range sources {
			src.Namespace, src.Corpus, src.LastAttempt = names[i].Namespace, names[i].Corpus, lastAttempt
		}
		for i, t := range req.Targets {
			src := sources[i]
			src.Named, src.Filter, src.Check, src.opened = req.Named, rank.Both(t.Grant, t.Filter), t.Check, t.Opened
			if t.Vectors != "" {
				src.Vectors, vectors = &vectors[0].Source, vectors[1:]
				src.Vectors.Filter = t.Grant
			}
			texts[i] = &src.Source
		}
		answer, err = query(texts)
		return err
	})
	return answer, err
}

func (m *Manager) validate(req *Request) error {
	var filters []search.Filter
	for _, t := range req.Targets {
		filters = append(filters, t.Grant, t.Filter)
	}
	if err := rank.Validate(req.Query, filters...); err != nil {
		return err
	}
	for _, t := range req.Targets {
		named := slices.Concat(req.Query.Facets, req.Query.AllowTags)
		for _, f := range []search.Filter{req.Query.Filter, t.Filter} {
			filter.Filter(f).Tags(func(name string, _ bool) { named = append(named, name) })
		}
		if err := cmp.Or(m.checkTags(t.Corpus, named), m.CheckGrant(t.Corpus, t.Grant), m.CheckGrant(t.Vectors, t.Grant)); err != nil {
			return err
		}
	}
	return nil
}

// CheckGrant refuses a grant that excludes by a tag which a tracked table lacks. Any other use of
// such a tag only admits less, and may be meant for another corpus.
func (m *Manager) CheckGrant(corpus string, grant search.Filter) error {
	var excluding []string
	filter.Filter(grant).Tags(func(name string, underNot bool) {
		if underNot {
			excluding = append(excluding, name)
		}
	})
	return m.checkTags(corpus, excluding)
}

// checkTags refuses a tag that the corpus's tracked table, if it has one, does not declare. No row
// has that tag, so under Not a misspelling would admit them all.
func (m *Manager) checkTags(corpus string, named []string) error {
	if len(named) == 0 {
		return nil
	}
	for _, table := range m.Schema.Tables {
		if table.Index == nil || table.Index.Corpus != corpus {
			continue
		}
		declared := slices.AppendSeq(slices.Clone(table.Index.Tags), maps.Keys(table.Index.TagExpressions))
		slices.Sort(declared)
		for _, tag := range named {
			if !slices.Contains(declared, tag) {
				return base.Errorf(base.ErrInvalid, "corpus %q has no tag %q; use one of %q, or declare it in the table's index", corpus, tag, declared)
			}
		}
	}
	return nil
}
