package engine

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// Trail names one of the two audit trails.
type Trail string

// Reads and deletions of content are kept apart from what happens to keys.
const (
	ReadTrail Trail = "reads"
	KeyTrail  Trail = "keys"
)

// Event is one audit record. It holds no content.
type Event struct {
	Trail Trail `json:"trail"`
	// Seq orders the events of a trail in the store. It is zero for [Config.Audit].
	Seq  int64     `json:"seq,omitempty"`
	Time time.Time `json:"time"`
	// Action is get, export, search, rank, withheld or open for a read; delete, purge or drop for a
	// deletion; and unwrap, mint, rewrap, retire, lock, prune and the like in the key trail.
	Action string `json:"action"`

	Actor   string `json:"actor,omitempty"`
	TokenID string `json:"token_id,omitempty"`
	Route   string `json:"route,omitempty"`

	Namespace string `json:"namespace,omitempty"`
	Corpus    string `json:"corpus,omitempty"`
	// Tenant is that of the namespace or the field, if it has one.
	Tenant string `json:"tenant,omitempty"`
	// Purpose is that of the field that was opened, or the name of the trail that was pruned.
	Purpose string `json:"purpose,omitempty"`
	// IDs are those of the records that were decrypted or deleted, or of the data keys concerned.
	IDs []string `json:"ids,omitempty"`
	// Query is a keyed digest, the same for the same query by one actor in one index.
	Query string `json:"query,omitempty"`
	KEK   string `json:"kek,omitempty"`

	// Unreadable says why the IDs and the digest, which the store keeps sealed, are missing: "erased"
	// or "locked" of their keys, or "corrupt". It is otherwise empty.
	Unreadable string `json:"unreadable,omitempty"`
}

func eventOf(e store.Event) Event {
	return Event{
		Trail: Trail(e.Trail), Seq: e.Seq, Time: e.Time.UTC(), Action: e.Action,
		Actor: e.Actor, TokenID: e.Token, Route: e.Route,
		Namespace: e.Namespace, Corpus: e.Corpus, Tenant: e.Tenant, Purpose: e.Purpose, IDs: e.IDs, Query: e.Query, KEK: e.KEK,
	}
}

func (t Trail) check() error {
	if t != ReadTrail && t != KeyTrail {
		return base.Errorf(base.ErrInvalid, "there is no such audit trail; name %q or %q", ReadTrail, KeyTrail)
	}
	return nil
}

// Events yields the stored events of a trail from a time onwards, oldest first. One that has been
// changed comes with [ErrCorrupt], and the rest follow. Any other error has no event, and is the
// last thing yielded.
func (e *Engine) Events(ctx context.Context, trail Trail, since time.Time) iter.Seq2[Event, error] {
	const pageEvents = 500
	return func(yield func(Event, error) bool) {
		failure := trail.check()
		for after := int64(0); failure == nil; {
			var page []store.Event
			page, failure = e.instance.Store.Events(ctx, store.Trail(trail), since, after, pageEvents)
			if failure == nil && len(page) == 0 {
				return
			}
			for _, stored := range page {
				event, err := e.openEvent(ctx, stored)
				if !yield(event, err) || event.Seq == 0 {
					return
				}
				after = event.Seq
			}
		}
		yield(Event{}, failure)
	}
}

func (e *Engine) openEvent(ctx context.Context, stored store.Event) (Event, error) {
	if stored.Trail == store.KeyTrail {
		return eventOf(stored), nil
	}
	err := e.instance.Audit.Open(ctx, &stored)
	event := eventOf(stored)
	if err == nil {
		return event, nil
	}
	event.IDs, event.Query = nil, ""
	switch {
	case errors.Is(err, base.ErrErased):
		event.Unreadable = "erased"
	case base.OfOneTenant(err), errors.Is(err, base.ErrDenied):
		event.Unreadable = "locked"
	case errors.Is(err, base.ErrCorrupt):
		event.Unreadable = "corrupt"
		return event, err
	default:
		return Event{}, err
	}
	return event, nil
}

// PruneEvents deletes the stored events of a trail from before a time, and returns how many. It
// notes that in the key trail. [Config.AuditRetention] does the same by itself.
func (e *Engine) PruneEvents(ctx context.Context, trail Trail, before time.Time) (int, error) {
	return e.pruneEvents(ctx, trail, before)
}

// PruneEvents is [Engine.PruneEvents] for a management reader with a grant of every namespace.
func (v *View) PruneEvents(ctx context.Context, trail Trail, before time.Time) (int, error) {
	return v.pruneEvents(ctx, trail, before)
}

func (h handle) pruneEvents(ctx context.Context, trail Trail, before time.Time) (int, error) {
	ctx, err := h.manage(ctx)
	if err := errors.Join(err, trail.check()); err != nil {
		return 0, err
	}
	return h.instance.Audit.Prune(ctx, store.Trail(trail), before)
}

// recordDeletion audits a reader's deletion, which goes ahead only if that succeeds.
func (ix *Index) recordDeletion(ctx context.Context, action string, ids []string) error {
	if ix.reader == nil {
		return nil
	}
	return ix.instance.Audit.Delete(ctx, ix.caller(), ix.event(action, ids))
}
