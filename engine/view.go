package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sealdex/sealdex/engine/search"
)

// Reader is one caller, as the host has authenticated it. Grants back up the host's own
// authorization and do not replace it.
type Reader struct {
	// Actor, TokenID and Route are what the audit records: who, with which credential, and through
	// which entry point. Actor is required. None may hold a secret or content, so Route is a
	// pattern, not a URL. All three are stored in the clear, and Route only up to any "?".
	Actor, TokenID, Route string
	// Grants add up. With none, there is no access.
	Grants []Grant
	// Management lets the reader write and count within its grants, and run key operations if they
	// cover every namespace. It gets no content, search result or blind token.
	Management bool
}

// Grant gives access to namespaces.
type Grant struct {
	Namespaces    []string
	AllNamespaces bool
	// Tenants grants every namespace of these tenants.
	Tenants []string
	// ReadOnly refuses writes, deletions and sealing.
	ReadOnly bool
	// Filter, when set, narrows the grant to the records that it admits, and makes it read-only.
	Filter search.Filter
	// Expires, when set, ends the grant, also for a View that was made before.
	Expires time.Time
}

// View is the engine as one reader may use it. A record that is not granted is the same as one
// that is missing. Every read of content is audited, and fails if it cannot be.
type View struct{ handle }

// As returns a view for one caller. It is cheap enough to make for each request, and needs no
// closing.
func (e *Engine) As(r Reader) *View {
	r.Route, _, _ = strings.Cut(r.Route, "?") // a query string may hold what was searched for
	r.Grants = slices.Clone(r.Grants)
	for i := range r.Grants {
		r.Grants[i].Namespaces = slices.Clone(r.Grants[i].Namespaces)
		r.Grants[i].Tenants = slices.Clone(r.Grants[i].Tenants)
	}
	return &View{handle{instance: e.instance, reader: &r}}
}

// Index is [Engine.Index], within the reader's grants.
func (v *View) Index(namespace, corpus string) *Index { return v.index(namespace, corpus) }

// Indexes is [Engine.Indexes], for the namespaces that are granted whole.
func (v *View) Indexes(ctx context.Context) ([]IndexName, error) { return v.indexes(ctx) }

// Field is [Engine.Field]. A field knows no namespace, so any live grant will do, or for
// [Field.For] any within the tenant. The host decides which rows the reader may open.
func (v *View) Field(purpose string) (*Field, error) { return v.field(purpose) }

// Blind is [Engine.Blind]. It is refused to management, since a token confirms a guess.
func (v *View) Blind(ctx context.Context, purpose string, value []byte) ([]byte, error) {
	return v.blind(ctx, owner{}, purpose, value)
}

// Keys is [Engine.Keys]. Its calls are refused unless the reader manages every namespace.
func (v *View) Keys() *Keys { return &Keys{v.handle} }
