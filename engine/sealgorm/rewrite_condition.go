package sealgorm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/engine/sealgorm/internal/statement"
	"github.com/sealdex/sealdex/internal/pg/hostrow"
)

// A test is a condition that tokens can answer: IS NULL, or equality with any of some parameters.
type test struct {
	null, negated bool
	params        []int // tokens
	last          int
}

// testOf reads the test that a reference begins. It must be a whole condition: in email = $1 || 'x'
// or in lower(email) = $1, the value is not the parameter's.
func (r *rewriter) testOf(ref statement.Reference) (test, bool) {
	var t test
	i := ref.Last + 1
	switch {
	case r.Is(i, "=", "<>", "!=") && r.IsKind(i+1, statement.Param):
		t = test{negated: !r.Is(i, "="), params: []int{i + 1}, last: i + 1}
	case r.Is(i, "is") && r.Is(i+1, "null"):
		t = test{null: true, last: i + 1}
	case r.Is(i, "is") && r.Is(i+1, "not") && r.Is(i+2, "null"):
		t = test{null: true, negated: true, last: i + 2}
	case r.Is(i, "in"), r.Is(i, "not") && r.Is(i+1, "in"):
		t.negated = r.Is(i, "not")
		if t.negated {
			i++
		}
		// GORM writes an empty list as (NULL).
		for i++; r.Is(i, "(", ",") && (r.IsKind(i+1, statement.Param) || r.Is(i+1, "null")); i += 2 {
			t.params = append(t.params, i+1)
		}
		if t.params == nil || !r.Is(i, ")") {
			return t, false
		}
		t.last = i
	default:
		return t, false
	}
	begins := r.Is(ref.First-1, "where", "and", "or", "not", "on", "having", "when", "(")
	ends := t.last+1 == len(r.Tokens) || r.Is(t.last+1, ")", ";") || r.IsKind(t.last+1, statement.Word) && !r.Is(t.last+1, "collate", "like", "ilike", "at")
	return t, begins && ends
}

// rewriteCondition deals with a treated column anywhere but in the list of results.
func (r *rewriter) rewriteCondition(ref statement.Reference) error {
	column, err := r.column(ref)
	if err != nil {
		return err
	}
	t, ok := r.testOf(ref)
	if !ok || !t.null && column.Blind == nil {
		return r.errUnusable(ref, column)
	}
	e := edit{first: ref.First, last: t.last}
	if t.null {
		e.sql = isNullSQL(ref.Source, column)
	} else {
		e.sql, e.args, err = r.lookupSQL(ref.Source, column, t.params)
	}
	if t.negated {
		e.sql = "(NOT " + e.sql + ")"
	}
	r.edits = append(r.edits, e)
	return err
}

func (r *rewriter) errUnusable(ref statement.Reference, column *hostrow.Column) error {
	var other string
	if ref.First == ref.Last && !r.alone {
		other = " (if another table's column is meant, qualify it)"
	}
	switch {
	case r.Writes(ref):
		return refuse("%s is sealed, and SQL of your own cannot write it; use Create, Save or Updates%s", column, other)
	case column.Blind != nil:
		return refuse("%s is blind, so SQL can only test it with = ?, <> ?, IN ? or IS NULL; do the rest in Go, or join on %s%s", column, column.Blind.Into, other)
	}
	return refuse("%s is sealed, so SQL cannot compare, sort, group or compute with it; find rows with sealgorm.Search, or declare it under blind too to look it up by equality%s", column, other)
}

func isNullSQL(source *statement.Source, column *hostrow.Column) string {
	var parts []string
	if column.Seal != nil {
		parts = append(parts, qualified(source, column.Seal.Into))
	} else {
		parts = append(parts, qualified(source, column.Blind.Into))
	}
	if column.HasPlaintext() {
		parts = append(parts, qualified(source, column.Name))
	}
	return "(" + strings.Join(parts, " IS NULL AND ") + " IS NULL)"
}

// lookupSQL tests a blind column against the parameters at some tokens.
func (r *rewriter) lookupSQL(source *statement.Source, column *hostrow.Column, params []int) (string, []any, error) {
	tenant, err := r.tenantFor(source, column)
	if err != nil {
		return "", nil, err
	}
	var tokens, values []any
	for _, i := range params {
		var value any
		if r.IsKind(i, statement.Param) {
			value, err = r.param(i)
			if err != nil {
				return "", nil, err
			}
		}
		encoded, err := r.encode(r.tables[source], column, value)
		if err != nil {
			return "", nil, err
		}
		spellings, err := column.Tokens(r.ctx, r.by, tenant, encoded)
		if err != nil {
			return "", nil, err
		}
		for _, token := range spellings {
			tokens = append(tokens, token)
		}
		values = append(values, secret{value})
	}

	token := qualified(source, column.Blind.Into)
	if !column.TakesPlaintext() {
		return fmt.Sprintf("(%s IN %s)", token, list(tokens)), tokens, nil
	}
	// A row that backfill has yet to reach has no token.
	return fmt.Sprintf("(%[1]s IS NOT NULL AND %[1]s IN %[2]s OR %[1]s IS NULL AND %[3]s IN %[4]s)",
		token, list(tokens), qualified(source, column.Name), list(values)), slices.Concat(tokens, values), nil
}

func list(values []any) string {
	return "(" + strings.Repeat(placeholder+", ", len(values)-1) + placeholder + ")"
}

// tenantFor returns the tenant whose tokens a lookup is among: the one that the statement requires,
// or else the context's.
func (r *rewriter) tenantFor(source *statement.Source, column *hostrow.Column) (string, error) {
	t := r.tables[source]
	if !column.TokensNeedTenant() {
		return "", nil
	}
	isTenant := func(s *statement.Source, name string) bool {
		return s == source && t.Tenant.Column != nil && name == t.Tenant.Column.Name
	}
	for i := range r.Tokens {
		ref, ok := r.Resolve(i, isTenant)
		if !ok || !r.Required(ref) {
			continue
		}
		if pin, ok := r.testOf(ref); ok && !pin.negated && len(pin.params) == 1 && r.IsKind(pin.params[0], statement.Param) {
			value, err := r.param(pin.params[0])
			if err != nil {
				return "", err
			}
			tenants, err := t.Tenant.Of(r.ctx, r.query, [][]any{{value}})
			if err != nil {
				return "", err
			}
			return tenants[0], nil
		}
	}
	if tenant, _ := r.ctx.Value(tenantKey{}).(string); tenant != "" {
		return tenant, nil
	}
	return "", refuse("each tenant has its own tokens of %s; add a condition on the tenant's column, or use sealgorm.WithTenant", column)
}
