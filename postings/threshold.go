package postings

import "math/bits"

// How far firstThreshold looks.
const (
	trialTerms = 2
	trialTF    = 3
)

// firstThreshold returns points that k documents are sure to reach, so that pruning can start in
// the first window. Documents are in order of length, so the first k that hold a term tf times
// each gain at least what the last of them does.
func (s *Scorer) firstThreshold(k int, candidates []*Set) (threshold points) {
	largest := 0
	for i, scope := range s.scopes {
		if scope.count > s.scopes[largest].count {
			largest = i
		}
	}
	if largest < len(candidates) && candidates[largest] != nil {
		return 0
	}
	scope, tried := s.scopes[largest], 0
	for _, term := range s.scoring {
		l := s.lookup(largest, term.place)
		list := l.list
		var formBonus points
		if l.alwaysWritten {
			formBonus = term.formBonus
		}
		if list.Count() < k {
			continue
		}
		tried++
		if tried > trialTerms || points(term.weight) < threshold {
			break
		}
		var passed [trialTF + 1]int
		for p := range list.planes {
			if p.tf > trialTF || passed[p.tf] == k {
				continue
			}
			count, low := p.upTo(k-passed[p.tf], scope.eligible)
			passed[p.tf] += count
			if passed[p.tf] == k {
				length := scope.index.runOf(p.chunk<<chunkBits | uint32(low)).length
				threshold = max(threshold, s.contribution(term.weight, float64(p.tf), float64(length))+formBonus)
			}
		}
	}
	return threshold
}

// upTo counts the plane's eligible documents, stopping at n. If it gets there, none of those that
// it counted comes after last.
func (p *plane) upTo(n int, eligible *Set) (count int, last uint16) {
	words := everything[:]
	if eligible != nil {
		words = eligible.wordsOfChunk(p.chunk)
	}
	switch {
	case p.dense:
		for i := 0; i < len(words) && count < n; i++ {
			word := words[i] & wordAt(p.bitmap(), i)
			count, last = count+bits.OnesCount64(word), uint16(i*64+bits.Len64(word)-1)
		}
	case eligible == nil:
		count = min(n, int(p.count))
		last = lowAt(p.data, count-1)
	default:
		for i := 0; i < int(p.count) && count < n; i++ {
			last = lowAt(p.data, i)
			count += int(words[last/64] >> (last % 64) & 1)
		}
	}
	return min(count, n), last
}
