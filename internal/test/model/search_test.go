package model

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/sealdex/sealdex/engine/search"
)

func (p *play) question() question {
	q := question{words: p.words(3), allWords: p.oneIn(4), limit: 1 + p.IntN(30)}
	if p.oneIn(3) {
		q.phrase = p.phrase()
	}
	if len(q.sought()) > 0 && p.oneIn(4) {
		q.minus = []string{vocabulary[p.IntN(len(vocabulary))]}
	}
	if len(q.sought()) > 0 && p.oneIn(5) {
		q.minus = p.phrase()
	}
	if p.oneIn(4) {
		q.vector, q.embedder = p.vector()
	}
	if p.oneIn(2) {
		q.rooms = rooms[p.IntN(len(rooms)+1):]
	}
	if p.oneIn(4) {
		q.since = p.time()
	}
	if p.oneIn(3) {
		q.context = 1 + p.IntN(3)
	}
	return q
}

// phrase is two or three of the commonest words, so that records hold them both in order and not.
func (p *play) phrase() []string {
	phrase := make([]string, 2+p.IntN(4)/3)
	for i := range phrase {
		phrase[i] = pick(p, vocabulary[:4])
	}
	return phrase
}

// search puts a question to the engine, and holds its answer to the model's.
func (p *play) search() error {
	q, score := p.question(), p.model().byBoth
	switch {
	case q.vector == nil:
		score = p.model().byText
	case len(q.sought()) == 0:
		score = p.model().byVector
	}
	var res search.Results
	err := p.persist(func() (err error) {
		res, err = p.index().Search(p.ctx, q.query())
		return err
	})
	if err != nil {
		return err
	}
	answer := fmt.Sprintf("%s %+v:", p.corpus, q)
	for _, hit := range res.Hits {
		answer += fmt.Sprintf(" %s=%v", hit.ID, hit.Score)
	}
	if err := p.model().judge(q, res, score(q)); err != nil {
		return fmt.Errorf("%s\n%w", answer, err)
	}
	p.answers = append(p.answers, answer)
	return nil
}

// judge returns what is wrong with an answer. Scores may differ from the model's by rounding.
func (m model) judge(q question, res search.Results, left scores) error {
	const rounding = 1e-9
	if len(res.Hits) != min(q.limit, len(left)) || len(res.Corrupt) > 0 {
		return fmt.Errorf("%d hits and %d corrupt, of %d matches", len(res.Hits), len(res.Corrupt), len(left))
	}
	var lastScore float64
	for _, hit := range res.Hits {
		want, ok := left[hit.ID]
		if !ok || math.Abs(hit.Score-want) > rounding || !same(hit.Record, m.records[hit.ID]) {
			return fmt.Errorf("got %+v; the model has %+v with the score %v", hit, m.records[hit.ID], want)
		}
		before, after := m.around(q, hit.Record, q.context)
		if !slices.EqualFunc(hit.Before, before, same) || !slices.EqualFunc(hit.After, after, same) {
			return fmt.Errorf("got %+v; the model puts it between %+v and %+v", hit, before, after)
		}
		delete(left, hit.ID)
		lastScore = want
	}
	if !slices.IsSortedFunc(res.Hits, func(a, b search.Hit) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID))
	}) {
		return fmt.Errorf("the hits are out of order: %+v", res.Hits)
	}
	for id, score := range left {
		rec, last := m.records[id], res.Hits[len(res.Hits)-1]
		// Only a tie that is the same arithmetic on both records is sure to survive rounding.
		ties := score == lastScore && (score == 0 || !m.threaded && rec.Text == last.Text && q.vector == nil)
		if score > last.Score+rounding || ties && cmp.Or(last.Time.Compare(rec.Time), cmp.Compare(id, last.ID)) < 0 {
			return fmt.Errorf("%+v, with the score %v, should come before %+v", rec, score, last)
		}
	}
	return nil
}
