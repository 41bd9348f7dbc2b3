package convert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// While a value may be in either of two columns, a write to one must clear the other. Comparing
// OLD with NEW does not always show a write: NULL put in the plaintext column of a row that has
// only an envelope changes nothing, yet must not pass for success. So a trigger on each column notes
// that the statement named it, and the last trigger acts on the notes. Triggers fire in the order
// of their names, and these follow the host's.
const (
	triggerPrefix = "zz_sealdex_"
	notePrefix    = triggerPrefix + "1_"
	actTrigger    = triggerPrefix + "2"
)

const functionBody = `DECLARE
  named text := coalesce(current_setting('sealdex.named', true), '');
BEGIN
  IF TG_NARGS = 1 THEN
    PERFORM set_config('sealdex.named', named || ' ' || TG_ARGV[0], true);
    RETURN NEW;
  ELSIF named <> '' THEN
    PERFORM set_config('sealdex.named', '', true);
  END IF;
  IF %s THEN
    NULL;
  ELSIF TG_OP = 'INSERT' THEN
%s
  ELSE
%s
  END IF;
%s
END`

// triggerSQL replaces the table's triggers with those that its columns' states call for. It is
// empty when they are in place, since the function is named for its own text.
func (t *Target) triggerSQL() []string {
	var onInsert, onUpdate, always, watched []string
	for _, c := range t.within(Expanded, Scrubbed) {
		insert, update := t.rules(c)
		onInsert, onUpdate = append(onInsert, insert...), slices.Concat(onUpdate, update, t.followKey(c))
		watched = append(append(watched, c.Name), c.Into()...)
		if c.State >= Enforced {
			// The CHECK would refuse any update of a row that scrub has yet to reach.
			always = append(always, fmt.Sprintf("IF %s THEN NEW.%s := NULL; END IF;", pg.Each(c.Into(), "NEW.% IS NOT NULL", " AND "), pg.Quote(c.Name)))
		}
	}
	if watched == nil {
		return t.dropTriggerSQL()
	}
	body := fmt.Sprintf(functionBody, pg.Migrating(1), indent("    ", onInsert), indent("    ", onUpdate), indent("  ", append(always, "RETURN NEW;")))
	name := "convert_" + tag(t.SQL()+body)
	inPlace := 0
	for _, g := range t.Triggers {
		if g.Function == name && g.Enabled {
			inPlace++
		}
	}
	if inPlace == len(watched)+1 {
		return nil
	}

	function, delimiter := pgx.Identifier{t.home, name}.Sanitize(), "$"+name+"$"
	sql := append(t.dropTriggerSQL(),
		fmt.Sprintf("CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS %s\n%s\n%[2]s", function, delimiter, body))
	t.Triggers = append(t.Triggers, catalog.Trigger{Name: actTrigger, On: t.Relation, Function: name, Enabled: true})
	for _, column := range watched {
		note := catalog.Trigger{Name: notePrefix + tag(column), On: t.Relation, Function: name, Enabled: true}
		t.Triggers = append(t.Triggers, note)
		sql = append(sql, fmt.Sprintf("CREATE TRIGGER %s BEFORE UPDATE OF %s ON %s FOR EACH ROW\n  WHEN ((%s) IS NOT TRUE) EXECUTE FUNCTION %s('%s')",
			pg.Quote(note.Name), pg.Quote(column), t.SQL(), pg.Migrating(0), function, tag(column)))
	}
	return append(sql, fmt.Sprintf("CREATE TRIGGER %s BEFORE INSERT OR UPDATE ON %s FOR EACH ROW EXECUTE FUNCTION %s()", pg.Quote(actTrigger), t.SQL(), function))
}

func (t *Target) dropTriggerSQL() []string {
	var triggers, functions []string
	t.Triggers = slices.DeleteFunc(t.Triggers, func(g catalog.Trigger) bool {
		ours := strings.HasPrefix(g.Name, triggerPrefix)
		if ours {
			triggers = append(triggers, dropTrigger(g))
			functions = append(functions, fmt.Sprintf("DROP FUNCTION IF EXISTS %s()", pgx.Identifier{t.home, g.Function}.Sanitize()))
		}
		return ours
	})
	return append(triggers, slices.Compact(functions)...)
}

func dropTrigger(g catalog.Trigger) string {
	return fmt.Sprintf("DROP TRIGGER IF EXISTS %s ON %s", pg.Quote(g.Name), g.On.SQL())
}

func (t *Target) rules(c *TreatedColumn) (insert, update []string) {
	switch {
	case c.State >= Enforced:
		return t.refusePlaintext(c)
	case c.Blind != nil:
		insert, update = t.requirePlaintext(c)
	default:
		insert, update = t.clearOtherColumn(c)
	}
	update = slices.Concat(t.refuseErasure(c.Name, c.Into()[0]), t.refuseErasure(c.Into()[0], c.Name), update)
	if c.keepsClear() {
		copyClear := fmt.Sprintf("IF %s THEN NEW.%s := %s; END IF;",
			isSet(c.Name)+" OR NOT "+isSet(c.Seal.Into), pg.Quote(c.Seal.ClearInto), c.clearSQL("NEW."+pg.Quote(c.Name)))
		insert = append(insert, copyClear)
		update = append(update, fmt.Sprintf("IF %s OR %s THEN", written(c.Name), written(c.Seal.Into)), "  "+copyClear, "END IF;")
	}
	return insert, update
}

// refuseErasure stops a NULL that is put in the empty column of a pair from clearing the other. It
// is what SET a = a || $1 and SET a = coalesce($1, a) come to when the value is in b.
func (t *Target) refuseErasure(a, b string) []string {
	return []string{
		fmt.Sprintf("IF %s AND NOT %s AND NOT %s AND %s AND NOT %s THEN", named(a), isSet(a), pg.Changed(a), isSet(b), written(b)),
		"  " + raise("this row of %s has its value in %s, not %s; to clear it, set both to NULL", t, b, a),
		"END IF;",
	}
}

// followKey keeps an envelope from outliving the record key to which it is bound.
func (t *Target) followKey(c *TreatedColumn) []string {
	var moved []string
	for _, name := range t.Spec.Key {
		if key := t.Column(name); key != nil && !key.Generated { // which a BEFORE trigger cannot read
			moved = append(moved, pg.Changed(name))
		}
	}
	if c.Seal == nil || moved == nil {
		return nil
	}
	action := raise("%s.%s is bound to the row's key; seal the value again for the new key", t, c.Seal.Into)
	if c.State == Expanded {
		action = fmt.Sprintf("IF %s THEN %s ELSE %s END IF;", isSet(c.Name), unset(c.Seal.Into), action)
	}
	return []string{fmt.Sprintf("IF (%s) AND %s AND NOT %s THEN", strings.Join(moved, " OR "), isSet(c.Seal.Into), pg.Changed(c.Seal.Into)), "  " + action, "END IF;"}
}

// clearOtherColumn leaves the value in the column that was written. An insert of both is a copy of another
// row, whose envelope is of no use here, if their lengths agree. If not, the plaintext may be the
// work of a trigger or of a new default, and neither can safely be discarded.
func (t *Target) clearOtherColumn(c *TreatedColumn) (insert, update []string) {
	plain, sealed := c.Name, c.Seal.Into
	// An insert that names only the envelope gets the plaintext column's default as well.
	defaulted := "false"
	switch {
	case c.Old.Volatile:
		defaulted = "true"
	case c.Old.Default != "":
		defaulted = fmt.Sprintf("record_image_eq(ROW(NEW.%s), ROW((%s)::%s))", pg.Quote(plain), c.Old.Default, c.Old.Type)
	}
	length := "octet_length(" + c.Old.PlainSQL("NEW") + ")"
	if c.Old.IsVector() {
		length = "4 * cardinality(NEW." + pg.Quote(plain) + "::real[])"
	}
	insert = []string{
		fmt.Sprintf("IF %s AND %s THEN", isSet(plain), isSet(sealed)),
		fmt.Sprintf("  IF %s THEN %s", defaulted, unset(plain)),
		fmt.Sprintf("  ELSIF octet_length(NEW.%s) = %s + %d THEN %s", pg.Quote(sealed), length, envelope.Overhead, unset(sealed)),
		"  ELSE " + raise("%s.%s and %s were given different values; write one, or run expand again if the default has changed", t, plain, sealed),
		"  END IF;",
		"END IF;",
	}
	wins := func(a, b string) string {
		return fmt.Sprintf("%s AND (NOT %s OR %s AND %s)", written(a), written(b), isSet(a), pg.Changed(a))
	}
	update = []string{
		fmt.Sprintf("IF %s THEN", wins(plain, sealed)), "  " + unset(sealed),
		fmt.Sprintf("ELSIF %s THEN", wins(sealed, plain)), "  " + unset(plain),
		"END IF;",
	}
	return insert, update
}

// requirePlaintext lets a blinded value be written alone or with its token, but never a token alone:
// the unique index on the plaintext is the only one that every release fills.
func (t *Target) requirePlaintext(c *TreatedColumn) (insert, update []string) {
	alone := raise("until the conversion is enforced, write %s.%s together with %s", t, c.Name, strings.Join(c.Into(), " and "))
	if t.Record.Reverting {
		alone = unset(c.Name) // a release that knows only tokens may still be running
	}
	var anyWritten, anyNew []string
	for _, into := range c.Into() {
		anyWritten, anyNew = append(anyWritten, written(into)), append(anyNew, isSet(into)+" AND "+pg.Changed(into))
	}
	insert = []string{fmt.Sprintf("IF NOT %s AND (%s) THEN", isSet(c.Name), pg.Each(c.Into(), "NEW.% IS NOT NULL", " OR ")), "  " + alone, "END IF;"}
	update = []string{
		fmt.Sprintf("IF NOT %s AND (%s) OR NOT %s AND (%s) THEN", written(c.Name), strings.Join(anyWritten, " OR "), isSet(c.Name), strings.Join(anyNew, " OR ")),
		"  " + alone,
		fmt.Sprintf("ELSIF %s THEN", written(c.Name)),
	}
	for _, into := range c.Into() {
		update = append(update, fmt.Sprintf("  IF NOT %s AND (%s OR NOT %s) THEN %s END IF;", pg.Changed(into), pg.Changed(c.Name), named(into), unset(into)))
	}
	return insert, append(update, "END IF;")
}

// refusePlaintext raises its own error because a CHECK's would quote the row, into the server's
// log. A blinded value that comes with its token is let through and discarded, so that one release
// can run both before and after enforce.
func (t *Target) refusePlaintext(c *TreatedColumn) (insert, update []string) {
	refuse := "  " + raise("%s.%s no longer takes plaintext; write %s", t, c.Name, strings.Join(c.Into(), " and "))
	inserted, replaced := isSet(c.Name), isSet(c.Name)+" AND "+pg.Changed(c.Name)
	if c.Blind != nil {
		inserted += " AND (" + pg.Each(c.Into(), "NEW.% IS NULL", " OR ") + ")"
		replaced = inserted
	}
	var allWritten []string
	for _, into := range c.Into() {
		allWritten = append(allWritten, written(into))
	}
	insert = []string{fmt.Sprintf("IF %s THEN", inserted), refuse, "END IF;"}
	update = []string{
		fmt.Sprintf("IF %s AND (NOT (%s) OR %s) THEN", written(c.Name), strings.Join(allWritten, " AND "), replaced), refuse,
		fmt.Sprintf("ELSIF %s THEN", strings.Join(allWritten, " AND ")), "  " + unset(c.Name),
		"END IF;",
	}
	return insert, update
}

func isSet(column string) string { return fmt.Sprintf("(NEW.%s IS NOT NULL)", pg.Quote(column)) }

func unset(column string) string { return fmt.Sprintf("NEW.%s := NULL;", pg.Quote(column)) }

func named(column string) string { return fmt.Sprintf("(strpos(named, '%s') > 0)", tag(column)) }

// written also covers a change made by one of the host's own triggers.
func written(column string) string {
	return fmt.Sprintf("(%s OR %s)", named(column), pg.Changed(column))
}

func raise(format string, args ...any) string {
	return fmt.Sprintf("RAISE check_violation USING MESSAGE = %s;", pg.Literal("sealdex: "+fmt.Sprintf(format, args...)))
}

func indent(margin string, lines []string) string { return margin + strings.Join(lines, "\n"+margin) }

// clearSQL picks the keys that stay in the clear out of a JSON value.
func (c *TreatedColumn) clearSQL(value string) string {
	keys := make([]string, len(c.Seal.Clear))
	for i, key := range c.Seal.Clear {
		keys[i] = pg.Literal(key)
	}
	return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN (SELECT coalesce(jsonb_object_agg(sealdex_key, %[1]s::jsonb -> sealdex_key), '{}') "+
		"FROM unnest(ARRAY[%s]) sealdex_key WHERE %[1]s::jsonb -> sealdex_key IS NOT NULL) END", value, strings.Join(keys, ", "))
}
