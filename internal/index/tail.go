package index

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
)

// Each catch-up adds a piece to the tail. Folding keeps them few, at a cost a record that is
// logarithmic in the tail's length. It is done in the background, and a later catch-up takes the
// result, so that no search waits for a merge.

const (
	// tailFanIn is how many pieces of about one size the tail gathers before they become one.
	tailFanIn = 4
	// maxFoldBytes keeps a fold short, since no other starts meanwhile. Larger pieces wait for the flush.
	maxFoldBytes = 4 << 20
)

// A fold is a merge within the tail.
type fold struct {
	merge
	err  error
	done atomic.Bool
}

// foldTail gives st, which is not published yet, the result of the last fold, and starts the next.
// The caller holds the reading turn.
func (ix *loaded) foldTail(st *state) {
	if f := ix.folding; f != nil {
		if !f.done.Load() {
			return
		}
		if ix.folding = nil; f.err != nil {
			ix.warn("the newest records cannot be merged in memory", f.err)
			return
		}
		st.pieces = f.rebased(st.pieces)
	}
	_, tail := st.split()
	if group := dueInTail(tail); group != nil {
		f := &fold{merge: merge{sources: group}}
		ix.folding = f
		ix.set.spawn(func(context.Context) {
			f.err = guarded(func() (err error) {
				f.result, err = merged(f.sources)
				return err
			})
			f.done.Store(true)
		})
	}
}

// size is about what the result takes, or will. It is held until the next write or flush.
func (f *fold) size() (size int) {
	if f != nil {
		for _, p := range f.sources {
			size += p.Segment.Size()
		}
	}
	return size
}

// dueInTail returns the first run, from the smallest pieces up, that is worth a fold.
func dueInTail(tail []piece) []piece {
	if len(tail) < tailFanIn {
		return nil
	}
	documents := func(p piece) int { return p.Segment.Len() }
	tail = slices.Clone(tail)
	slices.SortFunc(tail, func(a, b piece) int { return cmp.Compare(documents(a), documents(b)) })
	for len(tail) >= tailFanIn {
		n := absorbed(tail, 1, documents)
		if n >= tailFanIn && bytesOf(tail[:n]) <= maxFoldBytes {
			return tail[:n]
		}
		tail = tail[n:]
	}
	return nil
}
