package migrate

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/convert"
)

// draft is a declaration that is being completed.
type draft struct {
	schema.Schema
	purposes map[string]schema.Purpose
}

func newDraft(declared schema.Schema) *draft {
	d := &draft{Schema: declared}
	d.purposes, _ = declared.AllPurposes() // Cover has validated it
	d.Tables = map[string]schema.Table{}
	maps.Copy(d.Tables, declared.Tables)
	return d
}

var (
	digestName     = regexp.MustCompile(`(?i)(^|_)(hash|digest|checksum|fingerprint|md5|sha\d*)(_|$)`)
	identifierName = regexp.MustCompile(`(?i)_id$`)
)

// propose seals whatever it has no reason to treat otherwise, since a column sealed by mistake is
// noticed and one kept by mistake is not. It leaves untreated those of a table with no usable key.
func (d *draft) propose(t *convert.Target, untreated []catalog.Column) {
	spec := t.Spec
	if len(spec.Key) == 0 {
		spec.Key = t.ProposeKey()
	}
	if len(untreated) == 0 || len(spec.Key) == 0 || t.Materialised {
		return
	}
	spec.Keep, spec.Drop = slices.Clone(spec.Keep), slices.Clone(spec.Drop)
	spec.Seal, spec.Blind = map[string]schema.Sealed{}, map[string]schema.Blinded{}
	maps.Copy(spec.Seal, t.Spec.Seal)
	maps.Copy(spec.Blind, t.Spec.Blind)
	for _, c := range untreated {
		joined := slices.ContainsFunc(t.Constraints, func(k catalog.Constraint) bool { return k.Foreign && slices.Contains(k.Uses, c.Name) })
		unique := slices.ContainsFunc(t.Indexes, func(ix catalog.Index) bool { return ix.Unique && slices.Contains(ix.Uses, c.Name) })
		digest := digestName.MatchString(c.Name)
		switch {
		case slices.Contains(spec.Key, c.Name):
		case joined || identifierName.MatchString(c.Name) || slices.Contains(slices.Concat(t.PrimaryKey(), t.PartitionKey), c.Name):
			spec.Keep = append(spec.Keep, c.Name)
		case c.Generated || c.Base == "tsvector":
			spec.Drop = append(spec.Drop, c.Name)
		default:
			if unique || digest {
				spec.Blind[c.Name] = schema.Blinded{Purpose: d.purpose(t, c.Name+"_token"), Into: freeColumn(t, c.Name, "_token")}
			}
			if !digest {
				spec.Seal[c.Name] = schema.Sealed{Purpose: d.purpose(t, c.Name), Into: freeColumn(t, c.Name, "_sealed")}
			}
		}
	}
	d.Tables[t.Declared] = spec
}

func (d *draft) purpose(t *convert.Target, column string) string {
	name := strings.TrimPrefix(t.String(), "public.") + "." + column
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
	for t.Column(name) != nil && len(name) < 63 {
		name += "_"
	}
	return name
}
