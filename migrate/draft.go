package migrate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/convert"
)

// draft is a declaration that is being completed.
type draft struct {
	schema.Schema
	home     pg.Schema
	database []*catalog.Table
	purposes map[string]schema.Purpose

	// newCorpora are the corpora that it has added, and notes what a reviewer must know of each table.
	newCorpora []string
	notes      map[string][]string
	// offered has, by table, an index block that is printed as a comment.
	offered map[string]*schema.Index
}

func newDraft(declared schema.Schema, home pg.Schema, database []*catalog.Table) *draft {
	d := &draft{Schema: declared, home: home, database: database, notes: map[string][]string{}, offered: map[string]*schema.Index{}}
	d.purposes, _ = declared.AllPurposes() // Cover has validated it
	d.Tables, d.Corpora = cloned(declared.Tables), cloned(declared.Corpora)
	return d
}

// cloned is maps.Clone with a result that is never nil.
func cloned[V any](m map[string]V) map[string]V {
	return maps.Collect(maps.All(m))
}

func (d *draft) note(t *convert.Target, format string, args ...any) {
	d.notes[t.Declared] = append(d.notes[t.Declared], fmt.Sprintf(format, args...))
}

// propose seals whatever it has no reason to treat otherwise, since a column sealed by mistake is
// noticed and one kept by mistake is not. It proposes nothing that cannot be undone.
func (d *draft) propose(t *convert.Target, untreated []catalog.Column) {
	spec := t.Spec
	if len(spec.Key) == 0 {
		spec.Key = t.ProposeKey()
	}
	switch {
	case len(untreated) == 0:
		return
	case len(spec.Key) == 0 || t.Materialised:
		d.note(t, "there is no proposal, since it is a materialised view or has no usable key")
		return
	}
	spec.Keep, spec.Drop, spec.Seal, spec.Blind = slices.Clone(spec.Keep), slices.Clone(spec.Drop), cloned(spec.Seal), cloned(spec.Blind)
	for _, c := range untreated {
		switch {
		case slices.Contains(spec.Key, c.Name) || c.Generated:
		case d.isStructural(t, c):
			spec.Keep = append(spec.Keep, c.Name)
		case c.Is("tsvector"):
			spec.Drop = append(spec.Drop, c.Name)
		default:
			spec.Seal[c.Name] = schema.Sealed{Purpose: d.purpose(t, c.Name), Into: freeColumn(t, c.Name, "_sealed")}
			if isLookedUp(t, c) {
				spec.Blind[c.Name] = schema.Blinded{Purpose: d.purpose(t, c.Name+"_token"), Into: freeColumn(t, c.Name, "_token")}
			}
		}
	}
	d.keepUnsealable(t, &spec, untreated)
	treatGenerated(t, &spec, untreated)
	if spec.Index == nil && len(t.Spec.Seal) == 0 {
		spec.Index = d.proposeIndex(t, spec)
	}
	if d.Tenants.Enabled && spec.Tenant == "" && t.Spec.Index == nil {
		d.note(t, "no tenant's erasure will reach these rows until you name their tenant, under tenant or as the index block's namespace")
	}
	for _, blocker := range d.try(t, spec).Blockers() {
		d.note(t, "before converting: %s", strings.TrimPrefix(blocker, t.String()+": "))
	}
}

// try puts a proposal in the draft, and returns the table as a conversion would see it.
func (d *draft) try(t *convert.Target, spec schema.Table) *convert.Target {
	d.Tables[t.Declared] = spec
	return convert.New(t.Table, t.Declared, d.Schema, d.home)
}

// keepUnsealable takes back the proposals for columns whose values the database itself needs. It goes
// one at a time, since keeping one column of an index may free the others.
func (d *draft) keepUnsealable(t *convert.Target, spec *schema.Table, untreated []catalog.Column) {
	for {
		name, reason := d.try(t, *spec).Unsealable()
		if !slices.ContainsFunc(untreated, func(c catalog.Column) bool { return c.Name == name }) {
			return
		}
		delete(spec.Seal, name)
		delete(spec.Blind, name)
		spec.Keep = append(spec.Keep, name)
		d.note(t, "%s stays readable, because %s", name, reason)
	}
}

// treatGenerated drops what is worked out from a sealed column, whatever its type, and keeps the rest.
func treatGenerated(t *convert.Target, spec *schema.Table, untreated []catalog.Column) {
	for _, c := range t.Columns {
		switch {
		case !c.Generated || slices.Contains(slices.Concat(spec.Key, spec.Keep, spec.Drop), c.Name):
		case slices.ContainsFunc(c.From, func(from string) bool { return spec.Seal[from].Into != "" || spec.Blind[from].Into != "" }):
			spec.Drop = append(spec.Drop, c.Name)
		case slices.ContainsFunc(untreated, func(other catalog.Column) bool { return other.Name == c.Name }):
			spec.Keep = append(spec.Keep, c.Name)
		}
	}
}

// shortName leaves out the schema public.
func shortName(t *convert.Target) string { return strings.TrimPrefix(t.String(), "public.") }

func (d *draft) purpose(t *convert.Target, column string) string {
	name := shortName(t) + "." + column
	if strings.HasPrefix(name, "sealdex.") {
		name = "host." + name
	}
	for _, taken := d.purposes[name]; taken && len(name) < limit.Name; _, taken = d.purposes[name] {
		name += "_"
	}
	d.purposes[name] = schema.Purpose{}
	return name
}

// freeColumn leaves room under the 63 bytes at which Postgres cuts a name short.
func freeColumn(t *convert.Target, column, suffix string) string {
	name := strings.ToValidUTF8(column[:min(len(column), 52)], "") + suffix
	for t.Has(name) && len(name) < 63 {
		name += "_"
	}
	return name
}
