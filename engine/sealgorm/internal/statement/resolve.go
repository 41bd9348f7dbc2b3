package statement

import "slices"

// A Reference is a column's name, in the tokens from First to Last.
type Reference struct {
	First, Last int
	Column      string
	Source      *Source
	// Indirect says that it reaches the table through a subquery's star.
	Indirect bool
}

// Resolve returns the column that ends at token i, if it is one that a source has. The caller knows
// only some columns of some tables, so a bare name is taken for the innermost query's own.
func (s *Statement) Resolve(i int, has func(source *Source, column string) bool) (Reference, bool) {
	t := s.Tokens[i]
	if !s.IsName(i) || t.table || t.checked || s.Is(i+1, ".", "(") || s.Is(i-1, "as", "::", "no", "for", "system", "collate", "of") {
		return Reference{}, false
	}
	ref := Reference{First: i, Last: i, Column: t.Text}
	for s.Is(ref.First-1, ".") && s.IsName(ref.First-2) {
		ref.First -= 2
	}
	owns := func(source *Source) bool { return has(source, t.Text) }
	for in := t.scope; in != nil; in = in.parent {
		tables := s.candidates(ref, in)
		if at := slices.IndexFunc(tables, owns); at >= 0 {
			ref.Source = tables[at]
			return ref, true
		}
		named := slices.ContainsFunc(tables, func(source *Source) bool { return !slices.Contains(s.ctes, source.Table) })
		if at := slices.IndexFunc(in.derived, owns); at >= 0 && (!named || ref.First == i) {
			ref.Source, ref.Indirect = in.derived[at], true
			return ref, true
		}
		if named {
			break
		}
	}
	return Reference{}, false
}

// candidates returns the sources of one scope that a reference could mean.
func (s *Statement) candidates(ref Reference, in *scope) []*Source {
	var qualifier string
	if ref.First < ref.Last {
		qualifier = s.Tokens[ref.Last-2].Text
	}
	switch {
	case s.Writes(ref) || qualifier == "excluded":
		return in.sources[:min(1, len(in.sources))]
	case qualifier == "":
		return in.sources
	}
	return slices.DeleteFunc(slices.Clone(in.sources), func(source *Source) bool { return source.Alias != qualifier })
}

// Required reports whether every row of a reference's query meets the condition that it begins: that
// is, whether the condition is in the WHERE clause, under nothing but AND.
func (s *Statement) Required(ref Reference) bool {
	at := ref.First
	for in := s.Tokens[at].scope; ; in = in.parent {
		if in.loose || !s.Is(at-1, "where", "and", "(") {
			return false
		}
		if in.verb != "" || in.parent == nil {
			return s.Tokens[at].clause == "where" && slices.Contains(in.sources, ref.Source)
		}
		at = in.opener
	}
}

// Writes reports whether a reference is to a column that an INSERT or an UPDATE fills.
func (s *Statement) Writes(ref Reference) bool {
	t := s.Tokens[ref.Last]
	inserted := t.scope.parent != nil && t.scope.verb == "" && s.Tokens[t.scope.opener].clause == "insert"
	return inserted || t.clause == "set" && s.Is(ref.First-1, "set", ",")
}
