package rank

import "github.com/sealdex/sealdex/postings"

const (
	// A sample of 32 puts a term's frequency within about a fifth, which its logarithm hardly shows.
	// The terms of a long query have smaller samples, so that together they fill about one batch.
	largestSample  = 32
	smallestSample = 4
	// documentsPerMatch stands in for the size of the collection. To estimate that, Check would
	// have to hear of records that do not match, and a reader who may see few would wait long.
	documentsPerMatch = 4
)

// A sample is the first few of some documents that pass Check, in order of fingerprint.
//
// Statistics over all eligible records would let a reader's own score tell whether a rejected
// record has a word, and exact ones would need Check's verdict on every match. So they are estimated
// as a k-minimum-values sketch does. Fingerprints are spread evenly, so if the 32nd allowed record
// with a word comes a tenth of the way through their range, about 310 allowed records have it. If
// there is no 32nd, the count is exact. Rejected records are only passed over: they change neither
// which records are in the sample, nor where the last one lies.
type sample struct {
	term  int // or allMatches
	found []hit
	after *position // the last that was examined
	ended bool
}

const allMatches = -1

func (t *target) sampleStatistics() (postings.Statistics, error) {
	samples := []sample{{term: allMatches}}
	for i, term := range t.plan.Terms {
		if term.Weight > 0 {
			samples = append(samples, sample{term: i})
		}
	}
	size := max(smallestSample, min(largestSample, min(checkBatch, t.maxCandidates(0)/2)/len(samples)))
	if err := t.draw(samples, size); err != nil {
		return postings.Statistics{}, err
	}

	statistics := postings.Statistics{Frequencies: make([]int, len(t.plan.Terms))}
	for _, s := range samples {
		frequency := s.estimate(size)
		statistics.Documents = max(statistics.Documents, documentsPerMatch*frequency)
		if s.term != allMatches {
			statistics.Frequencies[s.term] = frequency
		}
	}
	words := 0
	for _, h := range samples[0].found {
		words += t.view.parts[h.Scope].Segment.Length(h.Doc)
	}
	statistics.AverageLength = float64(max(1, words)) / float64(max(1, len(samples[0].found)))
	return statistics, nil
}

// draw fills the samples. Each round goes to Check at once, and is twice as deep as the last.
func (t *target) draw(samples []sample, size int) error {
	matches, room := t.textMatches(), t.maxCandidates(size*len(samples))
	for depth := size; ; depth *= 2 {
		unfinished := 0
		for _, s := range samples {
			if !s.ended {
				unfinished++
			}
		}
		if unfinished == 0 {
			return nil
		}
		depth = min(depth, room/unfinished)
		if depth == 0 {
			t.capped = true
			return nil
		}

		var docs []ref
		drawn := make([][]hit, len(samples))
		for i, s := range samples {
			if err := t.ctx.Err(); err != nil {
				return err
			}
			if !s.ended {
				drawn[i] = t.byFingerprint(matches, s.term, depth, s.after)
				docs = append(docs, refsOf(drawn[i])...)
			}
		}
		known := len(t.verdicts)
		if err := t.check(docs); err != nil {
			return err
		}
		room -= len(t.verdicts) - known
		for i, hits := range drawn {
			s := &samples[i]
			for _, h := range hits {
				if len(s.found) < size && t.allows(refOf(h)) {
					s.found = append(s.found, h)
				}
			}
			s.ended = len(hits) < depth || len(s.found) == size
			if !s.ended {
				s.after = t.view.position(hits[len(hits)-1])
			}
		}
	}
}

// byFingerprint returns the next k matches that have a term. Each one's score is minus how far
// through the range of fingerprints it lies.
func (t *target) byFingerprint(matches []*postings.Set, term, k int, after *position) []hit {
	next := t.view.selection(k, after)
	for part, docs := range matches {
		if term != allMatches {
			docs = t.sets().Having(part, term)
			docs.And(matches[part])
		}
		seg := t.view.parts[part].Segment
		for doc := range docs.All() {
			next.offer(hit{Score: -(float64(seg.Version(doc)) + 1) / (1 << 32), Scope: uint32(part), Doc: doc})
		}
	}
	return next.sorted()
}

// estimate returns about how many allowed documents the sample was drawn from.
func (s *sample) estimate(size int) int {
	if !s.ended {
		return len(s.found) + 1 // the cap cut it short, and a term that nobody has would not score
	}
	if len(s.found) < size {
		return len(s.found)
	}
	return max(size, int(min(float64(size-1)/-s.found[size-1].Score, uncapped/documentsPerMatch)))
}
