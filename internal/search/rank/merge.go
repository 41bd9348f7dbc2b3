package rank

// merged interleaves rankings whose scores compare.
type merged struct {
	view *View
	of   []mergedRanking
}

// A mergedRanking is of the parts of a view that begin at first.
type mergedRanking struct {
	ranking
	owner int
	first uint32
}

// merged returns one ranking of each target's.
func (r *run) merged(rankingOf func(*target) (ranking, error)) (ranking, error) {
	if len(r.targets) == 1 {
		return rankingOf(r.targets[0])
	}
	m := &merged{view: r.view}
	for i, t := range r.targets {
		own, err := rankingOf(t)
		if err != nil {
			return nil, err
		}
		m.of = append(m.of, mergedRanking{own, i, t.first})
	}
	return m, nil
}

func (m *merged) top(k int, after *position) ([]hit, error) {
	best := m.view.selection(k, nil)
	for _, one := range m.of {
		hits, err := one.top(k, after.within(one.owner))
		if err != nil {
			return nil, err
		}
		for _, h := range hits {
			h.Scope += one.first
			best.offer(h)
		}
	}
	return best.sorted(), nil
}

// within returns the position as one index sees it. Two indexes may hold the same ID, with the
// same score and time, and then the earlier index goes first. So a later one starts from just
// before the ID: from the greatest string below it that could be an ID, since those are UTF-8.
func (p *position) within(owner int) *position {
	if p == nil || owner <= p.owner {
		return p
	}
	id := []byte(p.id)
	id[len(id)-1]--
	return &position{score: p.score, time: p.time, id: string(append(id, 0xff))}
}
