package convert

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// mirrorIndexes gives the tokens each lookup and uniqueness that the blinded columns have.
func (t *Target) mirrorIndexes() (steps []Step) {
	for _, ix := range slices.Clone(t.Indexes) {
		mirror, ok := t.mirror(ix)
		if !ok || slices.ContainsFunc(t.Indexes, func(other catalog.Index) bool { return serves(other, mirror) }) {
			continue
		}
		tail := "USING " + mirror.Method + " (" + strings.Join(mirror.Keys, ", ") + ")"
		if mirror.Predicate != "" {
			tail += " WHERE " + mirror.Predicate
		}
		steps = append(steps, t.buildIndex("index the tokens as "+ix.Name+" does the plaintext", mirror, tail)...)
		t.Indexes = append(t.Indexes, mirror)
	}
	return steps
}

func serves(existing, wanted catalog.Index) bool {
	return existing.Valid && (existing.Relation == wanted.Relation ||
		existing.On == wanted.On && existing.Unique == wanted.Unique && existing.Predicate == wanted.Predicate &&
			slices.Equal(existing.KeyColumns, wanted.KeyColumns) && !slices.Contains(wanted.KeyColumns, ""))
}

// mirror returns the index that does for tokens what ix does for blinded columns. There is none if
// ix asks more of them than whether their bytes are equal.
func (t *Target) mirror(ix catalog.Index) (mirror catalog.Index, ok bool) {
	if !ix.Valid || ix.Exclusion || ix.Deferrable || ix.NullsEqual || ix.Method != "btree" && ix.Method != "hash" {
		return mirror, false
	}
	mirror = catalog.Index{
		Relation: catalog.Relation{Schema: ix.Schema, Name: derivedName(ix.Name, "token")},
		On:       ix.On, Method: ix.Method, Unique: ix.Unique, Valid: true,
		Keys: slices.Clone(ix.Keys), KeyColumns: slices.Clone(ix.KeyColumns), Predicate: ix.Predicate,
	}
	for _, c := range t.within(Plain, Enforced) {
		at, tested := slices.Index(ix.KeyColumns, c.Name), slices.Contains(ix.Tests, c.Name)
		switch {
		case slices.Contains(ix.Computes, c.Name):
			return mirror, false
		case at < 0 && !tested:
			continue
		case c.Blind == nil || c.Old.Loose && ix.Unique:
			return mirror, false
		case at >= 0:
			mirror.Keys[at], mirror.KeyColumns[at] = pg.Quote(c.Blind.Into), c.Blind.Into
		}
		if tested {
			name := `\b` + regexp.QuoteMeta(c.Name) + `\b`
			present := regexp.MustCompile(`\("?` + name + `"? IS NOT NULL\)`)
			if !present.MatchString(mirror.Predicate) || regexp.MustCompile(name).MatchString(present.ReplaceAllString(mirror.Predicate, "")) {
				return mirror, false
			}
			mirror.Predicate = present.ReplaceAllLiteralString(mirror.Predicate, "("+pg.Quote(c.Blind.Into)+" IS NOT NULL)")
		}
		ok = true
	}
	return mirror, ok && !overlaps(ix.Uses, t.Spec.Drop)
}

var searchIndex = regexp.MustCompile(`to_tsvector\(|_trgm_ops\b|^CREATE INDEX .* USING (hnsw|ivfflat) `)

// Searches reports whether the index is for full-text, trigram or vector search.
func (t *Target) Searches(ix catalog.Index) bool {
	return searchIndex.MatchString(ix.Definition) || slices.ContainsFunc(ix.KeyColumns, func(name string) bool { return t.Has(name) && t.Column(name).Is("tsvector") })
}

// derivedName fits Postgres's 63 bytes, and cannot be the name of an index of the host's.
func derivedName(from, role string) string {
	return strings.ToValidUTF8(from[:min(len(from), 40)], "") + "_" + role + "_" + tag(from)
}

// buildIndex builds an index without blocking writers. Postgres cannot do that for a partitioned
// table, but it adopts matching indexes that the partitions already have.
func (t *Target) buildIndex(what string, ix catalog.Index, tail string) (steps []Step) {
	create := "CREATE INDEX"
	if ix.Unique {
		create = "CREATE UNIQUE INDEX"
	}
	concurrently := func(name, on catalog.Relation) Step {
		return Step{Table: t, What: what, Lock: LockNone, bare: true, undo: []string{"DROP INDEX IF EXISTS " + name.SQL()}, sql: []string{
			"DROP INDEX CONCURRENTLY IF EXISTS " + name.SQL(), // a killed build leaves an invalid one
			fmt.Sprintf("%s CONCURRENTLY %s ON %s %s", create, pg.Quote(name.Name), on.SQL(), tail),
		}}
	}
	if slices.ContainsFunc(t.Heaps, func(h catalog.Heap) bool { return h.Relation == ix.On }) {
		return []Step{concurrently(ix.Relation, ix.On)}
	}
	lock := "SHARE, which blocks writes until the step ends"
	if ix.On == t.Relation {
		lock = "SHARE, which blocks writes, for a moment"
		for _, heap := range t.Heaps {
			part := catalog.Relation{Schema: heap.Schema, Name: derivedName(heap.Name+"_"+ix.Name, "part")}
			if !t.hasIndex(part) {
				steps = append(steps, concurrently(part, heap.Relation))
			}
		}
	}
	return append(steps, t.alter(what, lock, fmt.Sprintf("%s %s ON %s %s", create, pg.Quote(ix.Name), ix.On.SQL(), tail))...)
}

func (t *Target) hasIndex(name catalog.Relation) bool {
	return slices.ContainsFunc(t.Indexes, func(ix catalog.Index) bool { return ix.Relation == name && ix.Valid })
}

func dropIndex(ix catalog.Index) string {
	if ix.Constraint != "" {
		return fmt.Sprintf("ALTER TABLE %s DROP CONSTRAINT %s", ix.On.SQL(), pg.Quote(ix.Name))
	}
	return "DROP INDEX " + ix.SQL()
}
