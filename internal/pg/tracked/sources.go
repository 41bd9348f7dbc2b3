package tracked

import (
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
// parses each expression, and links.go finds in the result the other tables that it reads, and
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
