// Package hostrow seals and opens whole rows of a host's declared tables. It is what packages
// sealrow and sealgorm share: how far a table's conversion has come, which bytes stand for a row's
// key and values, and whose keys seal them.
package hostrow

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/instance"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/convert"
	"github.com/sealdex/sealdex/internal/store/postgres"
)

// rereadAfter is how long a running host may take to notice the next stage of a conversion.
const rereadAfter = 5 * time.Second

// Set is an engine's declared tables. It is safe for concurrent use.
type Set struct {
	Declared schema.Schema

	eng       *engine.Engine
	store     *postgres.Store
	converter *convert.Converter
	cached    map[string]*atomic.Pointer[cachedTable]
	views     atomic.Pointer[cachedViews]
}

type cachedTable struct {
	*Table
	read time.Time
}

// NewSet touches no database.
func NewSet(eng *engine.Engine) (*Set, error) {
	if eng == nil {
		return nil, base.Errorf(base.ErrInvalid, "there is no engine; open one first")
	}
	in := instance.Of(eng)
	store, ok := in.Database()
	if !ok {
		return nil, base.Errorf(base.ErrInvalid, "the instance is in a folder, so it knows no tables; keep it in their Postgres database, or seal with Engine.Field")
	}
	s := &Set{
		Declared: in.Declared(), eng: eng, store: store,
		converter: &convert.Converter{Ring: in.Keys(), Store: store},
		cached:    map[string]*atomic.Pointer[cachedTable]{},
	}
	for name := range s.Declared.Tables {
		s.cached[name] = new(atomic.Pointer[cachedTable])
	}
	return s, nil
}

// Find returns the name under which a table with treated columns is declared, or "". Without its
// schema, a name stands for the table in public, or else for the only one of that name.
func (s *Set) Find(name catalog.Relation) (string, error) {
	var found []string
	for declared, table := range s.Declared.Tables {
		r := catalog.Named(declared)
		if r.Name != name.Name || len(table.Seal)+len(table.Blind) == 0 {
			continue
		}
		if r.Schema == name.Schema || name.Schema == "" && r.Schema == "public" {
			return declared, nil
		}
		if name.Schema == "" {
			found = append(found, declared)
		}
	}
	switch len(found) {
	case 0:
		return "", nil
	case 1:
		return found[0], nil
	}
	slices.Sort(found)
	return "", base.Errorf(base.ErrInvalid, "%q could be any of %q; name the table with its schema", name.Name, found)
}

// Names lists the declared tables.
func (s *Set) Names() []string { return slices.Sorted(maps.Keys(s.Declared.Tables)) }

// Table describes a declared table, as it was at most a few seconds ago.
func (s *Set) Table(ctx context.Context, declared string) (*Table, error) {
	slot := s.cached[declared]
	if known := slot.Load(); known != nil {
		// The caller that renews the time reads again, and the others go on with what is known.
		if time.Since(known.read) < rereadAfter || !slot.CompareAndSwap(known, &cachedTable{known.Table, time.Now()}) {
			return known.Table, nil
		}
	}
	t, err := s.Describe(ctx, declared)
	if err == nil {
		err = t.checkExpanded()
	}
	if err != nil {
		slot.Store(nil)
		return nil, err
	}
	slot.Store(&cachedTable{t, time.Now()})
	return t, nil
}

// Forget makes the next call of Table read the catalogue.
func (s *Set) Forget() {
	s.views.Store(nil)
	for _, slot := range s.cached {
		slot.Store(nil)
	}
}
