package engine

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/instance"
	"github.com/sealdex/sealdex/internal/instance/audit"
	"github.com/sealdex/sealdex/internal/search/filter"
	"github.com/sealdex/sealdex/internal/store"
)

// A handle is the engine in someone's hands. Every decision about access is made in this file.
type handle struct {
	instance *instance.Instance
	reader   *Reader // nil for the host itself
}

var (
	errNoContent = base.Errorf(base.ErrDenied, "a management reader gets no content, nor anything that confirms a guess; use a reader of content")
	errNoGrant   = base.Errorf(base.ErrDenied, "the reader has no grant, or it has expired; give it one")
	errNarrowed  = base.Errorf(base.ErrDenied, "a grant with a filter only reads records; grant the whole namespace")
	errNoIndex   = base.Errorf(base.ErrNotFound, "there is no such namespace for this reader; check its name and the grants")
	errNoKeys    = base.Errorf(base.ErrDenied, "key operations need a management reader with a grant of every namespace")
)

// A scope is how much of one namespace is granted.
type scope struct {
	grants int // how many it is made of, so that a long read can tell when one expires
	filter search.Filter
}

var wholeScope = scope{grants: math.MaxInt}

func (s scope) granted() bool { return s.grants > 0 }

func (s scope) whole() bool { return s == wholeScope }

// narrow returns the filter that admits what both f and the scope do.
func (s scope) narrow(f search.Filter) search.Filter {
	switch {
	case admitsAll(s.filter):
		return f
	case admitsAll(f):
		return s.filter
	}
	return search.And(s.filter, f)
}

func admitsAll(f search.Filter) bool { return filter.Filter(f).Root() == nil }

func (g Grant) live() bool { return g.Expires.IsZero() || time.Now().Before(g.Expires) }

func (h handle) scope(namespace string) scope {
	if h.reader == nil {
		return wholeScope
	}
	var filters []search.Filter
	for _, g := range h.reader.Grants {
		if !g.live() || !g.AllNamespaces && !slices.Contains(g.Namespaces, namespace) {
			continue
		}
		if admitsAll(g.Filter) {
			return wholeScope
		}
		filters = append(filters, g.Filter)
	}
	if len(filters) == 1 {
		return scope{grants: 1, filter: filters[0]}
	}
	return scope{grants: len(filters), filter: search.Or(filters...)}
}

func (h handle) management() bool { return h.reader != nil && h.reader.Management }

// ready fails when the engine is locked or closed, or the reader could not be audited.
func (h handle) ready() error {
	if err := h.instance.Ring.Locked(); err != nil || h.reader == nil {
		return err
	}
	errs := []error{limit.CheckName("reader's actor", h.reader.Actor)}
	if h.reader.TokenID != "" {
		errs = append(errs, limit.CheckName("reader's token ID", h.reader.TokenID))
	}
	if h.reader.Route != "" {
		errs = append(errs, limit.CheckName("reader's route", h.reader.Route))
	}
	return errors.Join(errs...)
}

// mayRead returns the part of a namespace whose content the caller may have.
func (h handle) mayRead(namespace string) (scope, error) {
	if h.management() {
		return scope{}, errNoContent
	}
	return h.scope(namespace), nil
}

// mayChange allows a write to a namespace, or a look at the whole of it that shows no content.
func (h handle) mayChange(namespace string) error {
	switch s := h.scope(namespace); {
	case !s.granted():
		return errNoIndex
	case !s.whole():
		return errNarrowed
	}
	return nil
}

// maySeal allows what knows no namespace and shows nothing.
func (h handle) maySeal() error {
	if h.reader == nil {
		return nil // the ring checks its own lock
	}
	if err := h.ready(); err != nil {
		return err
	}
	if !slices.ContainsFunc(h.reader.Grants, func(g Grant) bool {
		return g.live() && (g.AllNamespaces || len(g.Namespaces) > 0)
	}) {
		return errNoGrant
	}
	return nil
}

// mayOpen allows what knows no namespace and shows content, or confirms a guess at it.
func (h handle) mayOpen() error {
	if h.management() {
		return errNoContent
	}
	return h.maySeal()
}

// manage allows a key operation, and returns a context that attributes its events.
func (h handle) manage(ctx context.Context) (context.Context, error) {
	if h.reader == nil {
		return ctx, nil
	}
	if !h.reader.Management || !slices.ContainsFunc(h.reader.Grants, func(g Grant) bool {
		return g.live() && g.AllNamespaces && admitsAll(g.Filter)
	}) {
		return ctx, errNoKeys
	}
	return audit.WithCaller(ctx, h.caller()), h.ready()
}

func (h handle) caller() audit.Caller {
	return audit.Caller{Actor: h.reader.Actor, Token: h.reader.TokenID, Route: h.reader.Route}
}

// record audits a reader's read. Its caller releases nothing unless it succeeds.
func (h handle) record(ctx context.Context, e store.Event) error {
	if h.reader == nil {
		return nil
	}
	return h.instance.Audit.Read(ctx, h.caller(), e)
}
