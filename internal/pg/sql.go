package pg

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Quote quotes an identifier.
func Quote(name string) string { return pgx.Identifier{name}.Sanitize() }

// Literal quotes a string for a statement that takes no parameters.
func Literal(s string) string {
	quoted := "'" + strings.ReplaceAll(s, "'", "''") + "'"
	if strings.Contains(s, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

// DollarQuoted quotes the body of a function or a block, whatever it holds.
func DollarQuoted(body string) string {
	tag := "$sealdex"
	for strings.Contains(body, tag+"$") {
		tag += "_"
	}
	return tag + "$\n" + body + "\n" + tag + "$"
}

// Each puts every name, quoted, in place of the % in pattern, and joins the results.
func Each(names []string, pattern, separator string) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = strings.ReplaceAll(pattern, "%", Quote(name))
	}
	return strings.Join(parts, separator)
}

// Changed is a trigger's condition that an update has changed one of the columns. It compares
// bytes, since json has no equality and citext's ignores case.
func Changed(columns ...string) string {
	return fmt.Sprintf("pg_catalog.record_image_ne(ROW(%s), ROW(%s))", Each(columns, "OLD.%", ", "), Each(columns, "NEW.%", ", "))
}

// Migrating is the condition by which a trigger knows a job's own update, which changes no content.
// It is not true of whatever the host's triggers go on to write. depth is 0 in a trigger's WHEN
// clause, and 1 in its function.
func Migrating(depth int) string {
	return fmt.Sprintf("pg_catalog.current_setting('sealdex.migrating', true) = 'on' AND pg_catalog.pg_trigger_depth() = %d", depth)
}

var words = regexp.MustCompile(`"(?:[^"]|"")*"|'(?:[^']|'')*'|[\pL_][\pL\pN_$]*`)

// Mentions reports whether a declared value, which is a column's name or an SQL expression, could
// read the column. It errs towards yes: a function or an alias of that name counts.
func Mentions(declared, column string) bool {
	return declared == column || slices.ContainsFunc(words.FindAllString(declared, -1), func(word string) bool {
		return word == Quote(column) || word == column || strings.ToLower(word) == column
	})
}
