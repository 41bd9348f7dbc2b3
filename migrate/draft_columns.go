package migrate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/convert"
)

// What a column is for is judged from the catalogue. A name counts only as a hint, mostly beside
// other evidence. Names are compared in lower case, with an underscore between words.
var (
	wordBoundary = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)

	referenceName = regexp.MustCompile(`^(.+?)_?(?:uu|gu)?id$`)
	// These stand for a row of some table, perhaps in another service's database.
	roleName = regexp.MustCompile(`(^|_)(parent|root|owner|creator|author|sender|recipient|user|tenant|org|organi[sz]ation|workspace|project|team|agent|conversation|thread|channel|room)$`)
	// These IDs name a person outside the database, however they are indexed.
	personalName = regexp.MustCompile(`national|citizen|government|social|passport|licen[cs]e|voter|insurance|medical|(^|_)(tax|vat|ssn|state)`)

	labelName  = regexp.MustCompile(`^(?:(.+)_)?(?:type|kind|status|role|visibility)$`)
	orderName  = regexp.MustCompile(`(^|_)(at|date|time|timestamp|order|position|rank|sort|sort_key|seq|sequence|version|state|status|type|kind)$`)
	digestName = regexp.MustCompile(`(^|_)(hash|digest|checksum|fingerprint|md5|sha\d*)(_|$)`)
	secretName = regexp.MustCompile(`pass(word|wd|phrase)|(^|_)(pw|pwd|pin)(_|$)`)
)

func snakeCase(name string) string {
	return strings.ToLower(wordBoundary.ReplaceAllString(name, "${1}_$2"))
}

// isStructural reports whether SQL joins, groups or orders the table's rows by the column.
func (d *draft) isStructural(t *convert.Target, c catalog.Column) bool {
	name := snakeCase(c.Name)
	if slices.Contains(slices.Concat(t.PrimaryKey(), t.PartitionKey), c.Name) || d.isReference(t, c) {
		return true
	}
	return c.HasText() && (labelsRows(t, name) || orderName.MatchString(name) && ordersRows(t, c))
}

// labelsRows reports whether a name is that of the row's own label, as status, row_status and, in a
// table of posts, post_status are. A label of anything else, such as marital_status, may be content.
func labelsRows(t *convert.Target, name string) bool {
	match := labelName.FindStringSubmatch(name)
	if match == nil {
		return false
	}
	subject := match[1]
	return subject == "" || subject == "row" || !strings.Contains(subject, "_") && namesRowsOf(subject, t.Table)
}

// isReference reports whether the column points at other rows. Many schemas declare no foreign keys,
// so one that is named like an ID counts too, if something bears that out.
func (d *draft) isReference(t *convert.Target, c catalog.Column) bool {
	if slices.ContainsFunc(t.Constraints, func(k catalog.Constraint) bool { return k.Foreign && slices.Contains(k.Uses, c.Name) }) {
		return true
	}
	name := snakeCase(c.Name)
	match := referenceName.FindStringSubmatch(name)
	if match == nil || !c.HasText() {
		return false
	}
	subject := match[1]
	if slices.ContainsFunc(d.database, func(other *catalog.Table) bool { return namesRowsOf(subject, other) }) {
		return true
	}
	if personalName.MatchString(subject) {
		return false
	}
	shared := func(other *catalog.Table) bool { return other != t.Table && other.Has(c.Name) }
	return roleName.MatchString(subject) || hasKeysWidth(t.Table, c) ||
		strings.HasSuffix(name, "_id") && (groupsRows(t, c) || slices.ContainsFunc(d.database, shared))
}

// namesRowsOf reports whether a subject such as "last_category" ends in the singular of a table's name.
func namesRowsOf(subject string, table *catalog.Table) bool {
	rows := strings.ReplaceAll(snakeCase(table.Name), "_", "")
	for words := strings.Split(subject, "_"); len(words) > 0; words = words[1:] {
		one := strings.Join(words, "")
		if slices.Contains([]string{one, one + "s", one + "es", strings.TrimSuffix(one, "y") + "ies"}, rows) {
			return true
		}
	}
	return false
}

// hasKeysWidth reports whether the column has the sized type of the table's own ID, such as varchar(26).
// A width of 64 or more is too often chosen for no reason.
func hasKeysWidth(t *catalog.Table, c catalog.Column) bool {
	return narrowType.MatchString(c.Type) && slices.ContainsFunc(t.PrimaryKey(), func(key string) bool { return t.Column(key).Type == c.Type })
}

var narrowType = regexp.MustCompile(`\(([1-5]?\d|6[0-3])\)$`)

// groupsRows reports whether an index finds many rows by one value of the column.
func groupsRows(t *convert.Target, c catalog.Column) bool {
	return slices.ContainsFunc(t.Indexes, func(ix catalog.Index) bool {
		at := slices.Index(ix.KeyColumns, c.Name)
		return at >= 0 && (!ix.Unique || at < len(ix.KeyColumns)-1)
	})
}

// ordersRows reports whether an index sorts by the column, or picks its rows by it.
func ordersRows(t *convert.Target, c catalog.Column) bool {
	return slices.ContainsFunc(t.Indexes, func(ix catalog.Index) bool {
		return ix.Method == "btree" && slices.Contains(ix.KeyColumns, c.Name) || slices.Contains(ix.Tests, c.Name)
	})
}

// isLookedUp reports whether rows are found by the column's whole value, which takes a token. Nobody
// finds a row by the hash of a password.
func isLookedUp(t *convert.Target, c catalog.Column) bool {
	name := snakeCase(c.Name)
	return digestName.MatchString(name) && !secretName.MatchString(name) || slices.ContainsFunc(t.Indexes, func(ix catalog.Index) bool {
		return (ix.Method == "btree" || ix.Method == "hash") && (slices.Contains(ix.KeyColumns, c.Name) || ix.Unique && slices.Contains(ix.Tests, c.Name))
	})
}
