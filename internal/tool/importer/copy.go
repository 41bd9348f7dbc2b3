package importer

import (
	"regexp"
	"strings"
)

// Postgres's COPY writes text as cells between tabs, with \N for NULL and these escapes.
var copyEscapes = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r", `\t`, "\t", `\b`, "\b", `\f`, "\f", `\v`, "\v")

const (
	copyNull = `\N`
	copyEnd  = `\.`
)

var writtenByCopy = regexp.MustCompile(`^(\\N|([^\\]|\\[\\nrtbfv])*)$`)

func copyValue(text string) value {
	if text == copyNull {
		return value{kind: null}
	}
	return value{cell, copyEscapes.Replace(text)}
}

// checkBackslashes refuses a row of a tab-separated file that COPY could have written, and that
// would then mean something else. A row that COPY cannot have written settles it for the file.
func (t *table) checkBackslashes(r row) error {
	ambiguous := false
	for _, f := range r.fields {
		if !strings.Contains(f.text, `\`) {
			continue
		}
		if !writtenByCopy.MatchString(f.text) {
			t.mayBeCopy = false
			return nil
		}
		ambiguous = ambiguous || !sameName(f.name, t.timeColumn) // either way, \N is no time
	}
	if ambiguous {
		return badFile(r.line, `a cell holds \n, \N or the like; add --format copy if Postgres's COPY wrote this file, or --format tsv to keep backslashes as text`)
	}
	return nil
}
