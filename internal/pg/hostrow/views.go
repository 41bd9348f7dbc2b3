package hostrow

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// viewOver is a view that reads a declared table, directly or through other views.
type viewOver struct {
	Schema, Name, Declared string
	Reads                  []string // the table's columns
}

type cachedViews struct {
	views []viewOver
	read  time.Time
}

const viewsSQL = `
WITH RECURSIVE readers (relation, declared, reads) AS (
	SELECT ev_class, declared, attname::text FROM unnest($1::text[], $2::text[]) tables (declared, quoted)
	JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = to_regclass(quoted) AND classid = 'pg_rewrite'::regclass
	JOIN pg_rewrite r ON r.oid = objid AND ev_type = '1' JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
	UNION
	SELECT ev_class, declared, reads FROM readers
	JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = relation AND classid = 'pg_rewrite'::regclass
	JOIN pg_rewrite r ON r.oid = objid AND ev_type = '1'
)
SELECT nspname::text, relname::text, declared, array_agg(reads)
FROM readers JOIN pg_class c ON c.oid = relation JOIN pg_namespace n ON n.oid = relnamespace GROUP BY 1, 2, 3`

// Behind returns the treated columns that a view of that name reads, as plaintext, envelopes or tokens.
// Like Table, it may be a few seconds out of date.
func (s *Set) Behind(ctx context.Context, view catalog.Relation) ([]*Column, error) {
	views, err := s.readViews(ctx)
	if err != nil {
		return nil, err
	}
	var columns []*Column
	for _, v := range views {
		if v.Name != view.Name || view.Schema != "" && v.Schema != view.Schema {
			continue
		}
		t, err := s.Table(ctx, v.Declared)
		if err != nil {
			return nil, err
		}
		for _, c := range t.Treated {
			if slices.Contains(v.Reads, c.Name) || c.Seal != nil && slices.Contains(v.Reads, c.Seal.Into) || c.Blind != nil && slices.Contains(v.Reads, c.Blind.Into) {
				columns = append(columns, c)
			}
		}
	}
	return columns, nil
}

func (s *Set) readViews(ctx context.Context) ([]viewOver, error) {
	if known := s.views.Load(); known != nil {
		if time.Since(known.read) < rereadAfter || !s.views.CompareAndSwap(known, &cachedViews{known.views, time.Now()}) {
			return known.views, nil
		}
	}
	var declared, quoted []string
	for name, table := range s.Declared.Tables {
		if len(table.Seal)+len(table.Blind) > 0 {
			declared, quoted = append(declared, name), append(quoted, catalog.Named(name).SQL())
		}
	}
	views, err := pg.Collect(ctx, s.store.Pool(), pgx.RowToStructByPos[viewOver], viewsSQL, declared, quoted)
	if err != nil {
		s.views.Store(nil)
		return nil, pg.Failure(err)
	}
	s.views.Store(&cachedViews{views, time.Now()})
	return views, nil
}
