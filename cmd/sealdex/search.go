package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/tool/importer"
)

func init() { register(groupRecords, searchCommand) }

const snippetLength = 200

type searchJob struct {
	*app
	query                   search.Query
	filter                  searchFilter
	vectorPath, vectorsFrom string
	namespaces, corpora     []string
	sort, period            string
	count, complete         bool
}

var (
	sortOrders = map[string]search.Order{"best": search.Best, "newest": search.Newest, "oldest": search.Oldest}
	periods    = map[string]search.Period{"hour": search.Hour, "day": search.Day, "week": search.Week, "month": search.Month, "year": search.Year}
)

func searchCommand(a *app) *cobra.Command {
	job := &searchJob{app: a, sort: "best"}
	cmd := &cobra.Command{
		Use:   "search [QUERY]",
		Short: "Find records by their words, tags, time or embedding",
		Long: `Find the records that match a query, best first. With no query, list the newest.

A query is words, of which any may match, with "a phrase", AND, OR, NOT, brackets, +word, -word,
prefix*, *suffix, *substring*, @mention, #tag and field:word. Quote it from the shell if it holds
more than words. Finding nothing is not a failure.`,
		Example: `  sealdex search grub boot error
  sealdex search 'invoice "next friday" -draft' --tag channel=billing --since 2024-03-01
  sealdex search refund --sort newest --context 2
  sealdex search refund --count-by channel --range amount=100..
  sealdex search restaraunt --typos --in team-a --in team-b
  sealdex search refund --vector embedding.json --json`,
		RunE: job.run,
	}
	flags, q := cmd.Flags(), &job.query
	flags.IntVar(&q.Limit, "limit", 10, "show at most `N` hits; if it is given, as many values of --count-by")
	flags.StringVar(&q.After, "after", "", "continue from the `CURSOR` that the page before gave")
	flags.Var(choice(&job.sort, "best", "newest", "oldest"), "sort", "the `ORDER` of the hits: best, newest or oldest")
	flags.BoolVar(&q.OnePerThread, "one-per-thread", false, "show only the first hit of each thread")
	flags.IntVar(&q.Context, "context", 0, "show the `N` records before and after each hit in its thread")
	job.filter.addFlags(cmd)
	flags.StringArrayVar(&job.namespaces, "in", nil, "search this `NAMESPACE` in place of -n; repeat it for several")
	flags.StringArrayVar(&job.corpora, "in-corpus", nil, "search this `CORPUS` in place of -c; repeat it for several")
	flags.BoolVar(&q.AllWords, "all-words", false, "require every word")
	flags.BoolVar(&q.Literal, "literal", false, "read the query as plain words, with no operators")
	flags.BoolVar(&q.Typos, "typos", false, "also find words that are a letter or two from those of the query")
	flags.StringArrayVar(&q.AllowTags, "allow-tag", nil, "read `NAME`:value in the query as a test of that tag")
	flags.BoolVar(&job.count, "count", false, "print only the number of matches")
	flags.StringArrayVar(&q.Facets, "count-by", nil, "print only the number of matches for each value of this `TAG`")
	flags.Var(choice(&job.period, "hour", "day", "week", "month", "year"), "count-per",
		"print only the number of matches in each `PERIOD` of UTC: hour, day, week, month or year")
	flags.BoolVar(&job.complete, "complete", false, "print only the ways to finish the query's last word")
	flags.StringVar(&job.vectorPath, "vector", "", "rank by likeness to the JSON array in this `FILE`, or - for standard input")
	flags.StringVar(&q.Model, "model", "", "the `NAME` that the embeddings were labelled with")
	flags.StringVar(&job.vectorsFrom, "vectors-from", "", "the `CORPUS` that holds the embeddings, if it is another")
	flags.Float64Var(&q.MinSimilarity, "min-similarity", 0, "find nothing by its vector below this `COSINE`")
	flags.Float64Var(&q.VectorWeight, "vector-weight", 0.5, "the vector's `SHARE` of a score, when there are words too")
	a.jsonFlag(cmd)
	return cmd
}

func (job *searchJob) run(cmd *cobra.Command, words []string) error {
	if err := refuseOneDashFlags(cmd, words); err != nil {
		return err
	}
	q, err := job.buildQuery(words)
	if err != nil {
		return err
	}
	return job.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
		switch view := job.reader(eng); {
		case job.complete:
			return job.printCompletions(ctx, view.Index(job.namespace, job.corpus), q)
		case job.counts():
			counts, err := view.CountMatches(ctx, q, job.targets()...)
			if err != nil {
				return err
			}
			job.explainHits(ctx, eng, counts.Total > 0)
			job.explainCounts(ctx, eng, counts)
			return job.printCounts(counts)
		default:
			return job.search(ctx, eng, q)
		}
	})(cmd, words)
}

func (job *searchJob) counts() bool {
	return job.count || len(job.query.Facets) > 0 || job.period != ""
}

func (job *searchJob) elsewhere() bool { return len(job.namespaces)+len(job.corpora) > 0 }

func (job *searchJob) buildQuery(words []string) (q search.Query, err error) {
	q = job.query
	switch {
	case q.Limit < 1 || q.Limit > limit.Hits:
		return q, usagef("--limit must be from 1 to %d; read more hits with --after", limit.Hits)
	case q.After != "" && new(timeFlag).Set(q.After) == nil:
		return q, usagef("--after takes the cursor that a page ends with; for a time, use --since")
	case q.VectorWeight == 0:
		return q, usagef("--vector-weight must be above 0; to search by words alone, leave out --vector")
	case job.complete && (job.counts() || job.elsewhere()):
		return q, usagef("--complete works by itself, in one index; leave out --count and --in")
	case job.namespaces != nil && job.given("namespace") || job.corpora != nil && job.given("corpus"):
		return q, usagef("--in takes the place of -n, and --in-corpus of -c; repeat it for each")
	}
	q.Text, q.Sort, q.Period = strings.Join(words, " "), sortOrders[job.sort], periods[job.period]
	if !job.complete { // there a space says that the last word is finished
		q.Text = strings.TrimSpace(q.Text)
	}
	if !job.json {
		q.Snippet = snippetLength
	}
	q.Filter, err = job.filter.build()
	if err != nil {
		return q, err
	}
	q.Vector, err = job.vector()
	return q, err
}

// targets returns each of the corpora in each of the namespaces.
func (job *searchJob) targets() (targets []search.Target) {
	orElse := func(names []string, name string) []string {
		if names == nil {
			return []string{name}
		}
		return names
	}
	for _, namespace := range orElse(job.namespaces, job.namespace) {
		for _, corpus := range orElse(job.corpora, job.corpus) {
			targets = append(targets, search.Target{Namespace: namespace, Corpus: corpus, Vectors: job.vectorsFrom})
		}
	}
	return targets
}

func (job *searchJob) search(ctx context.Context, eng *engine.Engine, q search.Query) error {
	res, err := job.reader(eng).Search(ctx, q, job.targets()...)
	if err != nil {
		return err
	}
	if !job.elsewhere() {
		for i := range res.Hits {
			res.Hits[i].Namespace, res.Hits[i].Corpus = "", ""
		}
	}
	if err := job.printHits(res); err != nil {
		return err
	}
	for _, c := range res.Corrections {
		job.notef("Also found %q for %q.\n", c.Found, c.Typed)
	}
	job.explainHits(ctx, eng, len(res.Hits) > 0)
	if len(res.Hits) > 0 && res.Next != "" && !job.json {
		job.notef("\nFor more, add --after %s\n", res.Next)
	}
	if len(res.Corrupt) > 0 && job.elsewhere() {
		return fmt.Errorf("%w: %s could not be opened (%s); run `sealdex verify`", engine.ErrCorrupt, plural(len(res.Corrupt), "record"), listIDs(res.Corrupt))
	}
	return corruptRecords(job.index(), res.Corrupt)
}

func (job *searchJob) vector() ([]float32, error) {
	if job.vectorPath == "" {
		return nil, nil
	}
	f, err := job.input(job.vectorPath)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	const most = 1 << 20 // several times the longest vector
	text, err := io.ReadAll(io.LimitReader(f, most))
	if err != nil {
		return nil, err
	}
	vector, err := importer.ParseVector(strings.TrimPrefix(string(text), "\uFEFF"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", job.vectorPath, err)
	}
	return vector, nil
}
