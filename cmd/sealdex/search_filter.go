package main

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine/search"
)

// searchFilter is the flags that say which records a search may consider.
type searchFilter struct {
	tags, ranges []string
	since, until timeFlag
}

func (f *searchFilter) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.tags, "tag", nil, "only records with this tag, as `NAME=VALUE`; values of one name are alternatives")
	flags.StringArrayVar(&f.ranges, "range", nil, "only records whose tag is a number in this range, as `NAME=LEAST..MOST`; either end may be left out")
	flags.Var(&f.since, "since", "only records of this `TIME` or later: a date, a time, or days ago such as 30d")
	flags.Var(&f.until, "until", "only records from before this `TIME`")
}

func (f *searchFilter) build() (search.Filter, error) {
	tags := search.Tags{}
	for _, tag := range f.tags {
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
	for _, text := range f.ranges {
		inRange, err := parseRange(text)
		if err != nil {
			return search.Filter{}, err
		}
		filters = append(filters, inRange)
	}
	if !f.since.IsZero() {
		filters = append(filters, search.Since(f.since.Time))
	}
	if !f.until.IsZero() {
		filters = append(filters, search.Until(f.until.Time))
	}
	if len(filters) == 0 {
		return search.Filter{}, nil
	}
	return search.And(filters...), nil
}

func (f *searchFilter) endsBeforeItBegins() bool {
	return !f.until.IsZero() && !f.since.Before(f.until.Time)
}

// tagNames returns the names of the tags that the filter tests, once each.
func (f *searchFilter) tagNames() (names []string) {
	for _, test := range slices.Concat(f.tags, f.ranges) {
		if name, _, _ := strings.Cut(test, "="); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func parseRange(text string) (search.Filter, error) {
	name, bounds, _ := strings.Cut(text, "=")
	from, to, ok := strings.Cut(bounds, "..")
	least, badLeast := strconv.ParseFloat(cmp.Or(from, "-inf"), 64)
	most, badMost := strconv.ParseFloat(cmp.Or(to, "inf"), 64)
	if !ok || name == "" || badLeast != nil || badMost != nil || strings.Contains(bounds, "...") || math.IsNaN(least) || math.IsNaN(most) {
		return search.Filter{}, usagef("write --range NAME=LEAST..MOST, such as amount=10..99.5 or amount=10..")
	}
	if least > most {
		return search.Filter{}, usagef("--range admits nothing; put the smaller number first")
	}
	return search.Range(name, least, most), nil
}
