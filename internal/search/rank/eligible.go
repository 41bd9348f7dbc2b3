package rank

import (
	"math"
	"strings"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/filter"
	"github.com/sealdex/sealdex/internal/search/indexer"
	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

// eligibleDocs are the live documents of one segment that a filter admits.
type eligibleDocs struct {
	set   *postings.Set // nil for all
	scope *postings.Scope
}

func (e eligibleDocs) has(doc uint32) bool { return e.set == nil || e.set.Contains(doc) }

// eligibility has an entry for each part of a view.
type eligibility []eligibleDocs

func (e eligibility) sets() []*postings.Set {
	sets := make([]*postings.Set, len(e))
	for part, docs := range e {
		sets[part] = docs.set
	}
	return sets
}

func (e eligibility) scopes() []*postings.Scope {
	scopes := make([]*postings.Scope, len(e))
	for part, docs := range e {
		scopes[part] = docs.scope
	}
	return scopes
}

// countForm returns how many of the documents have a written form.
func (e eligibility) countForm(form postings.Form) (n int) {
	for _, docs := range e {
		if docs.scope.Count() > 0 {
			n += docs.scope.CountForm(form)
		}
	}
	return n
}

// eligibility keeps its sets, which must not change afterwards.
func (v *View) eligibility(sets []*postings.Set) eligibility {
	e := make(eligibility, len(sets))
	for part, set := range sets {
		e[part] = eligibleDocs{set, v.parts[part].Segment.Scope(set)}
	}
	return e
}

func (e eligibility) count() (n int) {
	for _, docs := range e {
		n += docs.scope.Count()
	}
	return n
}

func (s *Source) eligible(f search.Filter) eligibility {
	root := filter.Filter(f).Root()
	eligible := make(eligibility, len(s.View.parts))
	for i, part := range s.View.parts {
		if root == nil && part.Deleted == nil {
			eligible[i].scope = part.Segment.Scope(nil)
		} else {
			eligible[i] = preparer{part.Segment, s.Ranker.cache(part.Segment)}.eligible(root, part.Deleted)
		}
	}
	return eligible
}

// A preparedFilter is what one filter admits of one segment. Its sets are never changed.
type preparedFilter struct {
	serial   uint64        // 0 for the filter that admits everything
	admitted *postings.Set // deleted documents too, so that it outlasts a delete

	// live is admitted without deleted. It is unset for a filter only seen as part of another.
	live    eligibleDocs
	deleted *postings.Set
}

func (f preparedFilter) size() int64 {
	size := f.admitted.Size()
	if f.live.set != f.admitted {
		size += f.live.set.Size()
	}
	return int64(size)
}

// A preparer turns filters into sets of one segment's documents.
type preparer struct {
	segment *segment.Segment
	cache   *segmentCache
}

func serialOf(n *filter.Node) uint64 {
	if n == nil {
		return 0
	}
	return n.Serial
}

func (p preparer) eligible(root *filter.Node, deleted *postings.Set) eligibleDocs {
	f, ok := p.cache.filter(serialOf(root))
	if ok && f.live.scope != nil && f.deleted == deleted {
		return f.live
	}
	if !ok {
		f = preparedFilter{serial: serialOf(root), admitted: p.evaluate(root, keptLevels)}
	}
	live := f.admitted
	if deleted != nil {
		live = live.Clone()
		live.AndNot(deleted)
	}
	f.live, f.deleted = eligibleDocs{live, p.segment.Scope(live)}, deleted
	p.cache.keepFilter(f)
	return f.live
}

// A host's reused filter arrives inside a new And: with a reader's scope, or a time. So the
// operands of the top levels are kept as well as the root, unless they would flood the cache.
const (
	keptLevels   = 2
	keptOperands = 4
)

// operand returns a set that must not be changed.
func (p preparer) operand(parent, n *filter.Node, levels int) *postings.Set {
	if levels <= 0 || len(parent.Children) > keptOperands {
		return p.evaluate(n, 0)
	}
	f, ok := p.cache.filter(serialOf(n))
	if !ok {
		f = preparedFilter{serial: serialOf(n), admitted: p.evaluate(n, levels-1)}
		p.cache.keepFilter(f)
	}
	return f.admitted
}

// evaluate returns a new set.
func (p preparer) evaluate(n *filter.Node, levels int) *postings.Set {
	switch {
	case n == nil:
		return fullSet(p.segment.Len())
	case n.Op == filter.IDs:
		return p.listed(n)
	case n.Op == filter.Since:
		return p.segment.Between(n.Nanos, math.MaxInt64)
	case n.Op == filter.Until && n.Nanos > math.MinInt64:
		return p.segment.Between(math.MinInt64, n.Nanos-1)
	}
	set := postings.NewSet(p.segment.Len())
	switch n.Op {
	case filter.Tag:
		p.addTagged(set, n)
	case filter.Range:
		for value, docs := range p.segment.TagValues(n.Name) {
			if n.InRange(value) && !strings.HasPrefix(n.Name, indexer.ReservedTags) {
				docs.AddTo(set)
			}
		}
	case filter.And:
		set.Not()
		for _, child := range n.Children {
			if child != nil && set.Count() > 0 {
				set.And(p.operand(n, child, levels))
			}
		}
	case filter.Or, filter.Not:
		for _, child := range n.Children {
			if child != nil && child.Op == filter.Tag && len(n.Children) > keptOperands {
				p.addTagged(set, child)
			} else {
				set.Or(p.operand(n, child, levels))
			}
		}
		if n.Op == filter.Not {
			set.Not()
		}
	}
	return set
}

func fullSet(n int) *postings.Set {
	set := postings.NewSet(n)
	set.Not()
	return set
}

// outnumbers reports whether it is quicker to look the segment up in the list than the reverse.
func (p preparer) outnumbers(list []string) bool { return len(list) > 2*p.segment.Len() }

func (p preparer) addTagged(set *postings.Set, n *filter.Node) {
	switch {
	case strings.HasPrefix(n.Name, indexer.ReservedTags):
	case p.outnumbers(n.Values):
		for value, docs := range p.segment.TagValues(n.Name) {
			if n.Has(value) {
				docs.AddTo(set)
			}
		}
	default:
		for _, value := range n.Values {
			p.segment.Tag(n.Name, value).AddTo(set)
		}
	}
}

func (p preparer) listed(n *filter.Node) *postings.Set {
	if !p.outnumbers(n.Values) {
		return p.segment.FindAll(n.Values)
	}
	set := postings.NewSet(p.segment.Len())
	for doc := range uint32(p.segment.Len()) {
		if n.Has(p.segment.ID(doc)) {
			set.Add(doc)
		}
	}
	return set
}
