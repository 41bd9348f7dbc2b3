package sealgorm

import (
	"context"
	"reflect"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/guard"
	"github.com/sealdex/sealdex/internal/pg/hostrow"
	"github.com/sealdex/sealdex/internal/pg/tracked"
)

// Found is one page of a search. Rows[i] is the row of Hits[i].
type Found[T any] struct {
	Rows []T
	search.Ranking
}

// Search ranks the rows of T's table in one namespace of its index, and returns them best first.
//
// The conditions on db, and a soft delete, narrow the search as a Query.Check does, so a page is full
// whenever there are enough matches. Preload, Select and Joins apply to the rows that are returned.
func Search[T any](db *gorm.DB, namespace string, q search.Query) (Found[T], error) {
	s, err := newSearcher(db, new(T), namespace)
	if err != nil {
		return Found[T]{}, err
	}
	if s.narrowed {
		q.Check = s.check(q.Check)
	}
	ranking, err := s.by.Index(namespace, s.t.Spec.Index.Corpus).Rank(s.ctx, q)
	if err != nil || len(ranking.Hits) == 0 {
		return Found[T]{Ranking: ranking}, err
	}
	ids, byID := make([]string, len(ranking.Hits)), map[string]*T{}
	for i, hit := range ranking.Hits {
		ids[i], byID[hit.ID] = hit.ID, nil
	}
	var rows []T
	if err := s.among(ids).Find(&rows).Error; err != nil {
		return Found[T]{}, err
	}
	for i := range rows {
		id, err := s.idOf(reflect.ValueOf(&rows[i]))
		if err != nil {
			return Found[T]{}, err
		}
		if _, ok := byID[id]; !ok {
			return Found[T]{}, refuse("the rows of a search are known by %q; select that too", s.idNames)
		}
		byID[id] = &rows[i]
	}

	// A row that was deleted after it was ranked is left out.
	found := Found[T]{Ranking: ranking}
	found.Hits = nil
	for _, hit := range ranking.Hits {
		if row := byID[hit.ID]; row != nil {
			found.Rows, found.Hits = append(found.Rows, *row), append(found.Hits, hit)
		}
	}
	return found, nil
}

// A searcher finds a tracked table's rows by their record IDs.
type searcher struct {
	*call
	t         *hostrow.Table
	namespace string
	id        catalog.Key
	idNames   []string
	narrowed  bool // the host's conditions may reject a record
}

func newSearcher(db *gorm.DB, model any, namespace string) (*searcher, error) {
	p, ok := db.Plugins[pluginName].(*Plugin)
	if !ok {
		return nil, refuse("the plugin is not in use; call db.Use(sealgorm.New(eng)) first")
	}
	db = db.Session(&gorm.Session{}).Model(model)
	stmt := db.Statement
	if err := db.AddError(stmt.Parse(model)); err != nil {
		return nil, err
	}
	if _, limited := stmt.Clauses["LIMIT"]; limited {
		return nil, refuse("a search has its own pages; set Query.Limit and Query.After in place of Limit and Offset")
	}
	s := &searcher{namespace: namespace, call: &call{Plugin: p, db: db.Session(&gorm.Session{}), stmt: stmt, ctx: stmt.Context, by: p.access(stmt.Context)}}
	t, err := s.target()
	if err != nil {
		return nil, err
	}
	if t == nil || t.Spec.Index == nil {
		return nil, refuse("table %s is not searchable; give its declaration an index block", stmt.Table)
	}
	s.t, s.idNames = t, t.Spec.Index.ID
	if len(s.idNames) == 0 {
		s.idNames = t.Spec.Key
	}
	// Scopes add their conditions only when a statement is built.
	probe := s.db.Session(&gorm.Session{DryRun: true, Logger: logger.Discard}).Find(model)
	_, conditions := probe.Statement.Clauses["WHERE"]
	s.narrowed = conditions || len(probe.Statement.Joins) > 0
	s.id, err = t.Key(s.idNames)
	return s, err
}

// among narrows the host's query to the live rows of the namespace that have one of the IDs.
func (s *searcher) among(ids []string) *gorm.DB {
	index, alias := s.t.Spec.Index, s.alias()
	before, argument, after := tracked.MatchSQL(s.id, alias, ids)
	condition := sqlOf(before, param{argument}, after)
	condition = append(condition, " AND "+guard.TextSQL(s.t.Table, alias, index.Namespace)+" = ", param{s.namespace})
	if index.Where != "" {
		condition = append(condition, " AND "+s.t.Over(alias, s.t.Expression(index.Where), index.Where))
	}
	// As the last scope, it can put brackets round an OR of the host's.
	return s.db.Scopes(func(db *gorm.DB) *gorm.DB {
		own := db.Statement.Clauses["WHERE"]
		if where, ok := own.Expression.(clause.Where); ok && len(where.Exprs) > 0 {
			own.Expression = clause.Where{Exprs: []clause.Expression{sqlOf("(", where, ")")}}
			db.Statement.Clauses["WHERE"] = own
		}
		return db.Where(condition)
	})
}

type checkFunc = func(ctx context.Context, ids []string) ([]string, error)

// check returns a Query.Check that asks the database, and then the host's own, if it has one.
func (s *searcher) check(own checkFunc) checkFunc {
	return func(ctx context.Context, ids []string) ([]string, error) {
		var allowed []string
		query := s.among(ids).Scopes(func(db *gorm.DB) *gorm.DB {
			db.Statement.Preloads, db.Statement.Selects, db.Statement.Omits = nil, nil, nil
			delete(db.Statement.Clauses, "ORDER BY")
			db.Statement.AddClause(clause.Select{Expression: sqlOf(tracked.IDSQL(s.id, s.alias()))})
			return db
		})
		if err := query.Scan(&allowed).Error; err != nil || own == nil {
			return allowed, err
		}
		return own(ctx, allowed)
	}
}

func (s *searcher) idOf(row reflect.Value) (string, error) {
	parts := make([]string, len(s.id))
	for i, column := range s.id {
		field := s.stmt.Schema.FieldsByDBName[column.Name]
		if field == nil {
			return "", refuse("%s has no field for %q, by which a search knows its rows; add one", s.stmt.Schema.Name, column.Name)
		}
		value, _ := field.ValueOf(s.ctx, row)
		var err error
		parts[i], err = hostrow.Spell(column, value)
		if err != nil {
			return "", err
		}
	}
	return tracked.JoinID(parts), nil
}
