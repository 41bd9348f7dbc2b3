package sealgorm

import (
	"slices"
	"strconv"
	"strings"

	"gorm.io/gorm/clause"

	"github.com/sealdex/sealdex/engine/sealgorm/internal/statement"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/hostrow"
)

// sealConflict rewrites ON CONFLICT for envelopes and tokens.
//
// An envelope in EXCLUDED is sealed for the row that was to be inserted, and the update copies it to
// the row that was there. So when the conflict is not on the key, each row first takes the key of the
// one that it will meet. If another writer gets in between, the table's guard refuses the statement.
func (in *insert) sealConflict(conflict clause.OnConflict) (clause.OnConflict, error) {
	target, err := in.conflictTarget(conflict)
	if err != nil {
		return conflict, err
	}
	if slices.ContainsFunc(target, func(name string) bool { return in.t.Treatment(name) != nil }) {
		conflict.OnConstraint, conflict.Columns = "", nil
		for _, name := range target {
			arbiter := clause.Column{Name: name}
			if column := in.t.Treatment(name); column != nil {
				if column.Blind == nil {
					return conflict, refuse("%s is sealed, so no two rows conflict on it; declare it under blind too", column)
				}
				arbiter = clause.Column{Name: column.Blind.Into}
				if column.TakesPlaintext() {
					arbiter = in.parts(column)[0].column
				}
			}
			conflict.Columns = append(conflict.Columns, arbiter)
		}
	}
	if conflict.DoNothing || !slices.ContainsFunc(conflict.DoUpdates, func(a clause.Assignment) bool { return treated(in.t, a.Column) != nil }) {
		return conflict, nil
	}

	onKey := !slices.ContainsFunc(in.t.RecordKey, func(key *catalog.Column) bool { return !slices.Contains(target, key.Name) })
	if !onKey && !in.db.DryRun {
		if err := in.takeExistingKeys(target, conflict.TargetWhere); err != nil {
			return conflict, err
		}
	}
	updates := conflict.DoUpdates
	conflict.DoUpdates = nil
	for _, a := range updates {
		set, err := in.sealUpdate(a)
		if err != nil {
			return conflict, err
		}
		conflict.DoUpdates = append(conflict.DoUpdates, set...)
	}
	return conflict, nil
}

// conflictTarget names the columns on which rows conflict.
func (in *insert) conflictTarget(conflict clause.OnConflict) (names []string, err error) {
	if conflict.OnConstraint == "" {
		for _, column := range conflict.Columns {
			names = append(names, column.Name)
		}
		return names, nil
	}
	for _, index := range in.t.Indexes {
		if index.Name == conflict.OnConstraint || pg.Quote(index.Name) == conflict.OnConstraint {
			return index.KeyColumns, nil
		}
	}
	return nil, refuse("%s has no unique constraint %s, which conversion may have replaced; give OnConflict its Columns instead", in.t.Name, conflict.OnConstraint)
}

// sealUpdate rewrites one assignment of DO UPDATE.
func (in *insert) sealUpdate(a clause.Assignment) (clause.Set, error) {
	column := treated(in.t, a.Column)
	if column == nil {
		return clause.Set{a}, nil
	}
	if from, _ := a.Value.(clause.Column); !strings.EqualFold(from.Table, "excluded") || from.Name != column.Name {
		return in.assign(in.t, column, a.Value, in.ids, in.ids)
	}
	at := in.index(column.Name)
	if column.Seal == nil && at >= 0 && slices.ContainsFunc(in.Values.Values, func(row []any) bool { return isZero(row[at]) }) {
		return nil, refuse("%s is only blind, so it is empty in a row that was read, and this upsert would replace its token; omit it, or set it in every row", column)
	}
	var set clause.Set
	for _, p := range in.parts(column) {
		set = append(set, clause.Assignment{Column: p.column, Value: clause.Column{Table: "excluded", Name: p.column.Name, Raw: p.column.Raw}})
	}
	return set, nil
}

// takeExistingKeys gives each row the key of the row that it conflicts with, if there is one.
func (in *insert) takeExistingKeys(target []string, where clause.Where) error {
	columns, values, err := in.arbiters(target)
	if err != nil {
		return err
	}
	given, err := hostrow.Given(columns, values)
	if err != nil {
		return err
	}
	matches := catalog.Key(columns).Join(" AND ", func(c *catalog.Column) string {
		return in.alias() + "." + statement.Checked + c.SQL("") + " = " + c.SQL("given")
	})
	before, after, _ := strings.Cut(hostrow.GivenSQL(columns), "$1")
	query := sqlOf("SELECT sealdex_n::text, "+keyTexts(in.t, "existing")+" FROM "+before, param{secret{given}}, after,
		", LATERAL (SELECT "+in.t.RecordKey.Join(", ", func(c *catalog.Column) string { return c.SQL(in.alias()) }),
		" FROM ", clause.Table{Name: clause.CurrentTable}, " WHERE "+matches)
	if len(where.Exprs) > 0 {
		query = append(query, " AND (", where, ")")
	}
	rows, err := in.ask(append(query, ") AS existing"))
	if err != nil {
		return err
	}
	existing, err := identities(in.t, rows, 1)
	for i, id := range existing {
		n, _ := strconv.Atoi(*rows[i][0])
		in.ids[n-1].Key, in.drawn = id.Key, true
		for k, key := range in.t.RecordKey {
			in.Values.Values[n-1][in.index(key.Name)] = hostrow.ValueOf(key, id.Key[k])
		}
	}
	return err
}

// arbiters returns the columns that decide a conflict as the table has them, and each row's values.
func (in *insert) arbiters(target []string) ([]*catalog.Column, [][]any, error) {
	var columns []*catalog.Column
	for _, name := range target {
		if in.t.Treatment(name) == nil && !in.t.Has(name) {
			return nil, nil, refuse("an upsert that writes a sealed column of %s must conflict on plain columns; find the row first, and update it", in.t.Name)
		}
		columns = append(columns, &catalog.Column{Name: name})
	}
	values, err := in.valuesOf(columns, "the conflict")
	if err != nil {
		return nil, nil, err
	}
	for n, name := range target {
		column := in.t.Treatment(name)
		if column == nil || column.TakesPlaintext() {
			columns[n] = in.t.Column(name)
			continue
		}
		columns[n] = in.t.Column(column.Blind.Into)
		for i, row := range values {
			encoded, err := in.encode(in.t, column, row[n])
			if err != nil {
				return nil, nil, err
			}
			row[n], err = column.Token(in.ctx, in.by, in.ids[i].Tenant, encoded)
			if err != nil {
				return nil, nil, err
			}
		}
	}
	return columns, values, nil
}
