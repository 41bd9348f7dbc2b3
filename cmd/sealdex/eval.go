package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/tool/eval"
)

func init() { register(groupStart, evalCommand) }

type evaluation struct {
	*app
	eval.Options
	postgres              string
	unthreaded, noAuthors bool
}

func evalCommand(a *app) *cobra.Command {
	e := evaluation{app: a}
	cmd := &cobra.Command{
		Use:   "eval DIR",
		Short: "Measure search quality on a labelled set",
		Long: `Measure nDCG@10 and recall on a labelled set, in a temporary instance.

DIR holds corpus.jsonl (_id, title, text), queries.jsonl (_id, text) and qrels.tsv (query ID,
document ID, grade). Documents that have a conversation are ranked as its messages, and a query
that has one is searched only within it. A document's speaker is its author.

With --postgres, the set also goes through Postgres full-text search, and the best of its rankers
is shown. That sends the documents to the server in the clear, to a temporary table.`,
		Example: "  sealdex eval scifact --postgres postgres://localhost/scratch",
		Args:    needs("the folder of one labelled set", 1, 1),
		RunE:    func(cmd *cobra.Command, args []string) error { return e.run(cmd.Context(), args[0]) },
	}
	flags := cmd.Flags()
	flags.IntVarP(&e.K, "k", "k", 200, "measure recall in the best `N`")
	flags.StringVar(&e.postgres, "postgres", "", "compare with full-text search in the database at `URL`")
	flags.StringVar(&e.Language, "language", "english", "the documents' language, by its Snowball `NAME`, or none")
	flags.BoolVar(&e.unthreaded, "unthreaded", false, "rank each message without its neighbours")
	flags.BoolVar(&e.noAuthors, "no-authors", false, "tell neither engine who wrote each document")
	flags.BoolVar(&e.Check, "check", false, "rank as under a host's Check, with one that allows everything")
	flags.BoolVar(&e.Operators, "operators", false, "read the operators in queries, as search does")
	a.jsonFlag(cmd)
	return cmd
}

func (e *evaluation) run(ctx context.Context, dir string) error {
	if e.K < 1 || e.K > limit.Hits {
		return usagef("give --k a number from 1 to %d", limit.Hits)
	}
	if e.given("postgres") && e.postgres == "" {
		return usagef("give --postgres a URL")
	}
	set, err := eval.Load(dir)
	if err != nil {
		return err
	}
	results, err := e.measure(ctx, set)
	if err != nil {
		return err
	}
	if e.json {
		for _, result := range results {
			if err := e.printJSON(result); err != nil {
				return err
			}
		}
		return nil
	}
	e.printf("%s, %s\n\n", plural(len(set.Documents), "document"), plural(len(set.Queries), "judged query"))
	rows := [][]string{{"ENGINE", "RANKER", "nDCG@10", fmt.Sprintf("RECALL@%d", e.K)}}
	for _, r := range results {
		rows = append(rows, []string{r.Engine, r.Ranker, fmt.Sprintf("%.3f", r.NDCG), fmt.Sprintf("%.3f", r.Recall)})
	}
	e.printTable(rows)
	return nil
}

func (e *evaluation) measure(ctx context.Context, set *eval.Set) ([]eval.Result, error) {
	searches := len(set.Queries)
	if e.postgres != "" {
		searches *= 2
	}
	bar := e.progress("searching", int64(searches))
	defer func() { _ = bar.Finish() }() // a bar that cannot draw is no failure
	e.Searched = func() { _ = bar.Add(1) }
	e.Threaded = set.HasConversations() && !e.unthreaded
	e.Authors = set.HasSpeakers() && !e.noAuthors

	ours, err := eval.Sealdex(ctx, set, e.Options)
	if err != nil || e.postgres == "" {
		return []eval.Result{ours}, err
	}
	theirs, err := eval.Postgres(ctx, e.postgres, set, e.Options)
	if err != nil {
		return nil, err
	}
	return []eval.Result{ours, theirs[0]}, nil
}
