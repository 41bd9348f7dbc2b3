package audit

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// Scope is the keys of one tenant, or of the instance.
type Scope interface {
	Seal(ctx context.Context, class, purpose, recordKey string, plain []byte) ([]byte, error)
	Open(ctx context.Context, purpose, recordKey string, envelope []byte) ([]byte, error)
	Blind(ctx context.Context, purpose string, value []byte) ([]byte, error)
	// HasKeys is false for a tenant whose first Seal or Blind would mint its root.
	HasKeys(ctx context.Context) (bool, error)
	// Outdated returns a test for the envelopes that the scope would no longer make.
	Outdated(ctx context.Context) (func(envelope []byte) bool, error)
}

// A query's digest beside the IDs of its hits is an entry of a word index, which a reader of the
// database could fill by making searches. So the store gets both only in an envelope, whose record
// key is the rest of the event: it cannot be moved to another, nor its actor changed.
const (
	// PayloadPurpose is the purpose of that envelope.
	PayloadPurpose = "sealdex.audit"
	digestPurpose  = "sealdex.audit.query"
	digestSize     = 12
)

type payload struct {
	Query string   `json:"query,omitempty"`
	IDs   []string `json:"ids,omitempty"`
}

func recordKey(e *store.Event) string {
	return strings.Join([]string{strconv.FormatInt(e.Time.UnixMicro(), 10), e.Action, e.Actor, e.Token, e.Route, e.Namespace, e.Corpus, e.Purpose}, "\x00")
}

// setTenant gives an event to the tenant of its namespace, for good: the namespace may change hands.
func (r *Recorder) setTenant(e *store.Event) {
	if e.Tenant == "" && e.Namespace != "" {
		e.Tenant = r.TenantOf(e.Namespace)
	}
}

// keysToRead returns the keys for an event without minting any: a read must not create a tenant. One that
// has no root has only content from before it had a key, so the instance's keys serve for its event too,
// until re-encryption moves both. If nothing was opened, the digest is left out instead, and there is
// nothing to seal or to move.
func (r *Recorder) keysToRead(ctx context.Context, e *store.Event) (Scope, error) {
	keys := r.Scope(e.Tenant)
	if !inClear(e) {
		return keys, nil
	}
	if has, err := keys.HasKeys(ctx); err != nil || has {
		return keys, err
	}
	if len(e.IDs) == 0 {
		e.Query = ""
	}
	return r.Scope(""), nil
}

// bind turns the instance's digest of a query into one that is this actor's in this index. Whoever
// reads the opened trail, or a host's sink, then cannot match their own queries to another's.
func bind(ctx context.Context, keys Scope, e *store.Event) error {
	if e.Query == "" {
		return nil
	}
	token, err := keys.Blind(ctx, digestPurpose, []byte(strings.Join([]string{e.Namespace, e.Corpus, e.Actor, e.Query}, "\x00")))
	if err != nil {
		return err
	}
	e.Query = hex.EncodeToString(token[len(token)-digestSize:])
	return nil
}

func inClear(e *store.Event) bool { return e.Query != "" || len(e.IDs) > 0 }

func seal(ctx context.Context, keys Scope, e *store.Event) error {
	if !inClear(e) {
		return nil
	}
	plain, err := json.Marshal(payload{e.Query, e.IDs})
	if err != nil {
		return err
	}
	e.Query, e.IDs = "", nil
	e.Sealed, err = keys.Seal(ctx, schema.DefaultClass, PayloadPurpose, recordKey(e), plain)
	return err
}

// Open gives a stored event of the read trail its digest and IDs.
func (r *Recorder) Open(ctx context.Context, e *store.Event) error {
	if e.Sealed == nil {
		// Format 1 stored it, and it waits to be sealed.
		r.setTenant(e)
		keys, err := r.keysToRead(ctx, e)
		if err != nil {
			return err
		}
		return bind(ctx, keys, e)
	}
	plain, err := r.Scope(e.Tenant).Open(ctx, PayloadPurpose, recordKey(e), e.Sealed)
	if err != nil {
		return fmt.Errorf("audit event %d: %w", e.Seq, err)
	}
	var p payload
	if json.Unmarshal(plain, &p) != nil {
		return base.Errorf(base.ErrCorrupt, "audit event %d is malformed; restore a backup", e.Seq)
	}
	e.Query, e.IDs, e.Sealed = p.Query, p.IDs, nil
	return nil
}
