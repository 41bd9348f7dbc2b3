package audit_test

import (
	"context"
	"errors"
	"testing"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/instance/audit"
	"github.com/sealdex/sealdex/internal/store"
)

// erased is a store that has heard of an erasure before this replica has.
type erased struct{ audit.Store }

func (erased) AppendEvent(context.Context, store.Event) error { return base.ErrErased }

func TestAnErasureDuringAReadIsNoOutage(t *testing.T) {
	r := &audit.Recorder{
		Store:    erased{},
		Scope:    func(tenant string) audit.Scope { return label(tenant) },
		TenantOf: func(namespace string) string { return namespace },
	}
	event := store.Event{Action: "get", Namespace: "acme", Corpus: "messages", IDs: []string{"1"}}
	for _, record := range []func(context.Context, audit.Caller, store.Event) error{r.Read, r.Delete} {
		if err := record(t.Context(), audit.Caller{Actor: "ada"}, event); !errors.Is(err, base.ErrErased) || errors.Is(err, base.ErrUnavailable) {
			t.Errorf("got %v", err)
		}
	}
}
