package convert

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/pg"
)

// A column is emptied, in a row, once its value is only in its envelope. SQL that reads it finds
// NULL, and whatever is worked out from that NULL must not replace content.
//
// A trigger sees the same OLD and NEW for SET body = '!' as for SET body = concat(body, '!').
// Refusing both would break the edits of the release that still writes plaintext, during a rolling
// deploy and after a rollback. Only the statement's text tells them apart. So in a row with an emptied
// column, a converted column takes plaintext only if the text shows that value to be
//
//   - given: a constant or a parameter, directly or through an upsert's VALUES; or
//   - computed by Postgres's own functions and operators, from other tables and from columns of the
//     row that are named one by one and are not emptied.
//
// Anything else is refused, whether or not it does read the column. With body emptied:
//
//	SET title = $1 WHERE id = mine()                      given
//	SET title = upper(title)                              computed from a column that has its value
//	SET body = v.body FROM unnest($1, $2) v(id, body)     computed from another relation
//	SET title = left(body, 20)                            refused: it reads body
//	SET body = $1 WHERE body IS NULL                      refused: it takes the row for empty
//	SET body = append_note(id, $1)                        refused: the host's function may read body
//	SET title = to_jsonb(notes) ->> $1                    refused: the whole row holds body
//	SELECT retitle(1)                                     refused: the text does not show the write
//
// The same goes for a NULL that replaces an envelope or a token, which is what
// SET body_sealed = convert_to(body, 'UTF8') comes to.
//
// A trigger of the host's that assigns to the column is held to the second test. A host that knows
// better says so with trustSetting.
//
// The judgement is in the trigger's own body, since a writer's role may have no right to name a
// function in the engine's schema.
//
//go:embed overwrite.sql
var judgement string

const trustSetting = "sealdex.trust_writes"

//go:embed lexer.sql
var lexer string

var commentLines = regexp.MustCompile(`(?m)^\s*-- .*\n`)

// fill puts the lexer into a block, and then each of the pairs' second strings in place of its first.
func fill(block string, pairs ...string) string {
	block = strings.Replace(block, "{lex}", "\n"+lexer, 1)
	return strings.NewReplacer(pairs...).Replace(strings.TrimSpace(commentLines.ReplaceAllString(block, "")))
}

// refuseComputed returns the rules above. They come before any that changes NEW.
func (t *Target) refuseComputed() []string {
	note := func(list, column string) string {
		return fmt.Sprintf("sealdex_%s := sealdex_%[1]s || %s::text;", list, pg.Literal(column))
	}
	var findWritten, findEmptied []string
	for _, c := range t.within(Expanded, Scrubbed) {
		into := c.Into()[0]
		if c.State == Expanded {
			// Beside a new envelope the plaintext is discarded, or refused.
			changed := written(c.Name) + " AND " + pg.Changed(c.Name, into) + " AND NOT " + isNew(into)
			findWritten = append(findWritten, when(changed,
				note("written", c.Name), "IF "+named(c.Name)+" THEN "+note("named", c.Name)+" END IF;")...)
		}
		for _, cleared := range c.Into() {
			lost := fmt.Sprintf("NOT %s AND %s AND NOT %s", isSet(cleared), pg.Changed(cleared), isNew(c.Name))
			findWritten = append(findWritten, when(lost,
				note("written", cleared), "IF "+named(cleared)+" THEN "+note("named", cleared)+" END IF;")...)
		}
		findEmptied = append(findEmptied, when(isEmptied(c),
			note("emptied", c.Name),
			fmt.Sprintf("IF %s THEN %s END IF;", isSet(c.Name), note("replaced", c.Name)),
			fmt.Sprintf("IF NOT %s OR %s AND %s THEN %s END IF;", named(c.Name), named(into), isSet(into), note("untouched", c.Name)))...)
	}
	if findWritten == nil {
		return nil
	}

	// A batch has a long text and many rows, so the cases that have passed are kept until the next statement.
	judge := slices.Concat([]string{
		// Past this function's own frame, the stack shows any function that the write is in.
		"GET DIAGNOSTICS sealdex_text = PG_CONTEXT;",
		"sealdex_nested := split_part(sealdex_text, chr(10), 2) !~ '^$|^(unnamed )?portal ';",
		"sealdex_statement := extract(epoch FROM statement_timestamp()) || ':';",
		"sealdex_text := ROW(TG_RELID, sealdex_nested, sealdex_written, sealdex_named, sealdex_emptied, sealdex_replaced, sealdex_untouched);",
		"sealdex_passed := coalesce(current_setting('sealdex.passed', true), '');",
		"IF NOT starts_with(sealdex_passed, sealdex_statement) THEN sealdex_passed := sealdex_statement; END IF;",
	}, when("strpos(sealdex_passed, sealdex_text) = 0", append(t.judgementSQL(),
		"PERFORM set_config('sealdex.passed', sealdex_passed || sealdex_text, true);")...))

	return slices.Concat([]string{
		"DECLARE",
		"  sealdex_written text[] := '{}';   -- converted columns whose value this write changes",
		"  sealdex_named text[] := '{}';     -- those of them that the statement sets, and not a trigger alone",
		"  sealdex_emptied text[] := '{}';   -- columns that had only an envelope",
		"  sealdex_replaced text[] := '{}';  -- those of them that now have plaintext",
		"  sealdex_untouched text[] := '{}'; -- those of them that the statement may have left NULL",
		"  sealdex_copies text[] := " + arraySQL(t.Spec.Drop) + "::text[];",
		"  sealdex_statement text; sealdex_nested boolean; sealdex_passed text;",
		"BEGIN",
	}, findWritten, when("sealdex_written <> '{}'", findEmptied...),
		when("sealdex_emptied <> '{}' AND current_setting('"+trustSetting+"', true) IS DISTINCT FROM 'on'", judge...), []string{"END;"})
}

func (t *Target) judgementSQL() []string {
	refuse := func(message, emptied string) string {
		return fmt.Sprintf("RAISE check_violation USING MESSAGE = format(%s, %s, %s, column_name);",
			pg.Literal("sealdex: this row of %s has %s only in its envelope, "+message), pg.Literal(t.String()), emptied)
	}
	return strings.Split(fill(judgement,
		"{refuse a read}", refuse("so a statement or trigger that reads it to write %s finds NULL; open the value in the host, and write all of it", "blank"),
		"{refuse the unknown}", refuse("and the new %s may have been computed from that NULL, by a function, trigger, view, operator, cast or whole row; "+
			"pass the value as a parameter of a plain UPDATE or, if nothing reads %2$s, first run SET LOCAL "+trustSetting+" = on", "array_to_string(sealdex_emptied, ', ')"),
	), "\n")
}

// refuseZero stops an ORM from saving the zero value that it loaded from an emptied column.
func (t *Target) refuseZero(c *TreatedColumn) []string {
	if c.Seal == nil {
		return nil
	}
	plain, sealed := c.Name, c.Seal.Into
	return when(fmt.Sprintf("%s AND %s AND NOT %s AND %s", isEmptied(c), isSet(sealed), isNew(sealed), isZero(c)),
		raise("this row of %s has its only copy in %s; to keep it, leave %s out or NULL, and to replace it, set %[2]s to NULL as well", t, sealed, plain))
}

func isEmptied(c *TreatedColumn) string {
	return fmt.Sprintf("(OLD.%s IS NULL AND OLD.%s IS NOT NULL)", pg.Quote(c.Name), pg.Quote(c.Into()[0]))
}
