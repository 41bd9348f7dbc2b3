package engine

import (
	"context"

	"github.com/sealdex/sealdex/internal/base"
)

// RecordIDPurpose is a blind purpose that needs no declaring. IDs are visible in the store, so an
// ID that is derived from content should be made of its token.
const RecordIDPurpose = "sealdex.id"

func (h handle) blind(ctx context.Context, purpose string, value []byte) ([]byte, error) {
	if err := h.mayOpen(); err != nil {
		return nil, err
	}
	if !h.instance.Purposes[purpose].Blind && purpose != RecordIDPurpose {
		return nil, base.Errorf(base.ErrInvalid, "%q is not a declared blind purpose; add it to the schema", purpose)
	}
	if value == nil {
		return nil, nil
	}
	return h.instance.Ring.Blind(ctx, purpose, value)
}
