package index

import (
	"context"
	"slices"

	"github.com/sealdex/sealdex/internal/search/vector"
	"github.com/sealdex/sealdex/segment"
)

// embeddings returns the vectors of one space in one of the state's segments.
func (ix *Index) embeddings(ctx context.Context, st *state, of *segment.Segment, sp space) ([]vector.Rows, error) {
	ix.vectorsWanted.Store(true)
	seg := st.segments[slices.IndexFunc(st.segments, func(seg liveSegment) bool { return seg.Segment == of })]
	if seg.vectors == nil {
		return nil, nil
	}
	if rows, ok := seg.vectors.ready.Load(sp); ok {
		return rows.([]vector.Rows), nil
	}
	var all []vector.Rows
	for _, b := range seg.blocks() {
		if b.space != sp {
			continue
		}
		if b.loaded.Load() == nil {
			if err := ix.loadBlocks(ctx, st, sp); err != nil {
				return nil, err
			}
		}
		rows, err := rowsOf(of, b.loaded.Load())
		if err != nil {
			return nil, err
		}
		all = append(all, rows)
	}
	seg.vectors.ready.Store(sp, all)
	return all, nil
}

// rowsOf finds the document of each of a block's rows.
func rowsOf(seg *segment.Segment, loaded *vector.Block) (vector.Rows, error) {
	rows := vector.Rows{Matrix: loaded.Matrix, Docs: make([]uint32, len(loaded.IDs))}
	for row, id := range loaded.IDs {
		doc, ok := seg.Find(id)
		if !ok {
			return rows, errBlockLost
		}
		rows.Docs[row] = doc
	}
	return rows, nil
}

// loadBlocks brings all of a state's blocks of one space into memory.
func (ix *Index) loadBlocks(ctx context.Context, st *state, sp space) error {
	if err := ix.loading.Acquire(ctx, 1); err != nil {
		return err
	}
	return ix.detached(ctx, ix.loading, func(ctx context.Context) error {
		for _, seg := range st.segments {
			for _, b := range seg.blocks() {
				if b.space != sp || b.loaded.Load() != nil {
					continue
				}
				loaded, err := ix.readBlock(ctx, b)
				if err != nil {
					return err
				}
				b.loaded.Store(loaded)
				ix.account()
				collectGarbage()
			}
		}
		return nil
	})
}
