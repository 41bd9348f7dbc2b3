package rank

import "slices"

// settling is Check for a threaded ranking. A neighbour that Check rejects lends nothing, so a
// candidate's score is only an upper bound until its neighbours have been checked. Its settled
// score is held back until no candidate still to come could beat it.
type settling struct {
	run      *run
	threaded *threaded
	from     *candidates

	started, ended bool
	batch          int
	held, passed   []hit
}

func (s *settling) next(n int) ([]hit, error) {
	if !s.started {
		s.started = true
		if err := s.resume(); err != nil {
			return nil, err
		}
	}
	view := s.threaded.view
	for len(s.passed) < n && !s.ended {
		s.batch = nextBatch(s.batch, n-len(s.passed), checkBatch)
		batch, err := s.from.next(s.batch)
		if err == nil {
			err = s.settle(batch)
		}
		if err != nil {
			return nil, err
		}
		safe := len(s.held)
		if s.ended = len(batch) < s.batch; !s.ended || s.from.capped {
			safe -= len(view.following(s.held, s.from.frontier()))
		}
		s.passed = append(s.passed, takeFirst(&s.held, safe)...)
	}
	return takeFirst(&s.passed, n), nil
}

// resume finds what the page before was holding back: the candidates whose bounds came before
// its end and whose settled scores come after.
func (s *settling) resume() error {
	if s.from.from == (cursor{}) {
		return nil
	}
	if _, err := s.from.next(0); err != nil {
		return err
	}
	t, end := s.threaded, s.from.frontier()
	if end == nil {
		return nil
	}
	var straddling []hit
	t.each(&end.score, func(h hit) {
		alone := refOf(h).scored(t.ownScore(refOf(h)))
		if !t.view.follows(h, end) && t.view.follows(alone, end) {
			straddling = append(straddling, h)
		}
	})
	slices.SortFunc(straddling, t.view.compare)
	err := s.settle(straddling)
	s.held = t.view.following(s.held, end)
	return err
}

// settle checks candidates and their lenders in one call, and holds those that still score.
func (s *settling) settle(batch []hit) error {
	t, docs := s.threaded, refsOf(batch)
	loans := make([][2]loan, len(batch))
	for i, h := range batch {
		loans[i] = [2]loan{t.loan(refOf(h), earlier), t.loan(refOf(h), later)}
		for _, l := range loans[i] {
			if l.score > 0 {
				docs = append(docs, l.from)
			}
		}
	}
	if err := s.run.check(docs); err != nil {
		return err
	}
	lent := func(l loan) float64 {
		if l.score > 0 && s.run.allows(l.from) {
			return l.score
		}
		return 0
	}
	for i, d := range docs[:len(batch)] {
		score := withNeighbours(t.ownScore(d), lent(loans[i][0]), lent(loans[i][1]))
		if score > 0 && s.run.allows(d) {
			s.held = append(s.held, d.scored(score))
		}
	}
	slices.SortFunc(s.held, t.view.compare)
	return nil
}
