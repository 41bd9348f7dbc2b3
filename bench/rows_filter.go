package main

import (
	"maps"
	"slices"

	"github.com/sealdex/sealdex/engine/search"
)

func init() { register(20, "filter", "ranking under a tag filter that admits half", filterRows) }

func filterRows(b *bench) error {
	w := b.synthetic()
	in, err := w.sealdex()
	if err != nil {
		return err
	}
	allowed := map[string]bool{}
	var eligible []search.Record
	for _, r := range w.records {
		if name := r.Tags.Get(conversationTag); name[len(name)-1]%2 == 0 {
			allowed[name], eligible = true, append(eligible, r)
		}
	}
	filter := search.Tag(conversationTag, slices.Collect(maps.Keys(allowed))...)
	oracle := newOracle(eligible) // it has never seen the rest
	for _, m := range w.mixes() {
		filtered := in.rankTrial("filtered", m, filter)
		unfiltered, _, err := w.timeRank(m, filtered)
		if err != nil {
			return err
		}
		if err := oracle.check(m, filtered.answers); err != nil {
			return err
		}
		b.add(percentiles("Rank under a filter, "+m.name, "itself, unfiltered", filtered.timings(), unfiltered, within(2), within(2), false)...)
	}
	b.note("The filter names %d conversations, which hold %d messages. The warm-up pass prepares it.", len(allowed), len(eligible))
	return nil
}
