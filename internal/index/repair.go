package index

import (
	"context"
	"errors"
	"time"
)

// repair is what follows errBlockLost. Usually the head has moved, and it adopts the new one. If the
// head stands and a block that it lists cannot be read, that is damage, and the index is rebuilt.
func (ix *Index) repair(ctx context.Context, need need) error {
	if err := ix.reading.Acquire(ctx, 1); err != nil {
		return err
	}
	return ix.detached(ctx, ix.reading, func(ctx context.Context) error {
		st, asOf := ix.state.Load(), time.Now()
		changes, err := ix.changesSince(ctx, ix.manager.hedged, nil)
		if err != nil {
			return err
		}
		if head := changes.Cursor.Head; head == st.cursor.Head {
			err := ix.checkBlocks(ctx, st)
			if !errors.Is(err, errBlockLost) {
				return err
			}
			ix.damaged = head.Manifest
		}
		_, err = ix.load(ctx, changes, asOf, need)
		return err
	})
}

func (ix *Index) checkBlocks(ctx context.Context, st *state) error {
	for _, seg := range st.segments {
		for _, b := range seg.blocks() {
			loaded, err := ix.readBlock(ctx, b)
			if err != nil {
				return err
			}
			if _, err := rowsOf(seg.Segment, loaded); err != nil {
				return err
			}
		}
	}
	return nil
}
