package convert

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sealdex/sealdex/internal/pg"
)

// refuseBlindOverwrite protects a row whose only copy is its envelope from plaintext that was worked
// out from the NULL beside it.
//
// A trigger sees the same OLD and NEW for SET body = '!' as for SET body = coalesce(body, ”) || '!'.
// Refusing both would break the edits of the release that still writes plaintext, during a rolling
// deploy and after a rollback. Only the statement's text tells them apart. So the write is let
// through if the text names the column nowhere but as a target, and either
//
//   - the statement sets the envelope to NULL, and so knows of it; or
//   - the text shows the assignment, no trigger had a hand in it, and it is not of a zero value.
//
// What the text does not show, as in a stored function, is thus refused.
func (t *Target) refuseBlindOverwrite(c *TreatedColumn) []string {
	if c.Seal == nil {
		return nil
	}
	name := `(?:` + regexp.QuoteMeta(pg.Quote(c.Name)) + `|\m` + regexp.QuoteMeta(c.Name) + `\M)`
	target := pg.Literal(`(?:\mset\s|,)\s*` + name + `\s*=`)
	notARead := pg.Literal(strings.Join([]string{
		`'(?:[^']|'')*'`, `--[^\n]*`, `/\*(?:[^*]|\*+[^*/])*\*+/`, // strings and comments
		`\minsert\s+into\s+[^\s(]+(?:\s+as\s+[^\s(]+)?\s*\([^)]*\)`,
		`\mreturning\M[^;)]*`,
		`\mexcluded"?\.` + name,
		`\mupdate\s+(?:only\s+)?(?!set\M)\S+`, name + `\.`, // the table may have the column's name
	}, "|"))

	// The host may add a trigger at any time, so this is asked of the catalogue as the row is written.
	extended := fmt.Sprintf("EXISTS (SELECT FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid WHERE tgrelid = TG_RELID AND tgtype & 19 = 19 "+
		"AND tgname !~ '^zz_sealdex_' AND prosrc ~* %s AND prosrc ~* %s)",
		pg.Literal(`\mold\s*\.\s*`+name), pg.Literal(`(?:;|\m(?:begin|then|else|loop)\M|\n)\s*new\s*\.\s*`+name+`\s*:?=|\minto\s+(?:strict\s+)?new\M`))
	unseen := "pg_trigger_depth() > 1 OR sealdex_text !~* " + target + " OR " + extended
	plain, sealed := c.Name, c.Seal.Into
	return when(fmt.Sprintf("%s AND OLD.%s IS NULL AND OLD.%s IS NOT NULL AND NOT %s", isSet(plain), pg.Quote(plain), pg.Quote(sealed), isNew(sealed)),
		"sealdex_text := regexp_replace(coalesce(current_query(), ''), "+notARead+", ' ', 'gi');",
		"IF regexp_replace(sealdex_text, "+target+", ' ', 'gi') ~* "+pg.Literal(name)+" THEN",
		"  "+raise("this row of %s has its value in %s, so a statement that reads %s finds NULL; open the value in the host, and write all of it", t, sealed, plain),
		"ELSIF "+isSet(sealed)+" AND ("+isZero(c)+" OR "+unseen+") THEN",
		"  "+raise("this row of %s has its only copy in %s; to keep it, leave %s out or NULL, and to replace it, set %[2]s to NULL as well", t, sealed, plain),
		"END IF;")
}
