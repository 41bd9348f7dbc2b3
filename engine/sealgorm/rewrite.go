package sealgorm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine/sealgorm/internal/statement"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/hostrow"
)

// rewritten is a statement as it is sent.
type rewritten struct {
	sql  string
	args []any

	declared bool // it names a table with treated columns
	outputs  []output
	// unasked has the envelope columns that the statement does not name. One that is in the result
	// nonetheless, and is not an output's, came through a subquery's star.
	unasked map[string]*hostrow.Column
	alone   bool // it names only one table
}

// A rewriter turns one statement on plaintext columns into one on envelopes and tokens.
type rewriter struct {
	*call
	*statement.Statement
	rewritten

	tables map[*statement.Source]*hostrow.Table
	params []any // the value of $n is params[n-1]
	edits  []edit
	done   map[int]bool // the tokens of references that have been dealt with
	hidden int          // how many columns have been added to the result
}

// An edit replaces the tokens from first to last by SQL, in which each \x00 is the next of args.
// With last before first, it inserts.
type edit struct {
	first, last int
	sql         string
	args        []any
}

const placeholder = "\x00"

func (c *call) rewrite(sql string, args []any) (*rewritten, error) {
	r := &rewriter{
		call: c, Statement: statement.Parse(sql), rewritten: rewritten{sql: sql, args: args},
		tables: map[*statement.Source]*hostrow.Table{}, params: args, done: map[int]bool{},
	}
	if !r.TouchesRows() {
		return &r.rewritten, nil
	}
	for _, source := range r.Sources {
		t, err := c.table(catalog.Relation{Schema: source.Schema, Name: source.Table})
		if err != nil {
			return nil, err
		}
		if t != nil {
			r.tables[source] = t
		}
	}
	if err := r.checkViews(); err != nil {
		return nil, err
	}
	if len(r.tables) == 0 {
		return &r.rewritten, nil
	}
	r.declared, r.alone = true, len(r.Sources) == 1
	if len(args) > 0 {
		if _, isMode := args[0].(pgx.QueryExecMode); isMode {
			r.params = args[1:]
		}
	}

	if err := r.rewriteOutput(); err != nil {
		return nil, err
	}
	for i := range r.Tokens {
		if ref, ok := r.Resolve(i, r.isTreated); ok && !r.done[i] {
			if err := r.rewriteCondition(ref); err != nil {
				return nil, err
			}
		}
	}
	r.noteUnasked()
	return &r.rewritten, r.apply()
}

func (r *rewriter) isTreated(source *statement.Source, column string) bool {
	t := r.tables[source]
	return t != nil && (t.Treatment(column) != nil || slices.Contains(t.Spec.Drop, column))
}

// column returns what a reference names, if the plugin can do anything with it.
func (r *rewriter) column(ref statement.Reference) (*hostrow.Column, error) {
	t := r.tables[ref.Source]
	column := t.Treatment(ref.Column)
	switch {
	case column == nil:
		return nil, refuse("%s.%s is a copy of content, declared under drop; remove it from the model and the query", t.Name, ref.Column)
	case ref.Indirect:
		return nil, errIndirect(column)
	}
	return column, nil
}

func errIndirect(column *hostrow.Column) error {
	return refuse("%s cannot be read through a subquery or a UNION, where its row is unknown; select the keys there, and the rows by those keys", column)
}

func (r *rewriter) noteUnasked() {
	r.unasked = map[string]*hostrow.Column{}
	for _, t := range r.tables {
		for _, column := range t.Treated {
			if column.Seal != nil {
				r.unasked[column.Seal.Into] = column
			}
		}
	}
	for _, item := range r.Output().Items {
		delete(r.unasked, item.Name)
	}
}

// qualified spells a column of a source.
func qualified(source *statement.Source, column string) string {
	return pg.Quote(source.Alias) + "." + pg.Quote(column)
}

// param returns the value of the parameter at token i.
func (r *rewriter) param(i int) (any, error) {
	n := r.Tokens[i].Number
	if n < 1 || n > len(r.params) {
		return nil, refuse("the statement has no value for $%d; give it one", n)
	}
	return r.params[n-1], nil
}

// apply makes the edits. Parameters are numbered afresh, so one that an edit replaced is not sent.
func (r *rewriter) apply() error {
	if len(r.edits) == 0 {
		return nil
	}
	slices.SortStableFunc(r.edits, func(a, b edit) int { return cmp.Compare(a.first, b.first) })
	var sql strings.Builder
	args, numbers := slices.Clone(r.args[:len(r.args)-len(r.params)]), map[int]string{}
	options := len(args)
	bind := func(value any) string {
		args = append(args, value)
		return "$" + strconv.Itoa(len(args)-options)
	}

	copied, edits := 0, r.edits
	for i := 0; i <= len(r.Tokens); {
		switch {
		case len(edits) > 0 && edits[0].first == i:
			e := edits[0]
			if e.last >= e.first {
				sql.WriteString(r.SQL[copied:r.Tokens[i].Start])
			} else {
				sql.WriteString(r.SQL[copied:r.Tokens[e.last].End])
			}
			for n, part := range strings.Split(e.sql, placeholder) {
				if n > 0 {
					sql.WriteString(bind(e.args[n-1]))
				}
				sql.WriteString(part)
			}
			copied, edits, i = r.Tokens[e.last].End, edits[1:], e.last+1
			continue
		case r.IsKind(i, statement.Param):
			t := r.Tokens[i]
			value, err := r.param(i)
			if err != nil {
				return err
			}
			if numbers[t.Number] == "" {
				numbers[t.Number] = bind(value)
			}
			sql.WriteString(r.SQL[copied:t.Start] + numbers[t.Number])
			copied = t.End
		}
		i++
	}
	r.sql, r.args = sql.String()+r.SQL[copied:], args
	return nil
}
