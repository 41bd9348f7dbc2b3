package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

// refuseOneDashFlags refuses an argument such as -sort, which would silently exclude a word and
// search for the flag's value. After "--" everything is the query.
func refuseOneDashFlags(cmd *cobra.Command, words []string) error {
	if end := cmd.ArgsLenAtDash(); end >= 0 {
		words = words[:end]
	}
	for _, word := range words {
		rest, excluded := strings.CutPrefix(word, " -") // as protectQuery left it
		if name, _, _ := strings.Cut(rest, "="); excluded && cmd.Flag(name) != nil {
			return usagef("-%[1]s could be a flag or a word to exclude; write --%[1]s, or NOT %[1]s", name)
		}
	}
	return nil
}

// explainHits tells a query that matches nothing from a search in the wrong place. Among several
// places, hits in one would hide that another is misspelt.
func (job *searchJob) explainHits(ctx context.Context, eng *engine.Engine, found bool) {
	var names []engine.IndexName
	for _, t := range job.targets() {
		names = append(names, engine.IndexName{Namespace: t.Namespace, Corpus: t.Corpus})
	}
	if found && len(names) == 1 {
		return
	}
	switch absent := job.noteIfAbsent(ctx, eng, names...); {
	case absent || found:
	case job.filter.endsBeforeItBegins():
		job.notef("No hits, since --since is not before --until.\n")
	case job.noteUnusedTags(ctx, eng, job.filter.tagNames()):
	case job.vectorPath != "":
		job.notef("No hits. Only embeddings that were imported with the same --model are searched.\n")
	case !job.json && !job.counts():
		job.notef("No hits.\n")
	}
}

// explainCounts tells matches that happen to lack a tag from a tag that is misspelt.
func (job *searchJob) explainCounts(ctx context.Context, eng *engine.Engine, counts search.Counts) {
	if counts.Total > 0 {
		job.noteUnusedTags(ctx, eng, slices.DeleteFunc(slices.Clone(job.query.Facets), func(tag string) bool { return len(counts.Facets[tag]) > 0 }))
	}
}

// noteUnusedTags says which of some tags no record has, and reports whether there were any.
func (job *searchJob) noteUnusedTags(ctx context.Context, eng *engine.Engine, tags []string) (unused bool) {
	for _, tag := range tags {
		all, err := job.reader(eng).CountMatches(ctx, search.Query{Facets: []string{tag}}, job.targets()...)
		if err == nil && len(all.Facets[tag]) == 0 { // this is only advice
			job.notef("No record has the tag %q; `sealdex search --json` shows the tags of the newest.\n", tag)
			unused = true
		}
	}
	return unused
}
