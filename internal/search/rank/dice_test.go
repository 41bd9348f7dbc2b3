package rank

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
)

// dice make up records, layouts, filters and queries. Everything is drawn from small sets, so
// that ties in score, time and cosine are common.
type dice struct{ *rand.Rand }

var vocabulary = strings.Fields(
	"boot error grub the disk booting booth kernel of panic error_log driver drive friday invoice draft 東京 C++")

const idSpace = 160

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }
func (d dice) word() string     { return vocabulary[d.IntN(1+d.IntN(len(vocabulary)))] }
func (d dice) time() time.Time  { return epoch.Add(time.Duration(d.IntN(40)) * time.Hour) }
func (d dice) id() string       { return idOf(d.IntN(idSpace)) }
func (d dice) corpus() schema.Corpus {
	return schema.Corpus{Thread: pick(d, "", "thread"), Author: pick(d, "", "author"), Fields: articles.Fields}
}

// idOf mixes UUIDs with other IDs, since segments store the two differently.
func idOf(n int) string {
	if n%2 == 0 {
		return fmt.Sprintf("%08x-0000-4000-8000-000000000000", uint32(n)*2654435761)
	}
	return fmt.Sprint(n)
}

func (d dice) several(most int, one func() string) []string {
	values := make([]string, d.IntN(most+1))
	for i := range values {
		values[i] = one()
	}
	return values
}

func (d dice) vector() []float32 {
	return []float32{float32(d.IntN(5) - 2), float32(d.IntN(5) - 2), float32(d.IntN(3)), pick[float32](d, -1, 1)}
}

func (d dice) thread() string   { return pick(d, "a", "a", "b", "c") }
func (d dice) number() string   { return pick(d, "-2", "0", "1.5", "9", "10", "1e2", "many") }
func (d dice) audience() string { return fmt.Sprint("team", d.IntN(12)) }

func (d dice) record() search.Record {
	rec := search.Record{
		ID: d.id(), Text: strings.Join(d.several(7, d.word), " "), Time: d.time(),
		Tags: search.Tags{"thread": {d.thread()}, "audience": d.several(3, d.audience)},
	}
	rec.Tags["author"], rec.Tags["size"] = []string{pick(d, "Anna", "Anna Friday", "ben")}, d.several(2, d.number)
	if d.oneIn(3) {
		rec.Fields = []search.Field{{Name: "title", Text: strings.Join(d.several(3, d.word), " ")}}
	}
	if d.oneIn(8) {
		rec.Tags["thread"] = d.several(2, d.thread)
	}
	if !d.oneIn(4) {
		rec.Vector, rec.Model = d.vector(), pick(d, "", "", "next")
	}
	return rec
}

// churn puts, replaces, deletes and merges.
func (d dice) churn(t *testing.T, ix *index, steps int) {
	for range steps {
		batch := make([]search.Record, 1+d.IntN(pick(d, 3, 20, 120)))
		for i := range batch {
			batch[i] = d.record()
		}
		ix.put(t, batch...)
		ix.delete(d.several(6, d.id)...)
		if d.oneIn(5) {
			ix.merge(t, d.IntN(len(ix.View.parts)))
		}
	}
}

// A rule is a filter and, written apart from it, what it means.
type rule struct {
	filter search.Filter
	admits func(search.Record) bool
}

func (d dice) rule(depth int) rule {
	switch d.IntN(5 + 3*min(depth, 1)) {
	case 0:
		return rule{search.Filter{}, func(search.Record) bool { return true }}
	case 1:
		name, values := "audience", d.several(14, d.audience)
		if d.oneIn(2) {
			name, values = "thread", d.several(3, d.thread)
		}
		return rule{search.Tag(name, values...), func(rec search.Record) bool {
			return slices.ContainsFunc(rec.Tags[name], func(v string) bool { return slices.Contains(values, v) })
		}}
	case 2:
		ids := d.several(2*idSpace, d.id)
		return rule{search.IDs(ids...), func(rec search.Record) bool { return slices.Contains(ids, rec.ID) }}
	case 3:
		if d.oneIn(2) {
			least, most := pick(d, math.Inf(-1), 0, 1.5), pick(d, 9, 10, math.Inf(1))
			numbers := map[string]float64{"-2": -2, "0": 0, "1.5": 1.5, "9": 9, "10": 10, "1e2": 100, "many": math.NaN()}
			return rule{search.Range("size", least, most), func(rec search.Record) bool {
				return slices.ContainsFunc(rec.Tags["size"], func(v string) bool { return least <= numbers[v] && numbers[v] <= most })
			}}
		}
		t := d.time()
		return rule{search.Since(t), func(rec search.Record) bool { return !rec.Time.Before(t) }}
	case 4:
		t := d.time()
		return rule{search.Until(t), func(rec search.Record) bool { return rec.Time.Before(t) }}
	case 5:
		inner := d.rule(depth - 1)
		return rule{search.Not(inner.filter), func(rec search.Record) bool { return !inner.admits(rec) }}
	}
	rules, filters := []rule{}, []search.Filter{}
	for i := range pick(d, 0, 1, 2, 2, 2, 3, 6) {
		rules = append(rules, d.rule(depth-1))
		filters = append(filters, rules[i].filter)
	}
	some := func(rec search.Record, outcome bool) bool {
		return slices.ContainsFunc(rules, func(r rule) bool { return r.admits(rec) == outcome })
	}
	if d.oneIn(2) {
		return rule{search.Or(filters...), func(rec search.Record) bool { return some(rec, true) }}
	}
	return rule{search.And(filters...), func(rec search.Record) bool { return !some(rec, false) }}
}

func (d dice) queryPart() string {
	switch d.IntN(18) {
	case 0:
		return `"` + d.word() + " " + d.word() + `"`
	case 1:
		return "-" + d.word()
	case 2:
		return "or"
	case 3:
		return pick(d, "boo*", "dr*", "err*", "-dri*", "zz*")
	case 4:
		return pick(d, `-"boot error"`, "absent", "?!", `"grub`)
	case 5:
		return pick(d, "*oot", "*riv*", "-*ing", `"booting"`, `"grub dr*"`, "+disk", "anna", "ben")
	case 6:
		return pick(d, "title:boot", `title:"boot error"`, "-title:grub", "thread:a", "-audience:team1", "AND", "NOT")
	case 7:
		return pick(d, "kernal", "eror", "bootign", "("+d.word()+" OR "+d.word()+")")
	}
	return d.word()
}

// query has no filter, Check or cursor.
func (d dice) query() search.Query {
	q := search.Query{
		Text:     strings.Join(d.several(4, d.queryPart), " "),
		AllWords: d.oneIn(6), Literal: d.oneIn(8), NoStatistics: d.oneIn(6),
		Limit: pick(d, 0, 1, 3, 7, 500), Snippet: pick(d, 0, 15), Context: pick(d, 0, 0, 1, 3),
		Pool: pick(d, 0, 5, 30), Typos: d.oneIn(5), AllowTags: []string{"thread", "audience"},
	}
	if d.oneIn(4) {
		q.Vector, q.Model = d.vector(), pick(d, "", "", "next")
		q.Text, q.MinSimilarity, q.VectorWeight = pick(d, "", q.Text), pick(d, 0, 0.31), pick(d, 0, 0.8)
	}
	if d.oneIn(6) {
		q.Rescore = search.Recency(d.time(), 5*time.Hour)
	} else if d.oneIn(4) {
		q.Sort = pick(d, search.Newest, search.Oldest)
	}
	if d.oneIn(4) {
		q.Facets, q.Period = []string{"audience"}, search.Hour
	}
	return q
}

// queryOf is query with the options that only some corpora have.
func (d dice) queryOf(corpus schema.Corpus) search.Query {
	q := d.query()
	q.OnePerThread = corpus.Thread != "" && d.oneIn(5)
	return q
}

// rejected returns some share of the IDs, for a Check to refuse.
func (d dice) rejected() func(id string) bool {
	ids, percent := map[string]bool{}, pick(d, 10, 50, 90)
	for n := range idSpace {
		ids[idOf(n)] = d.IntN(100) < percent
	}
	return func(id string) bool { return ids[id] }
}

// where returns the stored records that pass a test, in order of ID.
func (ix *index) where(passes func(search.Record) bool) (records []search.Record) {
	for _, rec := range ix.stored {
		if passes(rec) {
			records = append(records, rec)
		}
	}
	slices.SortFunc(records, func(a, b search.Record) int { return strings.Compare(a.ID, b.ID) })
	return records
}

func describe(q search.Query) string {
	return fmt.Sprintf("%q all=%t literal=%t nostats=%t vector=%v limit=%d pool=%d rescore=%t context=%d check=%t cap=%d typos=%t sort=%d collapse=%t",
		q.Text, q.AllWords, q.Literal, q.NoStatistics, q.Vector, q.Limit, q.Pool, q.Rescore != nil, q.Context, q.Check != nil, q.MaxCandidates,
		q.Typos, q.Sort, q.OnePerThread)
}
