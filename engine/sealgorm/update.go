package sealgorm

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/callbacks"
	"gorm.io/gorm/clause"

	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/hostrow"
)

// buildUpdate does what GORM's own callback does before it runs an UPDATE, and seals the values.
func (c *call) buildUpdate(t *hostrow.Table) (bool, error) {
	stmt := c.stmt
	if stmt.Schema != nil {
		for _, own := range stmt.Schema.UpdateClauses {
			stmt.AddClause(own)
		}
	}
	stmt.AddClauseIfNotExists(clause.Update{})
	set, given := stmt.Clauses["SET"].Expression.(clause.Set)
	if !given {
		set = callbacks.ConvertToAssignments(stmt)
	}
	if reflect.Indirect(reflect.ValueOf(stmt.Dest)).Kind() != reflect.Map && !given {
		// Save writes every field, and one that is only blind was empty when it was read.
		set = slices.DeleteFunc(set, func(a clause.Assignment) bool {
			column := treated(t, a.Column)
			return column != nil && column.Seal == nil && isZero(a.Value)
		})
	}
	if len(set) == 0 || c.db.Error != nil {
		return false, nil //nolint:nilerr // GORM has any error already
	}
	if !slices.ContainsFunc(set, func(a clause.Assignment) bool { return treated(t, a.Column) != nil }) {
		c.build(set)
		return true, nil
	}

	where, _ := stmt.Clauses["WHERE"].Expression.(clause.Where)
	at, ids, sure := c.modelRow(t, set, where)
	var err error
	if !sure {
		at, ids, err = c.matchingRows(t, set, where)
		if err != nil {
			return false, err
		}
	}
	var sealed clause.Set
	for _, a := range set {
		parts := clause.Set{a}
		if column := treated(t, a.Column); column != nil {
			parts, err = c.assign(t, column, a.Value, at, ids)
			if err != nil {
				return false, err
			}
		}
		sealed = append(sealed, parts...)
	}
	if sure {
		c.build(sealed)
		return true, nil
	}

	// A row that has come to match since the query has no envelope here, and is left as it is.
	among := sqlOf("pg_catalog.jsonb_exists(", byKey(at, func(int) []byte { return nil }), "::text::jsonb, "+c.keySQL(t)+")")
	if len(where.Exprs) > 0 {
		among = sqlOf("(", where, ") AND ", among)
	}
	c.build(sealed, clause.Where{Exprs: []clause.Expression{among}})
	return true, nil
}

// modelRow returns the one row that an update is for, if its conditions say so without a query. They
// do for Save, and for Updates on a model that has its key.
func (c *call) modelRow(t *hostrow.Table, set clause.Set, where clause.Where) (at, ids []hostrow.Identity, sure bool) {
	if t.Tenant != nil || slices.ContainsFunc(where.Exprs, mayWiden) {
		return nil, nil, false
	}
	var id hostrow.Identity
	for _, key := range t.RecordKey {
		i := slices.IndexFunc(where.Exprs, func(e clause.Expression) bool {
			eq, ok := e.(clause.Eq)
			return ok && eq.Column == key.Name && !isSQL(eq.Value)
		})
		// Under citext, or such a collation, the row's key may be spelt otherwise.
		if i < 0 || key.Loose || key.Is("citext") || assigned(set, key) >= 0 {
			return nil, nil, false
		}
		text, err := hostrow.Spell(key, where.Exprs[i].(clause.Eq).Value)
		if err != nil {
			return nil, nil, false
		}
		id.Key = append(id.Key, text)
	}
	return []hostrow.Identity{id}, []hostrow.Identity{id}, true
}

// mayWiden reports whether a condition could hold an OR that lets other rows past its neighbours.
func mayWiden(e clause.Expression) bool {
	_, narrows := e.(clause.Eq)
	return !narrows
}

func assigned(set clause.Set, column *catalog.Column) int {
	return slices.IndexFunc(set, func(a clause.Assignment) bool { return a.Column.Name == column.Name })
}

// matchingRows asks which rows an update will change: their keys now, and their keys and tenants
// afterwards.
func (c *call) matchingRows(t *hostrow.Table, set clause.Set, where clause.Where) (at, ids []hostrow.Identity, err error) {
	conditions := len(where.Exprs)
	if _, softDelete := c.stmt.Clauses["soft_delete_enabled"]; softDelete {
		conditions--
	}
	if conditions <= 0 && !c.db.AllowGlobalUpdate {
		return nil, nil, gorm.ErrMissingWhereClause
	}
	if c.db.DryRun {
		return nil, nil, nil
	}

	before := func(key *catalog.Column) string { return "sealdex_" + strconv.Itoa(slices.Index(t.RecordKey, key)) }
	// The subquery called after has each row's columns as the update will leave them.
	needed, tenant := slices.Clone(t.RecordKey), ""
	if t.Tenant != nil {
		needed, tenant = append(needed, t.Tenant.Inputs...), ", "+t.Tenant.In("after")
	}
	slices.SortFunc(needed, func(a, b *catalog.Column) int { return strings.Compare(a.Name, b.Name) })
	after := sqlOf(t.RecordKey.Join(", ", func(key *catalog.Column) string { return key.TextSQL(c.alias()) + " AS " + before(key) }))
	for _, column := range slices.Compact(needed) {
		if i := assigned(set, column); i >= 0 {
			after = append(after, ", CAST(", param{set[i].Value}, " AS "+column.Type+") AS "+column.SQL(""))
		} else {
			after = append(after, ", "+column.SQL(c.alias()))
		}
	}
	query := sqlOf("SELECT "+t.RecordKey.Join(", ", before)+", "+keyTexts(t, "after")+tenant,
		" FROM (SELECT ", after, " FROM ", clause.Table{Name: clause.CurrentTable})
	if from, ok := c.stmt.Clauses["FROM"].Expression.(clause.From); ok {
		query = append(query, ", ", from)
	}
	if len(where.Exprs) > 0 {
		query = append(query, " WHERE ", where)
	}
	rows, err := c.ask(append(query, ") AS after"))
	if err != nil {
		return nil, nil, err
	}

	at, err = identities(t, rows, 0)
	if err != nil {
		return nil, nil, err
	}
	ids, err = identities(t, rows, len(t.RecordKey))
	for i := 0; i < len(ids) && t.Tenant != nil; i++ {
		ids[i].Tenant = *rows[i][2*len(t.RecordKey)]
	}
	return at, ids, err
}
