package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/search/rank"
	"github.com/sealdex/sealdex/internal/store"
)

// Search is [Index.Search] over several indexes at once. They share their statistics, so that
// scores compare, and each hit says which it is of. One round trip shows that all are fresh.
func (e *Engine) Search(ctx context.Context, q search.Query, in ...search.Target) (search.Results, error) {
	return querySeveral(ctx, e.handle, "search", q, in, (*index.Manager).Search)
}

// CountMatches is [Index.CountMatches] over several indexes at once.
func (e *Engine) CountMatches(ctx context.Context, q search.Query, in ...search.Target) (search.Counts, error) {
	return querySeveral(ctx, e.handle, "matches", q, in, (*index.Manager).CountMatches)
}

// Search is [Engine.Search], within the reader's grants. An index that is not granted is taken to
// be empty, and the audit has an event for each of the others.
func (v *View) Search(ctx context.Context, q search.Query, in ...search.Target) (search.Results, error) {
	return querySeveral(ctx, v.handle, "search", q, in, (*index.Manager).Search)
}

// CountMatches is [Engine.CountMatches], within the reader's grants.
func (v *View) CountMatches(ctx context.Context, q search.Query, in ...search.Target) (search.Counts, error) {
	return querySeveral(ctx, v.handle, "matches", q, in, (*index.Manager).CountMatches)
}

type runQuery[T any] func(*index.Manager, context.Context, *index.Request) (T, error)

func querySeveral[T any](ctx context.Context, h handle, action string, q search.Query, in []search.Target, run runQuery[T]) (answer T, err error) {
	if err := checkTargets(&q, in); err != nil || len(in) == 0 {
		return answer, cmp.Or(err, rank.Validate(q))
	}
	// The span is named after the first index.
	err = h.index(in[0].Namespace, in[0].Corpus).call(ctx, "sealdex."+action, func(ctx context.Context) (err error) {
		answer, err = query(ctx, h, action, &index.Request{Query: q, Named: true}, in, run)
		return err
	})
	return answer, err
}

func checkTargets(q *search.Query, in []search.Target) error {
	switch {
	case len(in) > limit.Indexes:
		return base.Errorf(base.ErrInvalid, "one search covers at most %d indexes; keep records that are searched together in fewer namespaces", limit.Indexes)
	case q.Check != nil:
		return base.Errorf(base.ErrInvalid, "the query's Check cannot tell which index an ID is of; give each target its own Check")
	}
	seen := map[store.Index]bool{}
	for _, t := range in {
		err := errors.Join(limit.CheckName("namespace", t.Namespace), limit.CheckName("corpus", t.Corpus))
		if err == nil && t.Vectors != "" {
			err = limit.CheckName("corpus", t.Vectors)
		}
		if err != nil {
			return err
		}
		name := store.Index{Namespace: t.Namespace, Corpus: t.Corpus}
		if seen[name] {
			return base.Errorf(base.ErrInvalid, "the search names an index twice; name each once")
		}
		seen[name] = true
	}
	return nil
}

// query runs a request on those of some indexes that the caller may read, and audits whatever it
// opened, even if it failed.
func query[T any](ctx context.Context, h handle, action string, req *index.Request, in []search.Target, run runQuery[T]) (T, error) {
	var nothing T
	var opened []map[string]struct{} // by target, for a reader
	anyOpened := false
	for _, t := range in {
		s, err := h.mayRead(t.Namespace)
		if err != nil {
			return nothing, err
		}
		if !s.granted() {
			continue
		}
		target := index.Target{Target: t, Grant: s.filter}
		if h.reader != nil {
			ids := map[string]struct{}{}
			opened, target.Opened = append(opened, ids), func(id string) { ids[id], anyOpened = struct{}{}, true }
		}
		req.Targets = append(req.Targets, target)
	}
	if len(req.Targets) == 0 {
		return nothing, rank.Validate(req.Query) // the answer of an index that holds nothing
	}

	answer, failure := run(h.instance.Indexes, ctx, req)
	if failure != nil && !anyOpened {
		return nothing, failure
	}
	for i, ids := range opened {
		ix := h.index(req.Targets[i].Namespace, req.Targets[i].Corpus)
		failure = cmp.Or(failure, ix.recordQuery(ctx, action, &req.Query, slices.Sorted(maps.Keys(ids))))
	}
	if failure != nil {
		return nothing, failure
	}
	return answer, nil
}

func (ix *Index) recordQuery(ctx context.Context, action string, q *search.Query, opened []string) (err error) {
	event := ix.event(action, opened)
	event.Query, err = ix.digest(ctx, queryPurpose, records.AppendVector([]byte(q.Text), q.Vector))
	if err != nil {
		return err
	}
	return ix.record(ctx, event)
}
