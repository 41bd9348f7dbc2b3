package rank

import (
	"slices"

	"github.com/sealdex/sealdex/internal/base"
)

// collapsed is a ranking with only the first allowed hit of each thread. Which hit that is depends
// on all that rank before it, so every page reads the ranking from its start.
type collapsed struct {
	run  *run
	from *candidates
	seen map[threadName]bool
	// threads has each part's column, since the ranker keeps none for a segment that has been merged away.
	threads []*column

	batch int
	hits  []hit
	ended bool
}

type threadName struct {
	owner int
	value string
}

func (r *run) onePerThread(of ranking) (ranking, error) {
	if !slices.ContainsFunc(r.targets, func(t *target) bool { return t.source.Ranker.corpus.Thread != "" }) {
		return nil, base.Errorf(base.ErrInvalid, "one hit for each thread needs a corpus with threads; name its thread tag in the configuration")
	}
	c := &collapsed{run: r, from: r.candidates(r.view, of, uncapped), seen: map[threadName]bool{}}
	for _, t := range r.targets {
		for _, p := range t.view.parts {
			c.threads = append(c.threads, t.source.Ranker.column(p.Segment, t.source.Ranker.corpus.Thread))
		}
	}
	return c, nil
}

// threadOf reports false for a document that is in no thread.
func (c *collapsed) threadOf(d ref) (threadName, bool) {
	value, ok := c.threads[d.Part].least(d.Doc)
	return threadName{c.run.view.owner(d), value}, ok
}

func (c *collapsed) top(k int, after *position) ([]hit, error) {
	r := c.run
	for len(r.view.following(c.hits, after)) < k && !c.ended {
		c.batch = nextBatch(c.batch, k)
		batch, err := c.from.next(c.batch)
		if err != nil {
			return nil, err
		}
		c.ended, r.capped = len(batch) < c.batch, r.capped || c.from.capped
		batch, err = r.keepAllowed(slices.DeleteFunc(slices.Clone(batch), func(h hit) bool {
			name, threaded := c.threadOf(refOf(h))
			return threaded && c.seen[name]
		}))
		if err != nil {
			return nil, err
		}
		for _, h := range batch {
			if name, threaded := c.threadOf(refOf(h)); !threaded {
				c.hits = append(c.hits, h)
			} else if !c.seen[name] {
				c.seen[name], c.hits = true, append(c.hits, h)
			}
		}
	}
	return (&listed{r.view, c.hits}).top(k, after)
}
