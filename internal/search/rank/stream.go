package rank

import (
	"context"
	"slices"
)

// A stream gives hits in order.
type stream interface {
	// next returns n more, or fewer if that is all. The caller must not change them.
	next(n int) ([]hit, error)
}

// candidates streams a ranking, from a cursor up to a cap.
type candidates struct {
	ctx     context.Context
	view    *View
	ranking ranking
	from    cursor
	allowed int // how many more the cap allows

	ranked []hit // all that have been ranked after from.shown
	given  int   // how many of them were skipped or given out
	ended  bool  // the ranking has no more
	capped bool  // it has more than the cap allowed
}

func (c *candidates) next(n int) ([]hit, error) {
	// One more is ranked than is asked for, since the caller will want to know if there is one.
	start := max(c.given, c.from.skip)
	if err := c.rank(start+max(1, min(n, c.allowed)), 1); err != nil {
		return nil, err
	}
	start = min(start, len(c.ranked))
	c.given = min(start+min(n, c.allowed), len(c.ranked))
	if n > c.allowed && c.given == start+c.allowed {
		if err := c.rank(c.given+1, 0); err != nil {
			return nil, err
		}
		c.capped = c.given < len(c.ranked)
	}
	c.allowed -= c.given - start
	return c.ranked[start:c.given], nil
}

// rank makes sure that the first n are ranked, and if that takes work, ranks some spare ones too.
func (c *candidates) rank(n, spare int) error {
	if c.ended || len(c.ranked) >= n {
		return nil
	}
	if err := c.ctx.Err(); err != nil {
		return err
	}
	// Each pass over the ranking costs about the same, so there should be few.
	k, after := max(n+spare-len(c.ranked), 3*len(c.ranked)), c.from.shown
	if len(c.ranked) > 0 {
		after = c.view.position(c.ranked[len(c.ranked)-1])
	}
	more, err := c.ranking.top(k, after)
	c.ended = len(more) < k
	if c.ranked != nil {
		more = append(c.ranked, more...)
	}
	c.ranked = more
	return err
}

// resume returns the cursor that follows every candidate given out, of which these were shown.
func (c *candidates) resume(shown []hit) cursor {
	last := c.from.shown
	if len(shown) > 0 {
		last = c.view.position(shown[len(shown)-1])
	}
	return cursor{shown: last, skip: len(c.view.following(c.ranked[:c.given], last))}
}

// A postFilter passes on the hits that a test keeps. The test costs a round trip, so each batch that
// falls short makes the next one larger.
type postFilter struct {
	from stream
	// keep may overwrite its argument.
	keep func([]hit) ([]hit, error)

	batch  int
	passed []hit
	ended  bool
}

func (s *postFilter) next(n int) ([]hit, error) {
	for len(s.passed) < n && !s.ended {
		s.batch = nextBatch(s.batch, n-len(s.passed))
		batch, err := s.from.next(s.batch)
		if err != nil {
			return nil, err
		}
		s.ended = len(batch) < s.batch
		kept, err := s.keep(slices.Clone(batch))
		if err != nil {
			return nil, err
		}
		s.passed = append(s.passed, kept...)
	}
	return takeFirst(&s.passed, n), nil
}

// nextBatch sizes a batch, with one to spare for learning whether there is another page.
func nextBatch(last, missing int) int { return min(max(missing+1, 2*last), checkBatch) }

func takeFirst(hits *[]hit, n int) []hit {
	n = min(n, len(*hits))
	first := (*hits)[:n:n]
	*hits = (*hits)[n:]
	return first
}
