package tracked

import (
	"cmp"
	"slices"
)

// A column is one side of an equality.
type column struct {
	of     *source
	number int64
}

// analysis walks one parsed expression.
type analysis struct {
	view      uint32  // which holds it
	row       *source // the tracked row
	equals    []int64 // the operators named =
	sources   []*source
	functions []int64
	session   bool // it has CURRENT_DATE, CURRENT_USER or the like
}

// walk visits a node. scopes holds the range table of each query around it, the innermost last.
func (a *analysis) walk(n *node, scopes [][]*source) {
	switch n.kind {
	case "QUERY":
		scopes = append(slices.Clip(scopes), a.rangeTable(n, len(scopes) == 0))
		a.link(n.field("jointree"), scopes)
	case "VAR":
		if c := columnOf(n, scopes); c.of != nil {
			c.of.reads = append(c.of.reads, c.number)
		} else if c.number == 0 {
			for _, s := range a.sources { // it may be the whole row of a join
				s.reads = append(s.reads, 0)
			}
		}
	case "SQLVALUEFUNCTION":
		a.session = true
	}
	for _, field := range []string{"funcid", "opfuncid", "aggfnoid", "winfnoid"} {
		if oid := n.number(field); oid != 0 {
			a.functions = append(a.functions, oid)
		}
	}
	for _, item := range n.items {
		a.walk(item, scopes)
	}
}

// rangeTable has nil for each entry that is not a table.
func (a *analysis) rangeTable(query *node, outermost bool) (scope []*source) {
	for _, entry := range query.field("rtable").items {
		var s *source
		switch oid := uint32(entry.number("relid")); {
		case entry.field("rtekind").text != "0" || oid == a.view:
		case outermost:
			s = a.row
		default:
			s = &source{oid: oid}
			a.sources = append(a.sources, s)
		}
		scope = append(scope, s)
	}
	return scope
}

func columnOf(n *node, scopes [][]*source) column {
	for n.kind == "RELABELTYPE" { // as from varchar to text
		n = n.field("arg")
	}
	level, entry := int64(len(scopes))-1-n.number("varlevelsup"), n.number("varno")-1
	if n.kind != "VAR" || level < 0 || entry < 0 || entry >= int64(len(scopes[level])) {
		return column{}
	}
	return column{scopes[level][entry], n.number("varattno")}
}

// link gives each table of a query the first parent that is itself linked to the tracked row.
func (a *analysis) link(from *node, scopes [][]*source) {
	_, equalities := a.joined(from, scopes)
	for progress := true; progress; {
		progress = false
		for _, e := range equalities {
			if s := e[0].of; !s.linked && e[1].of.linked {
				s.linked, s.parent, progress = true, e[1].of, true
			}
		}
	}
	for _, e := range equalities {
		if s := e[0].of; s.parent == e[1].of {
			s.own, s.theirs = append(s.own, e[0].number), append(s.theirs, e[1].number)
		}
	}
}

// joined returns the tables of part of a FROM clause, and each equality that a row of the first
// column's table must meet to have any effect. An outer join keeps one side whatever its condition.
func (a *analysis) joined(from *node, scopes [][]*source) (tables []*source, equalities [][2]column) {
	if from.kind == "RANGETBLREF" {
		return []*source{scopes[len(scopes)-1][from.number("rtindex")-1]}, nil
	}
	const inner, left, right = "0", "1", "3"
	var filtered []*source
	join := cmp.Or(from.field("jointype").text, inner)
	for _, side := range append([]*node{from.fields["larg"], from.fields["rarg"]}, from.field("fromlist").items...) {
		if side == nil {
			continue
		}
		within, found := a.joined(side, scopes)
		tables, equalities = append(tables, within...), append(equalities, found...)
		if join == inner || join == left && side == from.fields["rarg"] || join == right && side == from.fields["larg"] {
			filtered = append(filtered, within...)
		}
	}
	for _, e := range a.conjuncts(from.field("quals"), scopes) {
		if slices.Contains(filtered, e[0].of) {
			equalities = append(equalities, e)
		}
	}
	return tables, equalities
}

// conjuncts returns, both ways round, the equalities of columns that a condition requires.
func (a *analysis) conjuncts(condition *node, scopes [][]*source) (equalities [][2]column) {
	args := condition.field("args").items
	switch {
	case condition.kind == "BOOLEXPR" && condition.field("boolop").text == "and":
		for _, arg := range args {
			equalities = append(equalities, a.conjuncts(arg, scopes)...)
		}
	case condition.kind == "OPEXPR" && len(args) == 2 && slices.Contains(a.equals, condition.number("opno")):
		x, y := columnOf(args[0], scopes), columnOf(args[1], scopes)
		if x.of != nil && y.of != nil && x.number > 0 && y.number > 0 {
			equalities = [][2]column{{x, y}, {y, x}}
		}
	}
	return equalities
}
