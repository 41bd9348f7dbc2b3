package rank

import (
	"slices"

	"github.com/sealdex/sealdex/internal/search/thread"
)

// neighbourCheck is Check for a threaded ranking. A neighbour that Check rejects gives no boost, so a
// candidate's score is only an upper bound until its neighbours have been checked. Its final
// score is held back until no candidate still to come could beat it.
type neighbourCheck struct {
	run      *run
	threaded *threadRanking
	from     *candidates

	started, ended bool
	batch          int
	held, passed   []hit
}

func (s *neighbourCheck) next(n int) ([]hit, error) {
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
			err = s.rescore(batch)
		}
		if err != nil {
			return nil, err
		}
		safe := len(s.held)
		s.ended = len(batch) < s.batch
		if !s.ended || s.from.capped {
			safe -= len(view.following(s.held, s.from.frontier()))
		}
		s.passed = append(s.passed, takeFirst(&s.held, safe)...)
	}
	return takeFirst(&s.passed, n), nil
}

// resume finds what the page before was holding back: the candidates whose bounds came before
// its end and whose final scores come after.
func (s *neighbourCheck) resume() error {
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
	t.scores.Each(&end.score, func(h hit) {
		alone := scored(refOf(h), t.ownScore(refOf(h)))
		if !t.view.follows(h, end) && t.view.follows(alone, end) {
			straddling = append(straddling, h)
		}
	})
	slices.SortFunc(straddling, t.view.compare)
	err := s.rescore(straddling)
	s.held = t.view.following(s.held, end)
	return err
}

// rescore checks candidates and their neighbours in one call, and holds those that still score.
func (s *neighbourCheck) rescore(batch []hit) error {
	t, docs := s.threaded, refsOf(batch)
	neighbours := make([][2]hit, len(batch))
	for i, h := range batch {
		neighbours[i] = [2]hit{t.scores.Neighbour(refOf(h), thread.Earlier), t.scores.Neighbour(refOf(h), thread.Later)}
		for _, n := range neighbours[i] {
			if n.Score > 0 {
				docs = append(docs, refOf(n))
			}
		}
	}
	if err := s.run.check(docs); err != nil {
		return err
	}
	boost := func(n hit) float64 {
		if n.Score > 0 && s.run.allows(refOf(n)) {
			return n.Score
		}
		return 0
	}
	for i, d := range docs[:len(batch)] {
		score := thread.Boosted(t.ownScore(d), boost(neighbours[i][0]), boost(neighbours[i][1]))
		if score > 0 && s.run.allows(d) {
			s.held = append(s.held, scored(d, score))
		}
	}
	slices.SortFunc(s.held, t.view.compare)
	return nil
}
