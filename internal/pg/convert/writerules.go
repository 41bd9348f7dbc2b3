package convert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/pg"
)

// These rules, in PL/pgSQL, decide what a write means while a value may be in the column body or in
// body_sealed. SQL cannot open an envelope, so it cannot compare the two. Wherever a statement could
// mean more than one thing, and one of them would destroy the only copy of a value, it is refused.
//
// Take a row that holds "hello" in its envelope alone:
//
//	SET body = 'bye'                         "bye", and the envelope is cleared
//	SET body_sealed = <bye>                  "bye"
//	SET body = '', body_sealed = <bye>       "bye": the empty string is a struct's unused field
//	SET body = '', body_sealed = <hello>     refused: an unused field, or a wish to empty it?
//	SET body = '', body_sealed = NULL        ""
//	SET body = body || '!'                   refused: it comes to NULL
//	SET body = coalesce(body, '') || '!'     refused: it comes to "!"
//	SET body = 'a', body_sealed = <b>        refused
//
// Once the conversion is enforced, only the second and third are left.

func (t *Target) rules(c *TreatedColumn) (insert, update []string) {
	switch {
	case c.State >= Enforced:
		insert, update = t.refusePlaintext(c)
		return insert, append(update, t.followKey(c)...)
	case c.Blind != nil:
		insert, update = t.requirePlaintext(c)
	default:
		insert, update = t.insertOneColumn(c), t.clearOtherColumn(c)
	}
	update = slices.Concat(t.refuseErasure(c.Name, c.Into()[0]), t.refuseErasure(c.Into()[0], c.Name), t.refuseZero(c), update, t.followKey(c), t.followTenant(c))
	if c.keepsClear() {
		copyClear := fmt.Sprintf("IF %s THEN NEW.%s := %s; END IF;",
			isSet(c.Name)+" OR NOT "+isSet(c.Seal.Into), pg.Quote(c.Seal.ClearInto), c.clearSQL("NEW."+pg.Quote(c.Name)))
		insert = append(insert, copyClear)
		update = append(update, when(written(c.Name)+" OR "+written(c.Seal.Into), copyClear)...)
	}
	return insert, update
}

// refuseErasure stops a NULL that is put in the empty column of a pair from clearing the other. It
// is what SET a = a || $1 and SET a = coalesce($1, a) come to when the value is in b.
func (t *Target) refuseErasure(a, b string) []string {
	return when(fmt.Sprintf("%s AND NOT %s AND NOT %s AND %s AND NOT %s", named(a), isSet(a), pg.Changed(a), isSet(b), written(b)),
		raise("this row of %s has its value in %s, not %s; to clear it, set both to NULL", t, b, a))
}

// followKey keeps an envelope from outliving the record key to which it is bound.
func (t *Target) followKey(c *TreatedColumn) []string {
	key := t.stored(t.Spec.Key)
	if c.Seal == nil || key == nil {
		return nil
	}
	action := raise("%s.%s is bound to the row's key; seal the value again for the new key", t, c.Seal.Into)
	if c.State == Expanded {
		action = fmt.Sprintf("IF %s THEN %s ELSE %s END IF;", isSet(c.Name), unset(c.Seal.Into), action)
	}
	// A key that was changed where there was no guard may be put back.
	unbound := fmt.Sprintf("%s OR (%s) IS NOT TRUE", isVersion1(c), t.fitsSQL(c))
	return when(fmt.Sprintf("%s AND %s AND NOT %s", pg.Changed(key...), isSet(c.Seal.Into), pg.Changed(c.Seal.Into)), when(unbound, action)...)
}

// fitsSQL is the condition that the new row's envelope is not bound to another.
func (t *Target) fitsSQL(c *TreatedColumn) string {
	guarded, err := t.guard()
	if err != nil {
		return "true" // of a key that nothing can be sealed for, which blocks expand
	}
	return guarded.FitsSQL(c.Name, "NEW")
}

// followTenant lets a release that writes only plaintext give a row to another tenant. Backfill then
// seals it for that one. A row that has no plaintext is left for the guard to refuse.
func (t *Target) followTenant(c *TreatedColumn) []string {
	read := t.stored(t.ColumnsOf(t.tenantSources()...))
	if read == nil {
		return nil
	}
	var clearStale []string
	for _, into := range c.Into() {
		clearStale = append(clearStale, "IF NOT "+pg.Changed(into)+" THEN "+unset(into)+" END IF;")
	}
	return when(isSet(c.Name)+" AND "+pg.Changed(read...), when("("+t.tenantSQL("OLD")+") <> ("+t.tenantSQL("NEW")+")", clearStale...)...)
}

// stored leaves out generated columns, which a BEFORE trigger cannot read.
func (t *Target) stored(columns []string) (stored []string) {
	for _, name := range columns {
		if c := t.Column(name); c != nil && !c.Generated {
			stored = append(stored, name)
		}
	}
	return stored
}

// insertOneColumn settles an insert that has both columns.
//
// If the plaintext is a zero value or the column's default, the host gave only the envelope. Otherwise
// an envelope that is bound to another row shows a copy of that row, and is of no use here. One that
// is bound to this row is kept beside the plaintext, as when the row is restored or changes partition,
// and verify compares them. An envelope of version 1 does not show what it is bound to.
func (t *Target) insertOneColumn(c *TreatedColumn) []string {
	return when(isSet(c.Name)+" AND "+isSet(c.Seal.Into), slices.Concat(findFiller(c), []string{
		"IF sealdex_filled THEN " + unset(c.Name),
		"ELSIF " + isVersion1(c) + " THEN " + raise("%s.%s was given together with an old envelope, which may be another row's; leave %s out, or run sealdex keys reencrypt", t, c.Name, c.Seal.Into),
		"ELSIF NOT (" + t.fitsSQL(c) + ") THEN " + unset(c.Seal.Into),
		"END IF;",
	})...)
}

// findFiller sets sealdex_filled if an insert's plaintext is a zero value, or the default that the
// column has now. A volatile default cannot be worked out again, so any value may be its doing.
func findFiller(c *TreatedColumn) []string {
	return append([]string{"sealdex_filled := " + isZero(c) + ";"}, when("NOT sealdex_filled",
		"SELECT format('SELECT record_image_eq(ROW($1), ROW((%s)::%s))', pg_get_expr(adbin, adrelid), format_type(atttypid, atttypmod)),",
		"  EXISTS (SELECT FROM regexp_matches(adbin::text, ':funcid ([0-9]+)', 'g') call JOIN pg_proc p ON p.oid = call[1]::oid WHERE provolatile = 'v')",
		"INTO sealdex_text, sealdex_filled FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum",
		"WHERE adrelid = coalesce(pg_partition_root(TG_RELID), TG_RELID) AND attname = "+pg.Literal(c.Name)+";",
		"IF sealdex_filled THEN sealdex_filled := NOT "+isVersion1(c)+";",
		"ELSIF FOUND THEN EXECUTE sealdex_text INTO sealdex_filled USING NEW."+pg.Quote(c.Name)+";",
		"END IF;")...)
}

// clearOtherColumn leaves the value in the column that an update wrote.
func (t *Target) clearOtherColumn(c *TreatedColumn) []string {
	plain, sealed := c.Name, c.Seal.Into
	wins := func(a, b string) string {
		return fmt.Sprintf("%s AND (NOT %s OR %s)", written(a), written(b), isNew(a))
	}
	var moved []string
	if partitionKey := t.stored(t.PartitionKey); partitionKey != nil {
		// The row is about to be inserted in its new partition, where this would pass for a copy.
		moved = when(pg.Changed(partitionKey...)+" AND "+isSet(plain)+" AND "+isVersion1(c), unset(sealed))
	}
	return append([]string{
		"IF " + isNew(sealed) + " AND " + isZero(c) + " THEN " + unset(plain),
		"ELSIF " + isNew(sealed) + " AND " + isNew(plain) + " THEN " + raise("%s.%s and %s were both given new values, which may differ; write one, and set the other to NULL", t, plain, sealed),
		"ELSIF " + wins(plain, sealed) + " THEN " + unset(sealed),
		"ELSIF " + wins(sealed, plain) + " THEN " + unset(plain),
		"END IF;",
	}, moved...)
}

// requirePlaintext lets a blinded value be written alone or with its token, but never a token alone:
// the unique index on the plaintext is the only one that every release fills.
func (t *Target) requirePlaintext(c *TreatedColumn) (insert, update []string) {
	alone := raise(tokenAlone+" %s.%s together with %s", t, c.Name, strings.Join(c.Into(), " and "))
	if t.Record.Reverting {
		alone = unset(c.Name) // a release that knows only tokens may still be running
	}
	insert = when(fmt.Sprintf("NOT %s AND %s", isSet(c.Name), join(c.Into(), isSet, " OR ")), alone)
	update = []string{
		fmt.Sprintf("IF NOT %s AND %s OR NOT %s AND %s THEN", written(c.Name), join(c.Into(), written, " OR "), isSet(c.Name), join(c.Into(), isNew, " OR ")),
		"  " + alone,
		fmt.Sprintf("ELSIF %s THEN", written(c.Name)),
	}
	for _, into := range c.Into() {
		update = append(update, fmt.Sprintf("  IF NOT %s AND (%s OR NOT %s) THEN %s END IF;", pg.Changed(into), pg.Changed(c.Name), named(into), unset(into)))
	}
	return insert, append(update, "END IF;")
}

const tokenAlone = "until the conversion is enforced, write"

// refusePlaintext lets two things through, to be discarded: a zero value beside a new envelope, and a
// blinded value beside its token, so that one release can run both before and after enforce.
func (t *Target) refusePlaintext(c *TreatedColumn) (insert, update []string) {
	inserted, replaced := isSet(c.Name)+" AND NOT "+join(c.Into(), isSet, " AND "), ""
	if c.Blind != nil {
		replaced = inserted
	} else {
		inserted = fmt.Sprintf("%s AND NOT (%s AND %s)", isSet(c.Name), isSet(c.Seal.Into), isZero(c))
		replaced = fmt.Sprintf("%s AND NOT (%s AND %s)", isNew(c.Name), isNew(c.Seal.Into), isZero(c))
	}
	allWritten := join(c.Into(), written, " AND ")
	return when(inserted, t.noPlaintext(c)), []string{
		fmt.Sprintf("IF %s AND (NOT %s OR %s) THEN %s", written(c.Name), allWritten, replaced, t.noPlaintext(c)),
		fmt.Sprintf("ELSIF %s THEN %s", allWritten, unset(c.Name)),
		"END IF;",
	}
}

// discardPlaintext ends every write to an enforced column, a job's and a replica's too. It lets no
// plaintext reach the CHECK, which would refuse any update of a row that scrub has yet to reach, and
// quote the row in the server's log.
func (t *Target) discardPlaintext(c *TreatedColumn) []string {
	return when(isSet(c.Name),
		fmt.Sprintf("IF NOT %s OR TG_OP = 'UPDATE' AND %s THEN %s END IF;", join(c.Into(), isSet, " AND "), pg.Changed(c.Name), t.noPlaintext(c)),
		unset(c.Name))
}

func (t *Target) noPlaintext(c *TreatedColumn) string {
	return raise("%s.%s no longer takes plaintext; write %s, and leave %[2]s out or NULL", t, c.Name, strings.Join(c.Into(), " and "))
}

func when(condition string, statements ...string) []string {
	lines := []string{"IF " + condition + " THEN"}
	for _, statement := range statements {
		lines = append(lines, "  "+statement)
	}
	return append(lines, "END IF;")
}

// join applies a condition to each column.
func join(columns []string, condition func(string) string, operator string) string {
	parts := make([]string, len(columns))
	for i, column := range columns {
		parts[i] = condition(column)
	}
	return "(" + strings.Join(parts, operator) + ")"
}

func isSet(column string) string { return fmt.Sprintf("(NEW.%s IS NOT NULL)", pg.Quote(column)) }

func isNew(column string) string {
	return fmt.Sprintf("(%s AND %s)", isSet(column), pg.Changed(column))
}

func unset(column string) string { return fmt.Sprintf("NEW.%s := NULL;", pg.Quote(column)) }

func named(column string) string { return fmt.Sprintf("(strpos(named, '%s') > 0)", tag(column)) }

// written also covers a change made by one of the host's own triggers.
func written(column string) string {
	return fmt.Sprintf("(%s OR %s)", named(column), pg.Changed(column))
}

func isVersion1(c *TreatedColumn) string {
	return hasVersion("NEW."+pg.Quote(c.Seal.Into), envelope.Version1)
}

// hasVersion is the condition that an envelope or a token begins with that byte.
func hasVersion(column string, version byte) string {
	return fmt.Sprintf("(substring(%s FOR 1) = decode('%02x', 'hex'))", column, version)
}

// isZero is the condition that the plaintext is what a struct's field holds when it was loaded from
// NULL, or never set.
func isZero(c *TreatedColumn) string {
	value, test := c.Old.SQL("NEW"), "%s::text = ''"
	switch {
	case c.Old.Array:
		test = "cardinality(%s) = 0"
	case c.Old.Is("bytea", "text", "varchar"):
		test = "octet_length(%s) = 0"
	case c.Old.Is("json", "jsonb"):
		test = `%s::text IN ('null', '{}', '[]', '""')`
	case c.Old.Is("int2", "int4", "int8", "numeric", "float4", "float8"):
		test = "%s = 0"
	case c.Old.Is("bool"):
		test = "NOT %s"
	case c.Old.Is("date", "timestamp", "timestamptz"):
		test = "%s BETWEEN '0001-12-30 BC' AND '0001-01-02'" // in any time zone
	case c.Old.Is("uuid"):
		test = "%s = '00000000-0000-0000-0000-000000000000'"
	}
	return "((" + fmt.Sprintf(test, value) + ") IS TRUE)"
}

func raise(format string, args ...any) string {
	return fmt.Sprintf("RAISE check_violation USING MESSAGE = %s;", pg.Literal("sealdex: "+fmt.Sprintf(format, args...)))
}

// clearSQL picks the keys that stay in the clear out of a JSON value.
func (c *TreatedColumn) clearSQL(value string) string {
	keys := make([]string, len(c.Seal.Clear))
	for i, key := range c.Seal.Clear {
		keys[i] = pg.Literal(key)
	}
	return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN (SELECT coalesce(jsonb_object_agg(sealdex_key, %[1]s::jsonb -> sealdex_key), '{}') "+
		"FROM unnest(ARRAY[%s]) sealdex_key WHERE %[1]s::jsonb -> sealdex_key IS NOT NULL) END", value, strings.Join(keys, ", "))
}
