package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/tool/importer"
)

func init() { register(groupRecords, searchCommand) }

const snippetLength = 200

type searchJob struct {
	*app
	query                   search.Query
	tags                    []string
	since, until            timeFlag
	vectorPath, vectorsFrom string
}

func searchCommand(a *app) *cobra.Command {
	job := &searchJob{app: a}
	cmd := &cobra.Command{
		Use:   "search [QUERY]",
		Short: "Find records by their words, tags, time or embedding",
		Long: `Find the records that match a query, best first. With no query, list the newest.

A query is words, of which any may match, with "a phrase", or, -word and prefix*. Quote it
from the shell if it holds a phrase or a star. Finding nothing is not a failure.`,
		Example: `  sealdex search grub boot error
  sealdex search 'invoice "next friday" -draft' --tag channel=billing --since 2024-03-01
  sealdex search refund --context 2
  sealdex search refund --vector embedding.json --json`,
		RunE: job.run,
	}
	flags, q := cmd.Flags(), &job.query
	flags.IntVar(&q.Limit, "limit", 10, "show at most `N` hits")
	flags.StringVar(&q.After, "after", "", "continue from the `CURSOR` that the page before gave")
	flags.StringArrayVar(&job.tags, "tag", nil, "only records with this tag, as `NAME=VALUE`; values of one name are alternatives")
	flags.Var(&job.since, "since", "only records of this `TIME` or later: a date, a time, or days ago such as 30d")
	flags.Var(&job.until, "until", "only records from before this `TIME`")
	flags.BoolVar(&q.AllWords, "all-words", false, "require every word")
	flags.BoolVar(&q.Literal, "literal", false, "read the query as plain words, with no operators")
	flags.IntVar(&q.Context, "context", 0, "show the `N` records before and after each hit in its thread")
	flags.StringVar(&job.vectorPath, "vector", "", "rank by likeness to the JSON array in this `FILE`, or - for standard input")
	flags.StringVar(&q.Model, "model", "", "the `NAME` that the embeddings were labelled with")
	flags.StringVar(&job.vectorsFrom, "vectors-from", "", "the `CORPUS` that holds the embeddings, if it is another")
	a.jsonFlag(cmd)
	return cmd
}

func (job *searchJob) run(cmd *cobra.Command, words []string) (err error) {
	q := job.query
	if q.Limit < 1 {
		return usagef("--limit must be at least 1")
	}
	q.Text = strings.TrimSpace(strings.Join(words, " "))
	if !job.json {
		q.Snippet = snippetLength
	}
	if q.Filter, err = job.filter(); err != nil {
		return err
	}
	if q.Vector, err = job.vector(); err != nil {
		return err
	}
	return job.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
		ix := job.reader(eng).Index(job.namespace, job.corpus)
		if job.vectorsFrom != "" {
			ix = ix.WithVectors(job.vectorsFrom)
		}
		res, err := ix.Search(ctx, q)
		if err != nil {
			return err
		}
		if err := job.printHits(res); err != nil {
			return err
		}
		if res.Capped {
			job.notef("The search stopped at its cap on candidates, so there may be more hits; narrow the query or the filter.\n")
		}
		if len(res.Hits) == 0 {
			job.explainNoHits(ctx, ix)
		} else if res.Next != "" && !job.json {
			job.notef("\nFor more, add --after %s\n", res.Next)
		}
		return corruptRecords(job.index(), res.Corrupt)
	})(cmd, words)
}

func (job *searchJob) filter() (search.Filter, error) {
	tags := search.Tags{}
	for _, tag := range job.tags {
		name, value, ok := strings.Cut(tag, "=")
		if !ok || name == "" {
			return search.Filter{}, usagef("write --tag NAME=VALUE")
		}
		tags[name] = append(tags[name], value)
	}
	var filters []search.Filter
	for name, values := range tags {
		filters = append(filters, search.Tag(name, values...))
	}
	if !job.since.IsZero() {
		filters = append(filters, search.Since(job.since.Time))
	}
	if !job.until.IsZero() {
		filters = append(filters, search.Until(job.until.Time))
	}
	return search.And(filters...), nil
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

// explainNoHits tells a query that matches nothing from a search in the wrong place.
func (job *searchJob) explainNoHits(ctx context.Context, ix *engine.Index) {
	if n, err := ix.Count(ctx, search.Filter{}); err == nil && n == 0 {
		job.notef("No hits: %s holds no records. `sealdex status` lists those that do; choose one with -n and -c.\n", describe(job.index()))
	} else if job.vectorPath != "" {
		job.notef("No hits. Only embeddings that were imported with the same --model are searched.\n")
	} else if !job.json {
		job.notef("No hits.\n")
	}
}
