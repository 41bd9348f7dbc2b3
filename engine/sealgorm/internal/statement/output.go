package statement

import "strconv"

// Output is the list of what a statement returns.
type Output struct {
	Items    []Item
	Distinct bool
}

// Item is one entry of the list, in the tokens from First to Last.
type Item struct {
	First, Last int
	// Column is the token that names it, when the item is only a column and perhaps an alias.
	// Otherwise it is -1.
	Column int
	// Name is what such a column is called in the result.
	Name string
	// Star lists the tables that the item stands for, when it is * or table.*.
	Star []*Source
}

// Output returns the statement's SELECT or RETURNING list. It is empty for queries that are combined.
func (s *Statement) Output() Output {
	clause, sources := "select", s.top.sources
	if s.top.verb != "select" {
		clause = "returning"
	}
	var out Output
	if s.top.combined || s.Is(0, "explain") {
		return out
	}
	within := func(i int) bool {
		return i < len(s.Tokens) && !s.Is(i, ";") && (s.Tokens[i].scope != s.top || s.Tokens[i].clause == clause)
	}
	i := 0
	for i < len(s.Tokens) && (s.Tokens[i].scope != s.top || !s.Is(i, clause)) {
		i++
	}
	i++
	switch {
	case s.Is(i, "distinct") && s.Is(i+1, "on"):
		for i += 3; within(i) && s.Tokens[i].scope != s.top; {
			i++
		}
		i++
	case s.Is(i, "distinct", "all"):
		out.Distinct = s.Is(i, "distinct")
		i++
	}
	for ; within(i); i++ {
		first := i
		for within(i) && (s.Tokens[i].scope != s.top || !s.Is(i, ",")) {
			i++
		}
		if i > first {
			out.Items = append(out.Items, s.item(first, i-1, sources))
		}
		if !within(i) {
			break
		}
	}
	return out
}

func (s *Statement) item(first, last int, sources []*Source) Item {
	item, i := Item{First: first, Last: last, Column: -1}, first
	for s.IsName(i) && s.Is(i+1, ".") {
		i += 2
	}
	switch {
	case i == last && s.Is(i, "*"):
		for _, source := range sources {
			if i == first || source.Alias == s.Tokens[i-2].Text {
				item.Star = append(item.Star, source)
			}
		}
	case !s.IsName(i) || !s.IsName(last) || s.Is(i, "not") || s.Is(last, "isnull", "notnull"):
	case i == last, i+1 == last, i+2 == last && s.Is(i+1, "as"):
		item.Column, item.Name = i, s.Tokens[last].Text
	}
	return item
}

// SortsBy reports whether the statement orders or groups by the nth item, counted from 1, through its
// number or its name.
func (s *Statement) SortsBy(n int, item Item) bool {
	for i, t := range s.Tokens {
		if t.scope == s.top && (t.clause == "order" || t.clause == "group") && s.Is(i-1, "by", ",") && !s.Is(i+1, ".", "(") &&
			(t.Kind == Literal && t.Text == strconv.Itoa(n) || s.IsName(i) && t.Text == item.Name) {
			return true
		}
	}
	return false
}
