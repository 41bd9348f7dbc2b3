package convert

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// A statement that reads an emptied column finds NULL, and so takes the row for empty, for a duplicate,
// or for safely copied. So the delete of such a row, and an insert that ends with no value, are refused
// if the statement names the table and reads the column without its envelope:
//
//	DELETE FROM notes WHERE id = $1 RETURNING id, body, body_sealed    passes
//	DELETE FROM notes WHERE body IS NULL AND body_sealed IS NULL       passes
//	DELETE FROM rooms WHERE body IS NULL                               passes, and may cascade to notes
//	DELETE FROM notes WHERE body IS NULL RETURNING *                   refused
//	DELETE FROM notes WHERE id = $1 RETURNING body                     refused
//	INSERT INTO notes (body) SELECT body FROM notes                    refused
//
// Unlike an update, such a statement passes when its text shows no read: cascades and the host's
// functions delete rows all the time. The triggers fire after the write, so that they lock no row and
// do not see an upsert that became an update.
//
//go:embed blankreads.sql
var blankReads string

const readPrefix = "zz_sealdex_4_"

// readTriggers returns the function that applies the rule above, and its triggers with their definitions.
func (t *Target) readTriggers() (function string, triggers []catalog.Trigger) {
	var plain, holders, finders, envelopes, patterns, returned, emptied, absent, findEmptied, findAbsent []string
	for _, c := range t.within(Expanded, Scrubbed) {
		into := c.Into()
		plain, holders, finders = append(plain, c.Name), append(holders, into[0]), append(finders, into[len(into)-1])
		if c.Seal != nil {
			envelopes = append(envelopes, into[0])
			returned = append(returned, "strpos(substr(code, split), "+pg.Literal(into[0])+") > 0")
		}
		patterns = append(patterns, regexp.QuoteMeta(strings.ReplaceAll(c.Name, `"`, `""`)))
		isAbsent := fmt.Sprintf("NOT %s AND NOT %s", isSet(c.Name), isSet(into[0]))
		note := "blank := blank || " + pg.Literal(c.Name) + "::text;"
		emptied, findEmptied = append(emptied, isEmptied(c)), append(findEmptied, when(isEmptied(c), note)...)
		absent, findAbsent = append(absent, isAbsent), append(findAbsent, when(isAbsent, note)...)
	}
	body := fill(blankReads,
		"{plain}", arraySQL(plain), "{holders}", arraySQL(holders), "{finders}", arraySQL(finders), "{envelopes}", arraySQL(envelopes),
		"{setting}", pg.Literal("sealdex.read_"+tag(t.SQL())+"_"),
		"{mention}", pg.Literal(`(^|\W)(`+strings.Join(patterns, "|")+`)(\W|$)`),
		"{returns every holder}", strings.Join(append(returned, "true"), " AND "),
		"{find emptied}", strings.Join(findEmptied, " "), "{find absent}", strings.Join(findAbsent, " "),
		"{table}", pg.Literal(t.String()),
		"{refusal}", pg.Literal("sealdex: a row of %s has its value in %3$s and NULL in %2$s, which this %4$s reads alone; read %3$s too, "+
			"and copy a value by opening it in the host. If that is another table's %2$s, qualify it, or first run SET LOCAL "+trustSetting+" = on"))
	name := "reads_" + tag(t.SQL()+body)
	add := func(event string, conditions []string) {
		g := catalog.Trigger{Name: readPrefix + strings.ToLower(event), On: t.Relation, Function: name, Enabled: true}
		g.Definition = fmt.Sprintf("CREATE TRIGGER %s AFTER %s ON %s FOR EACH ROW\n  WHEN ((%s) AND pg_catalog.current_setting('%s', true) IS DISTINCT FROM 'on') EXECUTE FUNCTION %s()",
			pg.Quote(g.Name), event, t.SQL(), strings.Join(conditions, " OR "), trustSetting, t.home.Object(name))
		triggers = append(triggers, g)
	}
	add("DELETE", emptied)
	add("INSERT", absent)
	return createFunction(t.home.Object(name), body), triggers
}

func arraySQL(texts []string) string {
	literals := make([]string, len(texts))
	for i, text := range texts {
		literals[i] = pg.Literal(text)
	}
	return "ARRAY[" + strings.Join(literals, ", ") + "]"
}
