package segment_test

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sealdex/sealdex/internal/search/thread"
	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

// language has terms with one form and with several, and forms that do not begin with their terms.
var language = []token{
	{Term: "the", Written: "the"}, {Term: "run", Written: "run"}, {Term: "run", Written: "running"}, {Term: "run", Written: "runs"},
	{Term: "tri", Written: "try"}, {Term: "tri", Written: "tried"}, {Term: "trip", Written: "trip"}, {Term: "rung", Written: "rung"},
	{Term: "cafe", Written: "cafe\x00café"}, {Term: "cafe", Written: "cafe"}, {Term: "x1", Written: "x1"}, {Term: "rare", Written: "rarely"},
}

// machineWords are so many that a segment has most of them once, or not at all.
var machineWords = func() (words []token) {
	for _, term := range strings.Fields("1 12 13 1.2 2run 10.0.0.1 10.0.0.2 123456789abcdef 0123456789abcdef 0123456789abcdee cafe0123456789abcdef") {
		words = append(words, token{Term: term, Written: term})
	}
	return append(words, token{Term: "1", Written: "1s"})
}()

type dice struct{ *rand.Rand }

func (r dice) oneIn(n int) bool { return r.IntN(n) == 0 }

func (r dice) token() token { return language[r.IntN(1+r.IntN(len(language)))] }

func pick[T any](r dice, values ...T) T { return values[r.IntN(len(values))] }

// document makes one in so many long enough to have positions.
func (r dice) document(id string, long int, fields bool) document {
	d := document{ID: id, Time: r.Int64N(20), Version: r.Uint32(), Tags: map[string][]string{}}
	if !r.oneIn(8) {
		d.Tags["room"] = []string{pick(r, "a", "a", "b", "c")}
	}
	for _, name := range []string{"", "title", "body"} {
		if name != "" && !fields || fields && r.oneIn(2) {
			continue
		}
		f, words := field{Name: name, Weight: map[string]int{"title": 3}[name]}, r.IntN(7)
		if r.oneIn(long) {
			words += 125
		}
		for range words {
			f.Words = append(f.Words, r.token())
		}
		if words > 0 && r.oneIn(3) {
			f.Words[r.IntN(words)] = pick(r, machineWords...)
		}
		if r.oneIn(6) {
			t := pick(r, machineWords...)
			f.Derived = append(f.Derived, token{Term: t.Term, Written: pick(r, t.Written, "")})
		}
		for fields && r.oneIn(3) {
			t := r.token()
			f.Derived = append(f.Derived, token{Term: pick(r, t.Term, "piece"), Written: pick(r, t.Written, "")})
		}
		d.Fields = append(d.Fields, f)
	}
	return d
}

func (r dice) query() postings.Query {
	q := postings.Query{
		NoStatistics: r.oneIn(8), FormBonus: pick(r, 0, 0.05, 1), Proximity: pick(r, 0, 0.3, 1), AllBonus: pick(r, 0, 0, 0.2, 1),
		Boost: pick(r, 0, 0, 1.5), Strict: r.oneIn(2), K1: pick(r, 0, 0.9), B: pick(r, 0, 0.4, 1),
	}
	for i := range pick(r, 1, 2, 2, 3, 3, 4, 10) {
		t := r.token()
		if r.oneIn(6) {
			t = pick(r, machineWords...)
		}
		term := postings.Term{Text: t.Term, Written: pick(r, t.Written, ""), Weight: pick(r, 1, 1, 1, 1, 0.5, 0), Words: 1 << (i % 3)}
		switch r.IntN(16) {
		case 0, 1, 2:
			term.FormPrefix, term.Text = true, t.Written[:r.IntN(len(t.Written)+1)]
		case 3:
			term.Forms = []token{t, r.token(), r.token()}[:r.IntN(4)]
		case 4:
			term.Text = pick(r, "piece", "absent")
		}
		if r.oneIn(10) {
			term.Field = pick(r, "title", "body")
		}
		q.Terms = append(q.Terms, term)
		q.Pairs = append(q.Pairs, postings.Pair{A: i, B: r.IntN(i + 1)})
	}
	if !r.oneIn(3) {
		q.Where = new(r.condition(q.Terms, 3))
	}
	return q
}

func (r dice) condition(terms []postings.Term, depth int) postings.Condition {
	c := postings.Condition{Op: pick(r, postings.Has, postings.All, postings.All, postings.Any, postings.Not, postings.Phrase, postings.Phrase, postings.In)}
	switch {
	case depth == 0 || c.Op == postings.Has:
		return postings.Condition{Term: r.IntN(len(terms))}
	case c.Op == postings.Phrase:
		for range 1 + r.IntN(4) {
			// A phrase is in the field of its first term, and the others name that field or none.
			if term := r.IntN(len(terms)); len(c.Of) == 0 || terms[term].Field == "" || terms[term].Field == terms[c.Of[0].Term].Field {
				c.Of = append(c.Of, postings.Condition{Term: term})
			}
		}
	case c.Op != postings.In:
		for range pick(r, 0, 1, 1, 2, 2, 2, 3) {
			c.Of = append(c.Of, r.condition(terms, r.IntN(depth)))
		}
	}
	return c
}

// A history is segments as an index keeps them, beside the documents that are live in them.
type history struct {
	parts []segment.Part
	live  map[string]document
}

func (h *history) delete(id string) {
	delete(h.live, id)
	for i, part := range h.parts {
		if doc, ok := part.Segment.Find(id); ok {
			h.parts[i].Deleted = cmp.Or(part.Deleted, postings.NewSet(part.Segment.Len()))
			h.parts[i].Deleted.Add(doc)
		}
	}
}

func (h *history) flush(t *rapid.T, docs []document) {
	for _, d := range docs {
		h.delete(d.ID)
		h.live[d.ID] = d
	}
	h.parts = append(h.parts, segment.Part{Segment: build(t, docs...)})
}

// sets returns, for each part, its live documents that pass a test.
func (h *history) sets(test func(*document) bool) (sets []*postings.Set) {
	for _, part := range h.parts {
		set := postings.NewSet(part.Segment.Len())
		for doc := range uint32(part.Segment.Len()) {
			if d := h.live[part.Segment.ID(doc)]; !part.Deleted.Contains(doc) && test(&d) {
				set.Add(doc)
			}
		}
		sets = append(sets, set)
	}
	return sets
}

// share passes that many eighths of the documents, independently for each salt.
func share(eighths uint32, salt int) func(*document) bool {
	return func(d *document) bool { return d.Version>>(3*salt)%8 < eighths }
}

func withSets(c postings.Condition, sets []*postings.Set) postings.Condition {
	c.Sets, c.Of = sets, slices.Clone(c.Of)
	for i := range c.Of {
		c.Of[i] = withSets(c.Of[i], sets)
	}
	return c
}

func (h *history) scorer(o *oracle, eligible func(*document) bool) *postings.Scorer {
	q, sets := o.q, h.sets(eligible)
	var scopes []*postings.Scope
	for i, part := range h.parts {
		if sets[i].Count() == part.Segment.Len() {
			sets[i] = nil
		}
		scopes = append(scopes, part.Segment.Scope(sets[i]))
	}
	if o.threaded {
		q.Threads = (&thread.Cache{Tag: "room"}).Overlay(h.parts).Threads(sets)
	}
	if q.Where != nil {
		q.Where = new(withSets(*q.Where, h.sets(o.listed)))
	}
	q.Boosted = h.sets(o.boosted)
	return postings.NewScorer(scopes, q)
}

func (h *history) positions(hits []postings.Hit) (positions []postings.Position) {
	for _, hit := range hits {
		s := h.parts[hit.Scope].Segment
		positions = append(positions, postings.Position{Score: hit.Score, Time: s.Time(hit.Doc), ID: s.ID(hit.Doc)})
	}
	return positions
}

// check holds one query to the oracle, and to an index that never had the ineligible documents.
func (h *history) check(t *rapid.T, r dice) {
	eligible := share(pick[uint32](r, 8, 8, 7, 4, 1), 0)
	o := &oracle{q: r.query(), threaded: r.oneIn(2), listed: share(4, 1), boosted: share(2, 2)}
	o.docs = slices.DeleteFunc(slices.Collect(maps.Values(h.live)), func(d document) bool { return !eligible(&d) })
	scorer, want := h.scorer(o, eligible), o.scores()

	var hits []postings.Hit
	for i, set := range h.sets(eligible) {
		matching := scorer.Matching(i)
		for doc := range uint32(h.parts[i].Segment.Len()) {
			d, score := h.live[h.parts[i].Segment.ID(doc)], scorer.Score(i, doc)
			if matching.Contains(doc) != (set.Contains(doc) && o.matches(&d)) {
				t.Fatalf("%+v, where %+v: Matching is wrong about %+v", o.q, o.q.Where, d)
			}
			if set.Contains(doc) && math.Abs(score-want[d.ID]) > 1e-8 || !set.Contains(doc) && score != 0 {
				t.Fatalf("%+v, where %+v: the score is %v, want %v, of %+v", o.q, o.q.Where, score, want[d.ID], d)
			}
			if score > 0 {
				hits = append(hits, postings.Hit{Score: score, Scope: uint32(i), Doc: doc})
			}
		}
	}
	ranking := h.positions(hits)
	slices.SortFunc(ranking, func(a, b postings.Position) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.Time, a.Time), strings.Compare(a.ID, b.ID))
	})

	k, allowed := pick(r, 1, 3, 10, 1000), share(5, 3)
	equal := func(what string, got, want []postings.Position) {
		if want = want[:min(k, len(want))]; !slices.Equal(got, want) {
			t.Fatalf("%+v, where %+v, threaded %v: %s\n got %v\nwant %v", o.q, o.q.Where, o.threaded, what, got, want)
		}
	}
	equal("the best", h.positions(scorer.Top(k, nil)), ranking)
	equal("the best candidates", h.positions(scorer.Top(k, h.sets(allowed))),
		slices.DeleteFunc(slices.Clone(ranking), func(p postings.Position) bool { return !allowed(new(h.live[p.ID])) }))
	if len(ranking) > 0 {
		shown := r.IntN(len(ranking))
		equal("the next page", h.positions(scorer.TopAfter(k, nil, &ranking[shown])), ranking[shown+1:])
	}
	alone := &history{live: map[string]document{}}
	alone.flush(t, o.docs)
	equal("without the ineligible", alone.positions(alone.scorer(o, eligible).Top(k, nil)), ranking)
}

func TestPhrasesFieldsAndThreadsAgreeWithTheOracleThroughPutsDeletesAndMerges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := dice{rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))}
		h, long, fields := &history{live: map[string]document{}}, pick(r, 3, 40, 1000), !r.oneIn(3)
		someID := func() string { return strconv.Itoa(r.IntN(100)) }
		put := func(n int) {
			var docs []document
			for range n {
				docs = append(docs, r.document(someID(), long, fields))
			}
			h.flush(t, docs)
		}
		put(pick(r, 5, 30, 90)) // beside the largest, later segments are spliced into its threads
		for range 4 {
			switch r.IntN(4) {
			case 0:
				h.delete(someID())
			case 1:
				first := r.IntN(len(h.parts))
				merged, err := segment.Merge(h.parts[first:])
				if err != nil {
					t.Fatal(err)
				}
				h.parts = append(h.parts[:first], segment.Part{Segment: merged})
			default:
				put(pick(r, 1, 1, 8))
			}
			h.check(t, r)
		}
	})
}

// edits is the distance with swaps, by its recursive definition.
func edits(a, b []rune) int {
	if len(a) == 0 || len(b) == 0 {
		return len(a) + len(b)
	}
	if a[0] == b[0] {
		return edits(a[1:], b[1:])
	}
	least := min(edits(a[1:], b), edits(a, b[1:]), edits(a[1:], b[1:]))
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		least = min(least, edits(a[2:], b[2:]))
	}
	return 1 + least
}

func TestFormsAreFoundByPrefixPieceAndTypo(t *testing.T) {
	spellings := rapid.OneOf(rapid.StringMatching(`[abcя1]{0,5}`), rapid.StringMatching(`[ab1]{0,3}`))
	forms := rapid.Custom(func(t *rapid.T) token {
		written := spellings.Draw(t, "spelling")
		if rapid.Bool().Draw(t, "machine") {
			written = rapid.StringMatching(`1[ab1]{0,3}|[ab1]{14,17}1`).Draw(t, "numeral or digest")
			return token{Term: written, Written: written}
		}
		term := rapid.SampledFrom([]string{written, written[:len(written)/2], "b" + written}).Draw(t, "term")
		return token{Term: term, Written: written + rapid.SampledFrom([]string{"", "", "\x00á"}).Draw(t, "accents")}
	})
	rapid.Check(t, func(t *rapid.T) {
		all, hidden := rapid.SliceOfN(forms, 0, 40).Draw(t, "forms"), rapid.SliceOfN(forms, 0, 3).Draw(t, "hidden")
		s := build(t, document{ID: "shown", Fields: []field{{Words: all}}}, document{ID: "hidden", Fields: []field{{Derived: hidden}}})
		scope, sought, limit := s.Scope(s.FindAll([]string{"shown"})), spellings.Draw(t, "sought"), rapid.IntRange(0, 2).Draw(t, "edits")
		beginning, containing, near := slices.Collect(scope.Beginning(sought)), slices.Collect(scope.Containing(sought)), maps.Collect(scope.Near(sought, limit))
		wantNear, wantBeginning, wantContaining := map[token]int{}, map[token]bool{}, map[token]bool{}
		starts, wantStarts := map[[3]string]bool{}, map[[3]string]bool{}
		for f, start := range scope.BeginningNear(sought, limit) {
			starts[[3]string{f.Term, f.Written, start}] = true
		}
		for _, f := range slices.Concat(all, hidden) {
			if f.Written == "" {
				continue
			}
			spelling, _, _ := strings.Cut(f.Written, "\x00")
			if spelling != "" && !strings.Contains(spelling, "1") {
				if n := edits([]rune(sought), []rune(spelling)); n <= limit {
					wantNear[f] = n
				}
				letters, word := []rune(spelling), []rune(sought)
				for n := max(1, len(letters)-4); n <= len(letters) && len(word) > 0 && word[0] == letters[0]; n++ {
					if edits(word, letters[:n]) <= limit {
						wantStarts[[3]string{f.Term, f.Written, string(letters[:n])}] = true
					}
				}
			}
			if strings.HasPrefix(f.Written, sought) {
				wantBeginning[f] = true
			}
			if strings.Contains(f.Written, sought) {
				wantContaining[f] = true
			}
			if (scope.CountForm(f) == 1) != slices.Contains(all, f) {
				t.Fatalf("%q is counted in %d documents", f, scope.CountForm(f))
			}
		}
		if !maps.Equal(starts, wantStarts) {
			t.Fatalf("starts %v, want %v", starts, wantStarts)
		}
		same := func(got []token, want map[token]bool) bool {
			return len(got) == len(want) && !slices.ContainsFunc(got, func(f token) bool { return !want[f] })
		}
		if !same(beginning, wantBeginning) || !same(containing, wantContaining) || !maps.Equal(near, wantNear) {
			t.Fatalf("beginning %q\ncontaining %q\nnear %v, want %v", beginning, containing, near, wantNear)
		}
	})
}
