package engine

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/instance"
	"github.com/sealdex/sealdex/internal/instance/audit"
	"github.com/sealdex/sealdex/internal/keyring"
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
	errNarrowed  = base.Errorf(base.ErrDenied, "the reader's grant is read-only, or has a filter; grant the whole namespace, for writing")
	errNoTenant  = base.Errorf(base.ErrDenied, "the reader has no grant within that tenant; check the tenant's name and the grants")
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

// covers reports whether a grant is live, and is of a namespace.
func (h handle) covers(g Grant, namespace string) bool {
	return g.live() && (g.AllNamespaces || slices.Contains(g.Namespaces, namespace) || len(g.Tenants) > 0 && slices.Contains(g.Tenants, h.tenantOf(namespace)))
}

// tenantOf names a tenant even while tenants have no keys, so that grants mean the same before and after.
func (h handle) tenantOf(namespace string) string {
	return schema.Schema{Tenants: schema.Tenants{Enabled: true, Separator: h.instance.Schema.Tenants.Separator}}.TenantOf(namespace)
}

func (h handle) scope(namespace string) scope {
	if h.reader == nil {
		return wholeScope
	}
	var filters []search.Filter
	for _, g := range h.reader.Grants {
		if !h.covers(g, namespace) {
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
	case h.reader != nil && !slices.ContainsFunc(h.reader.Grants, func(g Grant) bool {
		return h.covers(g, namespace) && admitsAll(g.Filter) && !g.ReadOnly
	}):
		return errNarrowed
	}
	return nil
}

// An owner is the tenant that a caller has named for a value of the host's own, if it has named any.
type owner struct {
	tenant string
	named  bool
}

// mayUse allows a field or a token, which know a tenant at most and no namespace, and returns the
// keys to use. Any grant within the tenant will do: the host's SQL decides which rows a reader gets.
func (h handle) mayUse(o owner, purpose string, use use) (keyring.Scope, error) {
	if h.management() && use != toSeal {
		return keyring.Scope{}, errNoContent
	}
	switch {
	case !h.instance.Schema.Tenants.Enabled:
		o = owner{}
	case o.tenant != "" || o.named && use != toOpen:
		if err := checkTenant(h.instance.Schema, o.tenant); err != nil {
			return keyring.Scope{}, err
		}
	case !h.instance.NeedsTenant(purpose):
	case use != toOpen:
		return keyring.Scope{}, base.Errorf(base.ErrInvalid, "the rows of %q have a tenant; name it, with Field.For or Engine.Tenant", purpose)
	default:
		o.named = true // a row with no tenant is only for a reader of every namespace
	}
	return h.instance.Ring.For(o.tenant), h.grants(o, use)
}

type use int

const (
	toSeal  use = iota // shows nothing
	toOpen             // shows content
	toBlind            // confirms a guess at it
)

func (h handle) grants(o owner, use use) error {
	if h.reader == nil {
		return nil // the ring checks its own lock
	}
	if err := h.ready(); err != nil {
		return err
	}
	refusal := errNoGrant
	for _, g := range h.reader.Grants {
		switch {
		case !g.live() || !g.AllNamespaces && len(g.Namespaces)+len(g.Tenants) == 0:
		case o.named && !g.AllNamespaces && (o.tenant == "" || !slices.Contains(g.Tenants, o.tenant) &&
			!slices.ContainsFunc(g.Namespaces, func(namespace string) bool { return h.tenantOf(namespace) == o.tenant })):
			refusal = errNoTenant
		case use == toSeal && g.ReadOnly:
			refusal = errNarrowed
		default:
			return nil
		}
	}
	return refusal
}

// manage allows a key operation, and returns a context that attributes its events.
func (h handle) manage(ctx context.Context) (context.Context, error) {
	if h.reader == nil {
		return ctx, nil
	}
	if !h.reader.Management || !slices.ContainsFunc(h.reader.Grants, func(g Grant) bool {
		return g.live() && g.AllNamespaces && admitsAll(g.Filter) && !g.ReadOnly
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
