package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/dustin/go-humanize/english"

	"github.com/sealdex/sealdex/engine"
)

// noteIfAbsent says which of these indexes the store lacks, names those near each, and reports whether
// there were any. An empty part of a name stands for any. It lists every index, so it is for when a
// command has reason to doubt a name.
func (a *app) noteIfAbsent(ctx context.Context, eng *engine.Engine, names ...engine.IndexName) (absent bool) {
	all, err := eng.Indexes(ctx)
	if err != nil { // this is only advice
		return false
	}
	for _, name := range names {
		note := cmp.Or(a.describeUnsearched(name.Corpus, all), describeAbsent(name, all))
		if note == "" {
			continue
		}
		if erased := errIfErased(ctx, eng, name.Namespace); erased != nil {
			note = oneLine(erased.Error())
		}
		a.notef("%s\n", note)
		absent = true
	}
	return absent
}

// errIfErased is for a namespace that has no index, which must not pass for empty if its tenant was erased.
func errIfErased(ctx context.Context, eng *engine.Engine, namespace string) error {
	// No record has an empty ID, so this reads only the tenant's keys.
	if _, err := eng.Index(namespace, "any").Get(ctx, ""); errors.Is(err, engine.ErrErased) {
		return err
	}
	return nil
}

// describeUnsearched is for a corpus that is named after a table which is declared without an index block.
func (a *app) describeUnsearched(corpus string, all []engine.IndexName) string {
	if slices.ContainsFunc(all, func(ix engine.IndexName) bool { return ix.Corpus == corpus }) {
		return ""
	}
	for _, table := range []string{corpus, "public." + corpus} {
		if declared, ok := a.config.Schema.Tables[table]; ok && declared.Index == nil {
			return fmt.Sprintf("The table %q is not searchable; give its declaration an index block, and run `sealdex upgrade`.", table)
		}
	}
	return ""
}

// selection is the part of an index's name that -n and -c give.
func (a *app) selection() (name engine.IndexName) {
	if a.given("namespace") {
		name.Namespace = a.namespace
	}
	if a.given("corpus") {
		name.Corpus = a.corpus
	}
	return name
}

func describeAbsent(name engine.IndexName, all []engine.IndexName) string {
	var namespaces, corpora []string
	for _, ix := range all {
		namespaces = append(namespaces, ix.Namespace)
		if name.Namespace == "" || ix.Namespace == name.Namespace {
			corpora = append(corpora, ix.Corpus)
		}
	}
	switch {
	case len(all) == 0:
		return "The instance holds nothing yet; `sealdex import FILE` adds records."
	case len(corpora) == 0:
		return fmt.Sprintf("The namespace %q holds nothing. %s", name.Namespace, suggest("-n", name.Namespace, namespaces))
	case name.Corpus == "" || slices.Contains(corpora, name.Corpus):
		return ""
	case name.Namespace == "":
		return fmt.Sprintf("The corpus %q holds nothing. %s", name.Corpus, suggest("-c", name.Corpus, corpora))
	}
	return fmt.Sprintf("The corpus %q holds nothing in the namespace %q. %s", name.Corpus, name.Namespace, suggest("-c", name.Corpus, corpora))
}

// suggest offers the names that are a slip away from the one typed, or failing that the nearest.
func suggest(flag, typed string, names []string) string {
	const most = 3
	typed = strings.ToLower(typed)
	distance := map[string]int{}
	for _, name := range names {
		lower := strings.ToLower(name)
		distance[name] = levenshtein.ComputeDistance(typed, lower)
		if len(typed) > 2 && strings.Contains(lower, typed) {
			distance[name] = min(distance[name], 2)
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(distance[a]-distance[b], strings.Compare(a, b)) })
	names = slices.Compact(names)

	slip := max(2, utf8.RuneCountInString(typed)/4)
	var near, nearest []string
	for _, name := range names[:min(most, len(names))] {
		option := flag + " " + strconv.Quote(name)
		nearest = append(nearest, option)
		if distance[name] <= slip {
			near = append(near, option)
		}
	}
	if near != nil {
		return "Did you mean " + english.WordSeries(near, "or") + "?"
	}
	return "Try " + english.WordSeries(nearest, "or") + "; `sealdex status` lists them all."
}
