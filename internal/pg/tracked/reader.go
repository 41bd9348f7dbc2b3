package tracked

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/guard"
	"github.com/sealdex/sealdex/internal/store"
)

// Reader reads the live rows of a tracked table.
type Reader struct {
	*layout
	marker     []byte // while it is set, plaintext stands in for a missing envelope
	neighbours string // the condition that a row is another instance's

	// The statements' first parameter is the namespace, and a page's second is its limit.
	get, boundedGet, firstPage, nextPage pg.Select
}

func newReader(ctx context.Context, q pg.Querier, l *layout, marker []byte) (r *Reader, err error) {
	r = &Reader{layout: l, marker: marker}
	r.neighbours, err = guard.NeighboursSQL(ctx, q, l.home, l.Table, "coalesce("+pg.Each(l.envelopes(), "%", ", ")+")")
	_, cells := r.selectList()
	r.get = pg.Select{SQL: r.getSQL(r.isRecord())}.OnPrimary(l.home)
	r.boundedGet = pg.Select{SQL: r.getSQL(r.isIndexed())}.Bounded(cells...)
	r.firstPage = pg.Select{SQL: r.pageSQL(false)}.OnPrimary(l.home).Bounded(cells...)
	r.nextPage = pg.Select{SQL: r.pageSQL(true)}.OnPrimary(l.home).Bounded(cells...)
	return r, err
}

// Placed reports whether a page leaves out the rows whose changes have not been settled.
func (r *Reader) Placed() bool { return r.placed }

// Get returns the live rows among ids. If bounded, it may stop short at a page's bytes, and says so.
func (r *Reader) Get(ctx context.Context, q pg.Querier, ix store.Index, ids []string, bounded bool) (rows []store.Row, cut bool, err error) {
	query := r.get
	if bounded {
		query = r.boundedGet
	}
	columns, row := r.scanner()
	return query.Read(ctx, q, r.getArgs(ix, ids), columns, row)
}

// Page returns the live rows that follow an ID, or the first when that is "".
func (r *Reader) Page(ctx context.Context, q pg.Querier, ix store.Index, after string, limit int) ([]store.Row, error) {
	query := r.nextPage
	if after == "" {
		query = r.firstPage
	}
	columns, row := r.scanner()
	rows, _, err := query.Read(ctx, q, r.scanArgs(ix, after, limit), columns, row)
	return rows, err
}

// versioned reports whether the ID is other than the record key. Should two live rows then share
// an ID, the one with the greater key is the record.
func (r *Reader) versioned() bool { return !slices.Equal(r.index.ID, r.table.Key) }

// keyIsID reports whether the record key need not be read, since it is the same text as the ID.
func (r *Reader) keyIsID() bool { return len(r.id) == 1 && !r.versioned() }

func (r *Reader) readsPlain(column string) bool { return r.marker != nil && r.Has(column) }

// namespaceKey returns the namespace's column, if it is one that can be compared in its own type.
func (r *Reader) namespaceKey() (*catalog.Column, keyType, bool) {
	if c := r.Column(r.index.Namespace); c != nil && c.HasText() {
		return c, keyTypeOf(c), true
	}
	return nil, textKey, false
}

func (r *Reader) inNamespace() string {
	if c, t, ok := r.namespaceKey(); ok {
		return operand(c) + " = $1::text::" + t.cast
	}
	return r.namespace + " = $1::text"
}

// isRecord is the condition that a row is live, has an ID, and is not another instance's.
func (r *Reader) isRecord() string {
	condition := r.live
	if r.neighbours != "false" {
		condition += " AND NOT " + r.neighbours
	}
	switch c := r.id[0]; {
	case len(r.id) > 1:
		return condition + " AND " + r.id.Join(" AND ", func(c *catalog.Column) string { return c.SQL("") + " IS NOT NULL" })
	case c.NotNull && c.Is("uuid", "int2", "int4", "int8"):
		return condition
	default:
		return condition + " AND " + c.TextSQL("") + " <> ''"
	}
}

// isIndexed is isRecord for the statements that fill an index. That may hold a row only under its
// placement, since its removal will be logged nowhere else.
func (r *Reader) isIndexed() string {
	if !r.placed {
		return r.isRecord()
	}
	return fmt.Sprintf("%s AND $1::text = (SELECT sealdex_placed.namespace FROM %s sealdex_placed WHERE sealdex_placed.corpus = %s AND sealdex_placed.record_key = %s)",
		r.isRecord(), r.home.Object("placements"), pg.Literal(r.index.Corpus), r.recordKey.SQL(pg.Quote(r.Name)))
}

func (r *Reader) newestFirst() string {
	return r.recordKey.Join(", ", func(c *catalog.Column) string { return c.SQL("") + " DESC" })
}

// fetchedAsSet reports whether one scan of an index finds all the IDs, rather than one for each.
func (r *Reader) fetchedAsSet() bool { return r.keyIsID() && r.LeadsIndex(r.id[0].Name) }

func (r *Reader) getSQL(condition string) string {
	list, _ := r.selectList()
	within := r.inNamespace()
	if slices.ContainsFunc(r.id, func(c *catalog.Column) bool { return r.LeadsIndex(c.Name) && c.Name != r.index.Namespace }) {
		// Keep the planner off an index on the namespace, whose size it may badly underestimate.
		within = "(" + within + ") IS TRUE"
	}
	rows := fmt.Sprintf("SELECT %s FROM %s WHERE %s AND %s", list, r.SQL(), within, condition)
	var arrays, names []string
	for i, c := range r.id {
		arrays = append(arrays, arrayParameter(c, i+2))
		names = append(names, fmt.Sprintf("sealdex_part_%d", i))
	}
	if r.fetchedAsSet() {
		return fmt.Sprintf("%s AND %s = ANY (%s)", rows, operand(r.id[0]), arrays[0])
	}
	for i, c := range r.id {
		rows += " AND " + operand(c) + " = " + names[i]
	}
	return fmt.Sprintf("SELECT found.* FROM unnest(%s) AS sealdex_wanted (%s), LATERAL (%s ORDER BY %s LIMIT 1) found",
		strings.Join(arrays, ", "), strings.Join(names, ", "), rows, r.newestFirst())
}

func (r *Reader) getArgs(ix store.Index, ids []string) []any {
	_, namespaceType, _ := r.namespaceKey()
	namespace, ok := namespaceType.input(ix.Namespace)
	if !ok {
		return nil
	}
	parts, arrays := make([]string, len(r.id)), make([][]string, len(r.id))
	for i := range arrays {
		arrays[i] = make([]string, 0, len(ids))
	}
	if !r.fetchedAsSet() {
		ids = pg.Distinct(ids)
	}
	for _, id := range ids {
		if splitID(r.id, id, parts) {
			for i, part := range parts {
				arrays[i] = append(arrays[i], part)
			}
		}
	}
	args := []any{namespace}
	for i, array := range arrays {
		args = append(args, arrayArgument(r.id[i], array))
	}
	return args
}

func (r *Reader) pageSQL(after bool) string {
	list, _ := r.selectList()
	id := r.id.Join(", ", operand)
	order, where := id, r.inNamespace()+" AND "+r.isIndexed()
	if r.versioned() {
		list, order = "DISTINCT ON ("+id+") "+list, id+", "+r.newestFirst()
	}
	if after {
		var last []string
		for i, c := range r.id {
			last = append(last, fmt.Sprintf("$%d::text::%s", i+3, keyTypeOf(c).cast))
		}
		where += " AND (" + id + ") > (" + strings.Join(last, ", ") + ")"
	}
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY %s LIMIT $2", list, r.SQL(), where, order)
}

func (r *Reader) scanArgs(ix store.Index, after string, limit int) []any {
	_, namespaceType, _ := r.namespaceKey()
	namespace, ok := namespaceType.input(ix.Namespace)
	parts := make([]string, len(r.id))
	if !ok || after != "" && !splitID(r.id, after, parts) {
		return nil
	}
	args := []any{namespace, limit}
	for i := 0; i < len(parts) && after != ""; i++ {
		args = append(args, parts[i])
	}
	return args
}

// List returns the indexes that have a live row.
func (r *Reader) List(ctx context.Context, q pg.Querier) ([]store.Index, error) {
	query := fmt.Sprintf("SELECT namespace, $1::text FROM (SELECT DISTINCT %s AS namespace FROM %s WHERE %s) live WHERE %s",
		r.namespace, r.SQL(), r.isRecord(), nameable("namespace"))
	return pg.Collect(ctx, q, pgx.RowToStructByPos[store.Index], query, r.index.Corpus)
}
