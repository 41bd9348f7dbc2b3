package tracked

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// An index stays right only if every change to what its expressions read is noticed. So the server
// parses each expression, and this file finds in the result the other tables that it reads, and
// whatever could change with no write at all.
//
// Take the namespace
//
//	SELECT p.agent FROM threads t JOIN projects p ON p.id = t.project_id WHERE t.id = messages.thread_id
//
// A row of threads matters only to the messages whose thread_id is its id, and a row of projects
// only to the threads whose project_id is its id. Those equalities are the links by which a change
// to either table finds its messages. They come from the expression, so they hold whether or not a
// foreign key says the same. A table that no equality links to the row is refused.

// A source is one mention of a table in an expression, or the tracked row itself.
type source struct {
	oid   uint32
	table *catalog.Table
	// reads lists the numbers of the columns that are read, and 0 for the whole row.
	reads []int64
	// The columns own equal the columns theirs of parent, which is nil for the tracked row.
	parent      *source
	own, theirs []int64
	linked      bool
	ofNamespace bool
}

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

// findSources fills in the layout's sources, or refuses an expression that could not be followed.
func (l *layout) findSources(ctx context.Context, tx pgx.Tx) error {
	row := &source{table: l.Table, linked: true}
	l.sources, l.placed = []*source{row}, false
	for _, value := range l.values() {
		if value.declared == "" || l.Has(value.declared) {
			continue
		}
		found, err := l.analyse(ctx, tx, row, value.declared)
		if why, ok := errors.AsType[unfollowable](err); ok {
			return base.Errorf(base.ErrInvalid, "table %s, index: %s %s", l.name, value.what, why)
		} else if err != nil {
			return err
		}
		for _, s := range found {
			s.ofNamespace = value.what == "namespace"
			l.sources, l.placed = append(l.sources, s), l.placed || s.ofNamespace
		}
	}
	return nil
}

// unfollowable says why an index could not follow an expression, and what to declare instead.
type unfollowable string

func (u unfollowable) Error() string { return string(u) }

// Postgres reads these as times when it parses a statement, so they leave no trace in the result.
var clockWords = regexp.MustCompile(`(?i)'\s*(now|today|tomorrow|yesterday)\b[^']*'`)

func (l *layout) analyse(ctx context.Context, tx pgx.Tx, row *source, declared string) ([]*source, error) {
	a := analysis{row: row}
	tree, printed, err := l.parse(ctx, tx, declared, &a)
	if err != nil {
		return nil, err
	}
	a.walk(parseNode(tree), nil)
	const instead = ", which can change while no row does; keep the value in a column, or test it in the search's filter"
	if a.session || len(clockWords.FindAllString(declared, -1)) > len(clockWords.FindAllString(printed, -1)) {
		return nil, unfollowable("depends on the time or the session" + instead)
	}
	var function string
	var builtIn bool
	switch err := tx.QueryRow(ctx, changingFunctionSQL, a.functions).Scan(&function, &builtIn); {
	case errors.Is(err, pgx.ErrNoRows):
	case err != nil:
		return nil, err
	case builtIn:
		return nil, unfollowable("calls " + function + instead)
	default:
		return nil, unfollowable("calls " + function + ", which is not IMMUTABLE, so what it reads cannot be followed; write it as a subquery")
	}
	for _, s := range a.sources {
		if err := s.describe(ctx, tx); err != nil {
			return nil, err
		}
	}
	return a.sources, nil
}

// Most of Postgres's own stable functions are so only because they print a value, as concat does.
const changingFunctionSQL = `
	SELECT oid::regproc::text, pronamespace = 'pg_catalog'::regnamespace FROM pg_proc
	WHERE oid::bigint = ANY ($1) AND provolatile <> 'i' AND (provolatile = 'v' OR pronamespace <> 'pg_catalog'::regnamespace
		OR proname IN ('now', 'transaction_timestamp', 'statement_timestamp', 'session_user', 'system_user', 'getpgusername', 'row_security_active', 'age')
		OR proname ~ '^(current_|txid_|inet_client_|inet_server_|has_|pg_(?!typeof|input_))|_to_xml')
	ORDER BY 1 LIMIT 1`

// parse has the server make a view of the expression, and takes it away again. It returns the
// view's tree, and its SQL as the server prints it.
func (l *layout) parse(ctx context.Context, tx pgx.Tx, declared string, a *analysis) (tree, printed string, err error) {
	trial, err := tx.Begin(ctx)
	if err != nil {
		return "", "", err
	}
	defer trial.Rollback(ctx) //nolint:errcheck // the transaction reports a lost connection
	var temporary bool
	if err := trial.QueryRow(ctx, `SELECT has_database_privilege(current_database(), 'TEMP')`).Scan(&temporary); err != nil {
		return "", "", err
	}
	view := l.home.Object("sealdex_expression")
	if temporary {
		view = "pg_temp.sealdex_expression"
	}
	if _, err := trial.Exec(ctx, fmt.Sprintf("CREATE VIEW %s AS SELECT %s IS NULL AS value FROM %s", view, l.Expression(declared), l.SQL())); err != nil {
		return "", "", err
	}
	err = trial.QueryRow(ctx, `
		SELECT ev_class, ev_action::text, pg_get_viewdef(ev_class),
			ARRAY(SELECT oid::bigint FROM pg_operator WHERE oprname = '=' AND oprnamespace = 'pg_catalog'::regnamespace)
		FROM pg_rewrite WHERE ev_class = $1::text::regclass`, view).Scan(&a.view, &tree, &printed, &a.equals)
	return tree, printed, err
}

func (s *source) describe(ctx context.Context, tx pgx.Tx) error {
	var name catalog.Relation
	err := tx.QueryRow(ctx, `SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = $1`, s.oid).Scan(&name.Schema, &name.Name)
	if err != nil {
		return err
	}
	found, err := catalog.Read(ctx, tx, name)
	switch {
	case err != nil:
		return err
	case len(found) == 0 || found[0].Materialised || strings.HasPrefix(name.Schema, "pg_"):
		return unfollowable("reads " + name.String() + ", whose changes no trigger can see; read plain or partitioned tables of yours")
	case !s.linked:
		return unfollowable("reads " + name.String() + ", and a change there could not be traced to the rows that it affects; " +
			"join it to the row by equal columns, as in EXISTS (SELECT FROM public.rooms r WHERE r.id = messages.room_id AND ...)")
	}
	s.table = found[0]
	if slices.ContainsFunc(s.columns(s.reads), func(c *catalog.Column) bool { return c.Virtual }) {
		return unfollowable("reads a virtual column of " + name.String() + ", which a trigger sees as NULL; make it STORED")
	}
	return nil
}

// columns returns the columns with these numbers, and all of them for the number 0.
func (s *source) columns(numbers []int64) (columns catalog.Key) {
	for _, number := range numbers {
		for i, c := range s.table.Columns {
			if number == c.Number || number == 0 {
				columns = append(columns, &s.table.Columns[i])
			}
		}
	}
	return columns
}
