package sealgorm

import (
	"slices"

	"github.com/sealdex/sealdex/engine/sealgorm/internal/statement"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/hostrow"
)

// checkViews refuses a statement that asks a view for a treated column, by its name or by a star. The
// plugin cannot tell a view's rows from its table's, so a read would come back empty, and a write
// would send plaintext.
func (r *rewriter) checkViews() error {
	for _, source := range r.Sources {
		if r.tables[source] != nil {
			continue
		}
		columns, err := r.set.Behind(r.ctx, catalog.Relation{Schema: source.Schema, Name: source.Table})
		if err != nil {
			return err
		}
		for _, column := range columns {
			if r.asksView(source, column) {
				return refuse("%s is a view of %s, which the plugin seals and opens only in its table; use the table, or select the view's other columns by name", source.Table, column)
			}
		}
	}
	return nil
}

func (r *rewriter) asksView(view *statement.Source, column *hostrow.Column) bool {
	has := func(source *statement.Source, name string) bool {
		return source == view && name == column.Name || r.isTreated(source, name)
	}
	for i := range r.Tokens {
		if ref, ok := r.Resolve(i, has); ok && ref.Source == view {
			return true
		}
	}
	return slices.ContainsFunc(r.Output().Items, func(item statement.Item) bool { return slices.Contains(item.Star, view) })
}
