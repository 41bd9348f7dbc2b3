package rank

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sealdex/sealdex/internal/search/analysis"
	"github.com/sealdex/sealdex/internal/search/query"
	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

const (
	// authorBoost multiplies the score of what was written by someone whom the query names.
	authorBoost = 1.5
	// nameWeight is what is left of that name as a word. People seldom write their own, so it
	// mostly finds what others said to them. It is not zero, so that the same records match.
	nameWeight = 0.1
)

// An author is one value of the author tag.
type author struct {
	value string
	// needs is all its words when it has a number, as "user-42" does, since one alone names nobody.
	needs []string
}

// authors are one segment's, by each folded word of their names.
type authors map[string][]author

// favourAuthors boosts the records of those whom the query names, and returns its other words.
// A word is a name only if its bearer wrote a match that the reader may see.
func (t *target) favourAuthors(words []query.Word) ([]query.Word, error) {
	if t.source.Ranker.corpus.Author == "" || t.q.NoStatistics {
		return words, nil
	}
	typed := make(map[string]bool, len(words))
	for _, w := range words {
		typed[analysis.Folded(w.Form)] = true
	}
	known := make([]authors, len(t.view.parts))
	for part, p := range t.view.parts {
		known[part] = t.authors(p.Segment)
	}
	var names, others []query.Word
	var matches []*postings.Set
	for _, w := range words {
		written := t.writtenBy(w, known, typed)
		if written == nil {
			others = append(others, w)
			continue
		}
		if matches == nil {
			matches = t.textMatches()
		}
		found, err := t.anyAllowed(written, matches)
		if err != nil {
			return nil, err
		}
		if !found {
			others = append(others, w)
			continue
		}
		for part, earlier := range t.plan.Boosted {
			written[part].Or(earlier)
		}
		names, t.plan.Boosted, t.plan.Boost = append(names, w), written, authorBoost
	}
	if len(others) == 0 {
		return words, nil
	}
	for _, w := range names {
		t.plan.Terms[w.Term].Weight *= nameWeight
		for _, also := range w.Also {
			t.plan.Terms[also].Weight *= nameWeight
		}
	}
	return others, nil
}

// writtenBy returns each part's documents whose author the word names, or nil if it names nobody.
func (t *target) writtenBy(w query.Word, known []authors, typed map[string]bool) (sets []*postings.Set) {
	if w.Quoted || t.query.Terms[w.Term].Kind != query.Stem {
		return nil
	}
	for part, p := range t.view.parts {
		for _, a := range known[part][analysis.Folded(w.Form)] {
			if slices.ContainsFunc(a.needs, func(word string) bool { return !typed[word] }) {
				continue
			}
			if sets == nil {
				sets = t.view.sets(nil)
			}
			p.Segment.Tag(t.source.Ranker.corpus.Author, a.value).AddTo(sets[part])
		}
	}
	return sets
}

// anyAllowed reports whether a document that is in both lists of sets passes Check.
func (t *target) anyAllowed(these, those []*postings.Set) (bool, error) {
	common := make([]*postings.Set, len(these))
	for part := range common {
		common[part] = these[part].Clone()
		common[part].And(those[part])
		if t.allow == nil && common[part].Count() > 0 {
			return true, nil
		}
	}
	first, err := t.firstAllowed(t.byTime(common), 1)
	return len(first) > 0, err
}

func (t *target) authors(seg *segment.Segment) authors {
	cache := t.source.Ranker.cache(seg)
	cache.authorsOnce.Do(func() {
		cache.authors = authors{}
		for value := range seg.TagValues(t.source.Ranker.corpus.Author) {
			// An address's domain names no one person.
			name, _, _ := strings.Cut(strings.TrimPrefix(value, "@"), "@")
			var words []string
			for token := range t.tokenizer.Tokens(name, analysis.Plain) {
				if token.Word {
					words = append(words, analysis.Folded(token.Form))
				}
			}
			a := author{value: value}
			if strings.ContainsFunc(name, unicode.IsDigit) {
				a.needs = words
			}
			for _, word := range words {
				cache.authors[word] = append(cache.authors[word], a)
			}
			const perWord = 128 // an entry of the map, and its author
			cache.size.Add(int64(2*len(value) + perWord*len(words)))
		}
	})
	return cache.authors
}
