package engine

import (
	"context"
	"errors"

	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/store"
)

// Index is one corpus in one namespace: its records, and the means to search them. When the corpus
// tracks a table of the host's, the records are that table's rows and are written only by SQL.
type Index struct {
	handle
	name    store.Index
	vectors string // the corpus that holds the embeddings, if it is another
	invalid error
}

// IndexName names an index.
type IndexName struct {
	Namespace string `json:"namespace"`
	Corpus    string `json:"corpus"`
}

func (h handle) index(namespace, corpus string) *Index {
	return &Index{
		handle:  h,
		name:    store.Index{Namespace: namespace, Corpus: corpus},
		invalid: errors.Join(limit.CheckName("namespace", namespace), limit.CheckName("corpus", corpus)),
	}
}

func (h handle) indexes(ctx context.Context) ([]IndexName, error) {
	if err := h.ready(); err != nil {
		return nil, err
	}
	all, err := h.instance.Store.List(ctx)
	var names []IndexName
	for _, name := range all {
		if h.scope(name.Namespace).whole() {
			names = append(names, IndexName(name))
		}
	}
	return names, err
}

// call runs one operation on the index, under a span.
func (ix *Index) call(ctx context.Context, operation string, work func(context.Context) error) error {
	if ix.invalid != nil {
		return ix.invalid
	}
	ctx, op := ix.instance.Telemetry.Begin(ctx, operation, ix.name)
	err := ctx.Err()
	if err == nil {
		err = ix.ready()
	}
	if err == nil {
		err = work(ctx)
	}
	op.End(ctx, err)
	return err
}

// change is call for what needs the whole namespace, and shows no content.
func (ix *Index) change(ctx context.Context, operation string, work func(context.Context) error) error {
	return ix.call(ctx, operation, func(ctx context.Context) error {
		if err := ix.mayChange(ix.name.Namespace); err != nil {
			return err
		}
		return work(ctx)
	})
}

// read is call for what shows content.
func (ix *Index) read(ctx context.Context, operation string, work func(context.Context, scope) error) error {
	return ix.call(ctx, operation, func(ctx context.Context) error {
		s, err := ix.mayRead(ix.name.Namespace)
		if err != nil {
			return err
		}
		if err := ix.instance.Indexes.CheckGrant(ix.name.Corpus, s.filter); err != nil {
			return err
		}
		return work(ctx, s)
	})
}

func (ix *Index) event(action string, ids []string) store.Event {
	return store.Event{Action: action, Namespace: ix.name.Namespace, Corpus: ix.name.Corpus, IDs: ids}
}
