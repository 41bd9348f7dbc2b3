package index

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/search/vector"
	"github.com/sealdex/sealdex/internal/store"
)

// A segment's vectors are stored beside it, in sealed blocks of a few megabytes. Only a search by
// vector reads them. A block names its rows by record ID and not by document number, so a merge passes
// it on as it is: the result lists the same block, and a replica that has it in memory keeps it. A
// merge rewrites only the blocks that hold a deleted record, and those that are small.
const blockBytes = 4 << 20

// A space is the vectors that can be compared with each other.
type space struct {
	model      string
	dimensions int
}

// A block is some vectors of one space.
type block struct {
	space
	id     uuid.UUID // zero while it is only in memory
	rows   int
	loaded atomic.Pointer[vector.Block]
}

func (b *block) bytes() int64 { return 4 * int64(b.rows) * int64(b.dimensions) }

// segmentVectors are the blocks of one segment. Each live document with a vector has a row in them,
// and each row is of a document. A nil one has no blocks.
type segmentVectors struct {
	blocks []*block
	ready  sync.Map // space to []vector.Rows
}

func newSegmentVectors(blocks []*block) *segmentVectors {
	if len(blocks) == 0 {
		return nil
	}
	return &segmentVectors{blocks: blocks}
}

func (seg liveSegment) blocks() []*block {
	if seg.vectors == nil {
		return nil
	}
	return seg.vectors.blocks
}

// A blockWriter cuts vectors into blocks. It keeps the vectors that it is given until finish.
type blockWriter struct {
	rows  map[space][]blockRow
	bytes int64
}

type blockRow struct {
	id     string
	vector []float32
}

func (w *blockWriter) add(sp space, id string, v []float32) {
	if w.rows == nil {
		w.rows = map[space][]blockRow{}
	}
	w.rows[sp] = append(w.rows[sp], blockRow{id, v})
	w.bytes += 4 * int64(len(v))
}

// finish returns the blocks, and empties the writer.
func (w *blockWriter) finish() (blocks []*block, err error) {
	for sp, all := range w.rows {
		for rows := range slices.Chunk(all, blockBytes/(4*sp.dimensions)) {
			loaded := vector.NewBlock(sp.dimensions, len(rows))
			for _, row := range rows {
				if err := loaded.Add(row.id, row.vector); err != nil {
					return nil, err
				}
			}
			b := &block{space: sp, rows: len(rows)}
			b.loaded.Store(loaded)
			blocks = append(blocks, b)
		}
	}
	*w = blockWriter{}
	return blocks, nil
}

// mergeBlocks returns the blocks of the segments' live documents. With rewriteAll it passes none on.
func (ix *Index) mergeBlocks(ctx context.Context, segments []liveSegment, rewriteAll bool) ([]*block, error) {
	small := map[space]int{}
	for _, seg := range segments {
		for _, b := range seg.blocks() {
			if b.bytes() < blockBytes/2 {
				small[b.space]++
			}
		}
	}
	var kept []*block
	var w blockWriter
	for _, seg := range segments {
		isDeleted := func(id string) bool {
			_, live := seg.find(id)
			return !live
		}
		for _, b := range seg.blocks() {
			rewrite := rewriteAll || b.bytes() < blockBytes/2 && small[b.space] > 1
			if !rewrite && seg.Deleted == nil {
				kept = append(kept, b)
				continue
			}
			loaded, err := ix.readBlock(ctx, b)
			if err != nil {
				return nil, err
			}
			if !rewrite && !slices.ContainsFunc(loaded.IDs, isDeleted) {
				kept = append(kept, b)
				continue
			}
			for row, id := range loaded.IDs {
				if !isDeleted(id) {
					w.add(b.space, id, loaded.Matrix.Row(row))
				}
			}
		}
	}
	written, err := w.finish()
	return append(kept, written...), err
}

// errBlockLost says that a block is not in the store as its manifest describes it. Usually another
// replica has merged it away. [Index.repair] tells that from damage.
var errBlockLost = base.Errorf(base.ErrUnavailable, "a block of the index's vectors has gone or is damaged; try again")

// readBlock returns a block's rows, from memory if they are there.
func (ix *Index) readBlock(ctx context.Context, b *block) (*vector.Block, error) {
	if loaded := b.loaded.Load(); loaded != nil {
		return loaded, nil
	}
	loaded, err := fetch(ctx, ix, b.id, b.decode)
	if errors.Is(err, base.ErrNotFound) || errors.Is(err, base.ErrCorrupt) {
		return nil, errBlockLost
	}
	return loaded, err
}

func (b *block) decode(plain []byte) (*vector.Block, error) {
	loaded, err := vector.DecodeBlock(plain)
	if err == nil && (loaded.Matrix.Dimensions() != b.dimensions || len(loaded.IDs) != b.rows) {
		return nil, errors.New("the block is not the one that is listed")
	}
	return loaded, err
}

// stageBlock stores a block ahead of the commit that will list it.
func (ix *Index) stageBlock(ctx context.Context, head store.Head, held *block) (*block, error) {
	sealed, err := ix.sealSegment(ctx, held.loaded.Load().Encode())
	if err != nil {
		return nil, err
	}
	staged := &block{space: held.space, id: sealed.ID, rows: held.rows}
	if ix.vectorsWanted.Load() {
		staged.loaded.Store(held.loaded.Load())
	}
	return staged, ix.stage(ctx, head, sealed)
}
