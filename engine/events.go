package engine

import (
	"context"
	"iter"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// Trail names one of the two audit trails.
type Trail string

// Reads of content are kept apart from what happens to keys.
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
	// Action is get, export, search, rank, withheld or open for a read; and unwrap, mint, rewrap,
	// retire, lock and the like for a key.
	Action string `json:"action"`

	Actor   string `json:"actor,omitempty"`
	TokenID string `json:"token_id,omitempty"`
	Route   string `json:"route,omitempty"`

	Namespace string `json:"namespace,omitempty"`
	Corpus    string `json:"corpus,omitempty"`
	// Purpose is that of the field that was opened.
	Purpose string `json:"purpose,omitempty"`
	// IDs are those of the records that were decrypted, or of the data keys concerned.
	IDs []string `json:"ids,omitempty"`
	// Query is a keyed digest, the same for the same query.
	Query string `json:"query,omitempty"`
	KEK   string `json:"kek,omitempty"`
}

func eventOf(e store.Event) Event {
	return Event{
		Trail: Trail(e.Trail), Seq: e.Seq, Time: e.Time.UTC(), Action: e.Action,
		Actor: e.Actor, TokenID: e.Token, Route: e.Route,
		Namespace: e.Namespace, Corpus: e.Corpus, Purpose: e.Purpose, IDs: e.IDs, Query: e.Query, KEK: e.KEK,
	}
}

// Events yields the stored events of a trail from a time onwards, oldest first. An error ends it.
func (e *Engine) Events(ctx context.Context, trail Trail, since time.Time) iter.Seq2[Event, error] {
	const pageEvents = 500
	return func(yield func(Event, error) bool) {
		if trail != ReadTrail && trail != KeyTrail {
			yield(Event{}, base.Errorf(base.ErrInvalid, "there is no such audit trail; name %q or %q", ReadTrail, KeyTrail))
			return
		}
		for after := int64(0); ; {
			page, err := e.instance.Store.Events(ctx, store.Trail(trail), since, after, pageEvents)
			if err != nil {
				yield(Event{}, err)
			}
			if err != nil || len(page) == 0 {
				return
			}
			for _, event := range page {
				if !yield(eventOf(event), nil) {
					return
				}
				after = event.Seq
			}
		}
	}
}
