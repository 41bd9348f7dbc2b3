package rank

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/analysis"
	"github.com/sealdex/sealdex/internal/search/query"
)

// The oracle answers a query the slow and obvious way, from the records that the reader may see.
// It takes words from the tokenizer and the tree from the parser, and shares nothing with the
// index. It says what is found, in what order of time and how often. The model test restates scores.
type oracle struct {
	corpus    schema.Corpus
	tokenizer *analysis.Tokenizer
	records   []search.Record
}

func newOracle(ix *index, visible func(search.Record) bool) oracle {
	return oracle{ix.Ranker.corpus, ix.Ranker.Tokenizer(), ix.where(visible)}
}

// tokens returns those of each of a record's texts that a term may be in.
func (o oracle) tokens(rec search.Record, term query.Term) (texts [][]analysis.Token) {
	for _, f := range append([]search.Field{{Text: rec.Text}}, rec.Fields...) {
		if term.Field == "" || term.Field == f.Name {
			texts = append(texts, slices.Collect(o.tokenizer.Tokens(f.Text, analysis.Plain)))
		}
	}
	return texts
}

func is(token analysis.Token, term query.Term) bool {
	if term.Kind == query.Stem {
		return token.Term == term.Text
	}
	return token.Form != "" && term.Accepts(token.Form)
}

// edits is the optimal string alignment distance.
func edits(a, b []rune) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
			}
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}

func (o oracle) has(rec search.Record, q query.Query, place int, typos bool) bool {
	term := q.Terms[place]
	word := slices.IndexFunc(q.Words, func(w query.Word) bool { return w.Term == place })
	return slices.ContainsFunc(slices.Concat(o.tokens(rec, term)...), func(token analysis.Token) bool {
		if is(token, term) {
			return true
		}
		if !typos || word < 0 || !q.Words[word].Typos || token.Form == "" {
			return false
		}
		typed := []rune(q.Words[word].Form)
		return len(typed) >= 4 && o.corrects(typed, []rune(term.Text), token)
	})
}

// corrects tries the token's spelling, and then each way to put its start before the typed word's ending.
func (o oracle) corrects(typed, stem []rune, token analysis.Token) bool {
	form, allowed, root := []rune(token.Form), min(len(typed)/4, 2), 0
	for root < min(len(typed), len(stem)) && typed[root] == stem[root] {
		root++
	}
	found := edits(typed, form) <= allowed
	for cut := max(1, len(form)-4); cut <= len(form) && root >= 4 && form[0] == typed[0]; cut++ {
		found = found || edits(typed[:root], form[:cut]) <= allowed && o.tokenizer.Term(string(form[:cut])+string(typed[root:])) == token.Term
	}
	return found
}

func (o oracle) hasPhrase(rec search.Record, q query.Query, phrase []int) bool {
	for _, tokens := range o.tokens(rec, q.Terms[phrase[0]]) {
		words := slices.DeleteFunc(tokens, func(token analysis.Token) bool { return !token.Word })
		for ; len(words) >= len(phrase); words = words[1:] {
			if slices.EqualFunc(words[:len(phrase)], phrase, func(w analysis.Token, place int) bool { return is(w, q.Terms[place]) }) {
				return true
			}
		}
	}
	return false
}

func (o oracle) holds(rec search.Record, q query.Query, c query.Condition, typos bool) bool {
	switch c.Op {
	case query.Has:
		return o.has(rec, q, c.Term, typos)
	case query.HasPhrase:
		return o.hasPhrase(rec, q, q.Phrases[c.Term].Terms)
	case query.HasTag:
		return slices.Contains(rec.Tags[q.Tags[c.Term].Name], q.Tags[c.Term].Value)
	case query.Not:
		return !o.holds(rec, q, c.Of[0], false)
	}
	some := func(outcome bool) bool {
		return slices.ContainsFunc(c.Of, func(c query.Condition) bool { return o.holds(rec, q, c, typos) == outcome })
	}
	return c.Op == query.Any && some(true) || c.Op == query.All && !some(false)
}

func (o oracle) parse(q search.Query) query.Query {
	return query.Parse(o.tokenizer, q.Text, query.Options{
		AllWords: q.AllWords, Literal: q.Literal, Fields: slices.Collect(maps.Keys(o.corpus.Fields)), Tags: q.AllowTags,
	})
}

func cosine(a, b []float32) float64 {
	var xy, xx, yy float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		xy, xx, yy = xy+x*y, xx+x*x, yy+y*y
	}
	return xy / math.Sqrt(xx*yy)
}

// matches returns the records that match by themselves. The query has a text or a vector, not both.
func (o oracle) matches(q search.Query) []search.Record {
	parsed := o.parse(q)
	where := query.Condition{Op: query.Any}
	for place, term := range parsed.Terms {
		if term.Weight > 0 {
			where.Of = append(where.Of, query.Condition{Op: query.Has, Term: place})
		}
	}
	return slices.DeleteFunc(slices.Clone(o.records), func(rec search.Record) bool {
		if q.Vector != nil {
			return rec.Vector == nil || rec.Model != q.Model || q.MinSimilarity != 0 && cosine(rec.Vector, q.Vector) < q.MinSimilarity
		}
		return strings.TrimSpace(q.Text) != "" && !o.holds(rec, parsed, *cmp.Or(parsed.Where, &where), q.Typos)
	})
}

func (o oracle) threadOf(rec search.Record) (name string, threaded bool) {
	if values := rec.Tags[o.corpus.Thread]; len(values) > 0 {
		return slices.Min(values), true
	}
	return "", o.corpus.Thread == ""
}

// around returns up to n records on each side of one in its thread, oldest first.
func (o oracle) around(rec search.Record, n int) (before, after []search.Record) {
	name, threaded := o.threadOf(rec)
	if !threaded {
		return nil, nil
	}
	members := slices.DeleteFunc(slices.Clone(o.records), func(other search.Record) bool {
		otherName, threaded := o.threadOf(other)
		return !threaded || otherName != name
	})
	slices.SortStableFunc(members, func(a, b search.Record) int { return a.Time.Compare(b.Time) })
	at := slices.IndexFunc(members, func(other search.Record) bool { return other.ID == rec.ID })
	return members[max(0, at-n):at], members[at+1 : min(len(members), at+1+n)]
}

// firstOfEachThread keeps the order of its records.
func (o oracle) firstOfEachThread(records []search.Record) []search.Record {
	seen := map[string]bool{}
	return slices.DeleteFunc(records, func(rec search.Record) bool {
		name, threaded := o.threadOf(rec)
		repeated := threaded && seen[name]
		seen[name] = threaded || seen[name]
		return repeated
	})
}

func tally(matches []search.Record, tag string) search.Counts {
	byValue, byDay := map[string]int{}, map[string]int{}
	for _, rec := range matches {
		for _, value := range slices.Compact(slices.Sorted(slices.Values(rec.Tags[tag]))) {
			byValue[value]++
		}
		byDay[rec.Time.Format(time.DateOnly)]++
	}
	counts := search.Counts{Total: len(matches), Facets: map[string][]search.TagCount{tag: nil}}
	for value, n := range byValue {
		counts.Facets[tag] = append(counts.Facets[tag], search.TagCount{Value: value, Count: n})
	}
	slices.SortFunc(counts.Facets[tag], func(a, b search.TagCount) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Value, b.Value)) })
	for _, day := range slices.Sorted(maps.Keys(byDay)) {
		start, _ := time.Parse(time.DateOnly, day)
		counts.Periods = append(counts.Periods, search.PeriodCount{Start: start, Count: byDay[day]})
	}
	return counts
}

func byRank(a, b search.Hit) int {
	return cmp.Or(cmp.Compare(b.Score, a.Score), b.Time.Compare(a.Time), strings.Compare(a.ID, b.ID))
}

// forQueries runs a property on random queries of text or of a vector, each with a filter and
// often a Check, between random puts, deletes and merges.
func forQueries(t *testing.T, seeds int, property func(t *testing.T, d dice, ix *index, o oracle, q search.Query)) {
	forSeeds(t, seeds, func(t *testing.T, d dice) {
		ix := newIndex(t, d.corpus())
		for range 3 {
			d.churn(t, ix, 2)
			for range 4 {
				q, within, rejected := d.query(), d.rule(1), func(string) bool { return false }
				if q.Vector != nil {
					q.Text = ""
				}
				if d.oneIn(2) {
					rejected = d.rejected()
					q.Check = rejecting(rejected)
				}
				q.Filter, q.Rescore, q.Sort, q.OnePerThread = within.filter, nil, search.Best, false
				property(t, d, ix, newOracle(ix, func(rec search.Record) bool { return within.admits(rec) && !rejected(rec.ID) }), q)
			}
		}
	})
}

func TestSearchAgreesWithTheOracle(t *testing.T) {
	forQueries(t, 16, func(t *testing.T, _ dice, ix *index, o oracle, q search.Query) {
		best := ix.search(t, q).Hits
		for _, h := range best[:min(len(best), 5)] {
			before, after := o.around(h.Record, q.Context)
			equal(t, describe(q)+": before "+h.ID, recordIDs(h.Before), recordIDs(before))
			equal(t, describe(q)+": after "+h.ID, recordIDs(h.After), recordIDs(after))
		}

		size := cmp.Or(q.Limit, 20)
		q.Limit, q.Context = idSpace, 0
		all := ix.search(t, q).Hits
		if !slices.IsSortedFunc(all, byRank) {
			t.Fatalf("%s: hits are out of order", describe(q))
		}
		equal(t, describe(q)+": the best", hitIDs(best), hitIDs(all[:min(len(all), size)]))

		matches := recordIDs(o.matches(q))
		for _, id := range matches {
			if !slices.Contains(hitIDs(all), id) {
				t.Fatalf("%s: %+v is missing", describe(q), ix.stored[id])
			}
		}
		loose := o.corpus.Thread != "" && q.Vector == nil && !q.NoStatistics && !o.parse(q).Strict
		for _, h := range all {
			if !slices.Contains(recordIDs(o.records), h.ID) {
				t.Fatalf("%s: %s is hidden", describe(q), h.ID)
			}
			before, after := o.around(h.Record, 2)
			besideMatch := slices.ContainsFunc(slices.Concat(before, after), func(rec search.Record) bool { return slices.Contains(matches, rec.ID) })
			if !slices.Contains(matches, h.ID) && (!loose || !besideMatch) {
				t.Fatalf("%s: %+v does not match", describe(q), h.Record)
			}
			if q.Vector != nil && !(math.Abs(h.Score-cosine(h.Vector, q.Vector)) < 1e-6) {
				t.Fatalf("%s: %v scores %v", describe(q), h.Vector, h.Score)
			}
		}

		if o.corpus.Thread != "" {
			var ranked []search.Record
			for _, h := range all {
				ranked = append(ranked, h.Record)
			}
			q.OnePerThread = true
			equal(t, describe(q), hitIDs(ix.search(t, q).Hits), recordIDs(o.firstOfEachThread(ranked)))
		}
	})
}

func TestSortingAndCountsAgreeWithTheOracle(t *testing.T) {
	forQueries(t, 16, func(t *testing.T, d dice, ix *index, o oracle, q search.Query) {
		q.Sort, q.OnePerThread = pick(d, search.Newest, search.Oldest), o.corpus.Thread != "" && d.oneIn(3)
		q.Facets, q.Period, q.Context = []string{pick(d, "audience", "thread", "absent")}, search.Day, 0
		want := o.matches(q)
		counts, err := CountMatches(t.Context(), q, &ix.Source)
		must(t, err)
		equal(t, describe(q), counts, tally(want, q.Facets[0]))

		slices.SortStableFunc(want, func(a, b search.Record) int {
			if q.Sort == search.Oldest {
				return a.Time.Compare(b.Time)
			}
			return b.Time.Compare(a.Time)
		})
		if q.OnePerThread {
			want = o.firstOfEachThread(want)
		}
		var got []string
		for page := 0; page == 0 || q.After != ""; page++ {
			q.Limit = 1 + d.IntN(60)
			res := ix.search(t, q)
			equal(t, describe(q)+": a page's counts", res.Counts, counts)
			got, q.After = append(got, hitIDs(res.Hits)...), res.Next
		}
		equal(t, describe(q), got, recordIDs(want))
	})
}

func TestCompletionsAgreeWithTheOracle(t *testing.T) {
	forQueries(t, 8, func(t *testing.T, d dice, ix *index, o oracle, q search.Query) {
		earlier, start := pick(d, "", "grub ", `"grub `, `"boot `), pick(d, "b", "boo", "dr", "k", "zz")
		var want []search.Completion
		for _, word := range slices.Sorted(slices.Values(vocabulary)) {
			n := 0
			for _, rec := range o.matches(search.Query{Text: strings.Trim(earlier, `"`)}) {
				if strings.HasPrefix(word, start) && o.hasCompletion(rec, earlier, word) {
					n++
				}
			}
			if n > 0 {
				want = append(want, search.Completion{Word: word, Text: earlier + word, Count: n})
			}
		}
		slices.SortStableFunc(want, func(a, b search.Completion) int { return b.Count - a.Count })
		q = search.Query{Text: earlier + start, Filter: q.Filter, Check: q.Check, Limit: pick(d, 1, 2, 9)}
		got, err := Complete(t.Context(), q, &ix.Source)
		must(t, err)
		equal(t, describe(q), fmt.Sprint(got), fmt.Sprint(want[:min(len(want), q.Limit)]))
	})
}

// hasCompletion reports whether a record has a word as written: after a phrase's first, if there is one.
func (o oracle) hasCompletion(rec search.Record, earlier, word string) bool {
	first, inPhrase := strings.CutPrefix(strings.TrimSpace(earlier), `"`)
	for _, tokens := range o.tokens(rec, query.Term{}) {
		previous := ""
		for _, token := range tokens {
			if token.Form == word && (!inPhrase || previous == first) {
				return true
			}
			if token.Word {
				previous = token.Term
			}
		}
	}
	return false
}
