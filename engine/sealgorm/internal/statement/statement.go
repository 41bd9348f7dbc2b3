// Package statement reads just enough of an SQL statement to say which table a column's name belongs
// to, and which columns the statement returns.
//
// GORM passes conditions, joins and orderings through as text, so its own structures cannot tell.
// Postgres's parser could, but it is C, and would be linked into every host.
package statement

import "slices"

// Statement is one statement, in tokens.
type Statement struct {
	SQL    string
	Tokens []Token
	// Sources are the tables that it names, at any depth, in order.
	Sources []*Source

	top  *scope
	ctes []string
}

// Source is one mention of a table.
type Source struct {
	Schema, Table string
	// Alias is what the statement calls it, which may be its own name.
	Alias string
}

// A scope is what lies between a pair of brackets, or the whole statement.
type scope struct {
	parent *scope
	opener int
	clause string

	verb     string // empty unless it is a query or a write
	sources  []*Source
	derived  []*Source // whose columns reach it through the star of a subquery
	star     bool
	combined bool // it has UNION, INTERSECT or EXCEPT
	loose    bool // its WHERE, or its expression, is not only conditions joined by AND
}

// Parse accepts any text.
func Parse(sql string) *Statement {
	s := &Statement{SQL: sql, Tokens: lex(sql), top: &scope{opener: -1}}
	in := s.top
	for i := range s.Tokens {
		t := &s.Tokens[i]
		switch {
		case s.Is(i, ")") && in.parent != nil:
			in = s.leave(in)
		case s.Is(i, ";"):
			in = &scope{opener: i}
		case t.Kind == Word && !t.table && !s.Is(i-1, "."):
			s.keyword(i, in)
		case s.Is(i, ",") && in.clause == "from":
			s.source(i+1, in)
		case s.Is(i, "*") && in.clause == "select" && s.Is(i-1, "select", "distinct", "all", ",", ".", ")"):
			in.star = true
		}
		if in.clause == "with" && s.IsName(i) {
			s.ctes = append(s.ctes, t.Text)
		}
		t.scope, t.clause = in, in.clause
		if s.Is(i, "(") {
			in = &scope{parent: in, opener: i}
			if in.parent.clause == "from" && s.Is(i-1, "from", "join") && !s.Is(i+1, "select", "with", "values") {
				in.clause = "from" // joins in brackets
				s.source(i+1, in)
			}
		}
	}
	return s
}

func (s *Statement) leave(in *scope) *scope {
	if in.star && s.Is(in.opener-1, "from", "join", "lateral", "using", "as", "materialized", ",") {
		in.parent.derived = slices.Concat(in.parent.derived, in.sources, in.derived)
	}
	return in.parent
}

func (s *Statement) keyword(i int, in *scope) {
	switch word := s.Tokens[i].Text; word {
	case "with":
		if i == in.opener+1 {
			in.clause = word
		}
	case "select", "insert", "update", "delete", "merge":
		if s.Is(i-1, "for", "key", "do", "on", "then") {
			return
		}
		in.clause = word
		if in.verb == "" {
			in.verb = word
		}
		if word == "update" {
			s.source(i+1, in)
		}
	case "into":
		s.source(i+1, in)
	case "from", "using", "join":
		// FROM is also in extract(year FROM born) and in IS DISTINCT FROM.
		if word == "join" || in.verb != "" && !s.Is(i-1, "distinct") && in.clause != "order" {
			in.clause = "from"
			s.source(i+1, in)
		}
	case "union", "intersect", "except":
		in.clause, in.combined = word, true
	case "where", "group", "having", "window", "order", "limit", "offset", "fetch", "for", "set", "values", "conflict", "returning":
		in.clause = word
	case "or", "case":
		in.loose = in.loose || in.verb == "" || in.clause == "where"
	}
}

// afterTable are the keywords that may follow a table's name, and so are not its alias.
var afterTable = []string{
	"where", "group", "having", "window", "order", "limit", "offset", "fetch", "for", "set", "values", "default",
	"returning", "select", "on", "using", "join", "inner", "left", "right", "full", "cross", "natural",
	"union", "intersect", "except", "tablesample", "overriding", "with", "from",
}

// source reads [schema.]table [[AS] alias], if that is what begins at i.
func (s *Statement) source(i int, in *scope) {
	writing := s.Is(i-1, "into")
	if s.Is(i, "only", "lateral") {
		i++
	}
	if !s.IsName(i) {
		return
	}
	first, found := i, &Source{Table: s.Tokens[i].Text}
	for ; s.Is(i+1, ".") && s.IsName(i+2); i += 2 {
		found.Schema, found.Table = found.Table, s.Tokens[i+2].Text
	}
	if s.Is(i+1, "(") && !writing {
		return // a function
	}
	if s.Is(i+1, "as") {
		i++
	}
	found.Alias = found.Table
	if s.IsName(i+1) && !s.Is(i+1, afterTable...) {
		i++
		found.Alias = s.Tokens[i].Text
	}
	for ; first <= i; first++ {
		s.Tokens[first].table = true
	}
	for in.verb == "" && in.parent != nil {
		in = in.parent
	}
	in.sources, s.Sources = append(in.sources, found), append(s.Sources, found)
}

// Is reports whether token i is one of the keywords or symbols. There is no token past either end.
func (s *Statement) Is(i int, texts ...string) bool {
	return 0 <= i && i < len(s.Tokens) && s.Tokens[i].Kind <= Word && slices.Contains(texts, s.Tokens[i].Text)
}

// IsKind reports whether there is a token i, and of that kind.
func (s *Statement) IsKind(i int, kind Kind) bool {
	return 0 <= i && i < len(s.Tokens) && s.Tokens[i].Kind == kind
}

// IsName reports whether token i could be a name.
func (s *Statement) IsName(i int) bool { return s.IsKind(i, Word) || s.IsKind(i, Quoted) }

// TouchesRows reports whether the statement, or any in a script, reads or writes rows, as DDL does not.
func (s *Statement) TouchesRows() bool {
	for i := range s.Tokens {
		if (i == 0 || s.Is(i-1, ";")) && s.Is(i, "select", "insert", "update", "delete", "merge", "with", "explain", "(") {
			return true
		}
	}
	return false
}
