package schema

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
)

// Validate reports every problem in the declaration.
func (s Schema) Validate() error {
	_, err := s.AllPurposes()
	return err
}

// AllPurposes validates the declaration and returns every purpose in it, those of columns too,
// each with its class filled in.
func (s Schema) AllPurposes() (map[string]Purpose, error) {
	v := validator{purposes: map[string]Purpose{}, tracked: map[string]string{}}
	for _, name := range sortedKeys(s.Purposes) {
		v.purpose("purpose "+name, name, s.Purposes[name])
	}
	for _, name := range sortedKeys(s.Corpora) {
		v.corpus(name, s.Corpora[name])
	}
	for _, name := range sortedKeys(s.Tables) {
		v.table(name, s.Tables[name], s.Corpora)
	}
	if separator := s.Tenants.Separator; separator != "" {
		v.name("tenants", "separator", separator)
	}
	if len(v.problems) > 0 {
		return nil, base.Errorf(base.ErrInvalid, "correct the declaration:\n%w", errors.Join(v.problems...))
	}
	return v.purposes, nil
}

type validator struct {
	purposes map[string]Purpose
	tracked  map[string]string // corpus to table
	problems []error
}

func (v *validator) fail(where, problem string) {
	v.problems = append(v.problems, fmt.Errorf("%s: %s", where, problem))
}

func (v *validator) name(where, what, name string) {
	if err := limit.CheckName(what, name); err != nil {
		v.fail(where, base.Problem(err))
	}
}

func (v *validator) class(where, class string) {
	v.name(where, "class", class)
	if class == "index" || class == "blind" {
		v.fail(where, fmt.Sprintf("the class %q is the engine's; choose another name", class))
	}
}

func (v *validator) purpose(where, name string, p Purpose) {
	v.name(where, "purpose", name)
	if strings.HasPrefix(name, "sealdex.") {
		v.fail(where, `purposes that begin "sealdex." are the engine's; choose another name`)
	}
	if earlier, ok := v.purposes[name]; ok && (!earlier.Blind || !p.Blind) {
		v.fail(where, fmt.Sprintf("the purpose %q is declared twice; only blind columns may share one", name))
	}
	if earlier, ok := v.purposes[name]; ok && earlier.AcrossTenants != p.AcrossTenants {
		v.fail(where, fmt.Sprintf("columns that share the purpose %q disagree on across_tenants; set it on all or none", name))
	}
	switch {
	case !p.Blind && p.AcrossTenants:
		v.fail(where, "across_tenants is for blind tokens; remove it")
	case !p.Blind:
		p.Class = cmp.Or(p.Class, DefaultClass)
		v.class(where, p.Class)
	case p.Class != "":
		v.fail(where, "blind tokens have a class of their own; remove the class")
	}
	v.purposes[name] = p
}

func (v *validator) corpus(name string, c Corpus) {
	where := "corpus " + name
	v.name(where, "corpus", name)
	v.class(where, cmp.Or(c.Class, DefaultClass))
	if c.Thread != "" {
		v.name(where, "thread tag", c.Thread)
	}
	if c.Author != "" {
		v.name(where, "author tag", c.Author)
	}
	for _, tag := range c.AllowTags {
		v.name(where, "allowed tag", tag)
	}
	for _, field := range sortedKeys(c.Fields) {
		v.name(where, "field name", field)
		if weight := c.Fields[field].Weight; weight < 0 || weight > limit.FieldWeight {
			v.fail(where, fmt.Sprintf("the weight of field %q must be from 1 to %d", field, limit.FieldWeight))
		}
	}
	for _, model := range sortedKeys(c.Dimensions) {
		if n := c.Dimensions[model]; n < 1 || n > limit.Dimensions {
			v.fail(where, fmt.Sprintf("the dimensions of model %q must be from 1 to %d", model, limit.Dimensions))
		}
	}
}

func (v *validator) table(name string, t Table, corpora map[string]Corpus) {
	where := "table " + name
	v.name(where, "table name", name)
	if len(t.Key) == 0 && (len(t.Seal) > 0 || len(t.Blind) > 0 || t.Index != nil) {
		v.fail(where, "key must list the columns of an immutable unique key")
	}
	roles := map[string]string{}
	claim := func(column, role string) {
		v.name(where, role+" column", column)
		if earlier, ok := roles[column]; ok && column != "" {
			v.fail(where, fmt.Sprintf("column %q is under both %s and %s; give it one treatment", column, earlier, role))
		}
		roles[column] = role
	}
	for _, column := range t.Key {
		claim(column, "key")
	}
	for _, column := range t.Keep {
		if !slices.Contains(t.Key, column) {
			claim(column, "keep")
		}
	}
	for _, column := range t.Drop {
		claim(column, "drop")
	}
	for _, column := range sortedKeys(t.Seal) {
		c := t.Seal[column]
		claim(column, "seal")
		claim(c.Into, "into")
		v.purpose(where+", seal."+column, c.Purpose, Purpose{Class: cmp.Or(c.Class, t.Class)})
		if (len(c.Clear) > 0) != (c.ClearInto != "") {
			v.fail(where+", seal."+column, "clear and clear_into go together; set both or neither")
		} else if c.ClearInto != "" {
			claim(c.ClearInto, "clear_into")
		}
	}
	for _, column := range sortedKeys(t.Blind) {
		if _, copied := t.Seal[column]; !copied {
			claim(column, "blind")
		}
		claim(t.Blind[column].Into, "into")
		v.purpose(where+", blind."+column, t.Blind[column].Purpose, Purpose{Blind: true, AcrossTenants: t.Blind[column].AcrossTenants})
	}
	if t.Index != nil {
		v.index(name, t, corpora[t.Index.Corpus])
	}
}

func (v *validator) index(table string, t Table, corpus Corpus) {
	ix, where := t.Index, "table "+table+", index"
	v.name(where, "corpus", ix.Corpus)
	if other, ok := v.tracked[ix.Corpus]; ok {
		v.fail(where, fmt.Sprintf("corpus %q already tracks %s; give each table its own", ix.Corpus, other))
	}
	v.tracked[ix.Corpus] = table
	if ix.Namespace == "" {
		v.fail(where, `namespace must be a column or an SQL expression, such as "'default'"`)
	}
	sealed := slices.Clone(ix.Text)
	if ix.Vector != "" {
		sealed = append(sealed, ix.Vector)
	}
	if len(sealed) == 0 {
		v.fail(where, "name a sealed column under text or vector")
	}
	for _, column := range sealed {
		if _, ok := t.Seal[column]; !ok {
			v.fail(where, fmt.Sprintf("column %q is indexed but not sealed; declare it under seal", column))
		}
	}
	tags := slices.Concat(ix.Tags, sortedKeys(ix.TagExpressions))
	for i, tag := range tags {
		v.name(where, "tag", tag)
		if slices.Contains(tags[:i], tag) {
			v.fail(where, fmt.Sprintf("tag %q is declared twice; remove one", tag))
		}
	}
	if corpus.Thread != "" && !slices.Contains(tags, corpus.Thread) {
		v.fail(where, fmt.Sprintf("the corpus is threaded by %q; add that to the tags", corpus.Thread))
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
