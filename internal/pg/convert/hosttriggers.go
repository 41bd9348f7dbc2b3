package convert

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// What a host's trigger does is read from the text of its function.
var (
	comments     = regexp.MustCompile(`--.*|(?s:/\*.*?\*/)`)
	assignment   = regexp.MustCompile(`(?i)(?:;|\b(?:begin|then|else|loop))\s*new\s*\.\s*("[^"]+"|[\pL\pN_$]+)\s*:?=`)
	otherEffects = regexp.MustCompile(`(?i)\b(insert|update|delete|merge|into|perform|execute|call|raise|notify)\b[^']|\breturn\s+(null|old)\b|\bnew\s*:?=`)
)

// assigned lists the fields of NEW to which the trigger assigns.
func assigned(g catalog.Trigger) (columns []string) {
	for _, found := range assignment.FindAllStringSubmatch(comments.ReplaceAllString(g.Source, " "), -1) {
		name := strings.Trim(found[1], `"`)
		if name == found[1] {
			name = strings.ToLower(name)
		}
		columns = append(columns, name)
	}
	return columns
}

// fillsCopy reports whether the trigger does nothing but fill columns that are to be dropped, such as
// a tsvector, and so goes with them.
func (t *Target) fillsCopy(g catalog.Trigger) bool {
	if strings.HasPrefix(g.Function, "tsvector_update_trigger") {
		return slices.ContainsFunc(t.Spec.Drop, g.Names)
	}
	filled := assigned(g)
	return g.BeforeRow && !g.Ours() && len(filled) > 0 && !otherEffects.MatchString(comments.ReplaceAllString(g.Source, " ")) &&
		!slices.ContainsFunc(filled, func(name string) bool { return !slices.Contains(t.Spec.Drop, name) })
}
