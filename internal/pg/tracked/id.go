package tracked

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// A keyType is how the values of a column become canonical text, and how text finds them again.
type keyType struct {
	// cast is the type in which values are compared, so that an index on the column serves.
	cast string
	// input returns text as the cast reads it. It refuses what no value's canonical text could be.
	input func(text string) (string, bool)
}

var (
	integerKey = keyType{"bigint", func(text string) (string, bool) {
		n, err := strconv.ParseInt(text, 10, 64)
		return text, err == nil && strconv.FormatInt(n, 10) == text
	}}
	uuidKey = keyType{"uuid", func(text string) (string, bool) {
		return text, len(text) == 36 && uuid.Validate(text) == nil && strings.ToLower(text) == text
	}}
	bytesKey = keyType{"bytea", func(text string) (string, bool) {
		_, err := hex.DecodeString(text)
		return `\x` + text, err == nil && strings.ToLower(text) == text
	}}
	textKey = keyType{"text", func(text string) (string, bool) {
		return text, pg.IsText(text)
	}}
)

// keyTypeOf returns textKey for a column of any other type.
func keyTypeOf(c *catalog.Column) keyType {
	switch {
	case c.Is("int2", "int4", "int8"):
		return integerKey
	case c.Is("uuid"):
		return uuidKey
	case c.Is("bytea"):
		return bytesKey
	case c.Is("bpchar"):
		return keyType{"bpchar", textKey.input}
	}
	return textKey
}

// operand returns the column as it is compared with its keyType's cast.
func operand(c *catalog.Column) string {
	if c.Category == "E" || c.Base == "citext" {
		return c.TextSQL("")
	}
	return c.SQL("")
}

// arrayParameter is the nth parameter as an array of the column's values, and arrayArgument makes
// one from their inputs. UUIDs travel as bytes, since the server is slow to parse them.
func arrayParameter(c *catalog.Column, n int) string {
	if c.Base == "uuid" {
		return fmt.Sprintf("$%d::uuid[]", n)
	}
	return fmt.Sprintf("$%d::text[]::%s[]", n, keyTypeOf(c).cast)
}

func arrayArgument(c *catalog.Column, inputs []string) any {
	if c.Base != "uuid" {
		return inputs
	}
	ids := make(pgtype.FlatArray[pgtype.UUID], len(inputs))
	for i, input := range inputs {
		id, err := uuid.Parse(input)
		ids[i] = pgtype.UUID{Bytes: id, Valid: err == nil}
	}
	return ids
}

// An ID may not hold NUL, so the parts of a composite one are escaped and joined by a slash.
var (
	escapePart   = strings.NewReplacer("%", "%25", "/", "%2F")
	unescapePart = strings.NewReplacer("%25", "%", "%2F", "/")
)

func idSQL(k catalog.Key, alias string) string {
	if len(k) == 1 {
		return k[0].TextSQL(alias)
	}
	return "(" + k.Join(" || '/' || ", func(c *catalog.Column) string {
		return "replace(replace(" + c.TextSQL(alias) + ", '%', '%25'), '/', '%2F')"
	}) + ")"
}

// splitID splits an ID into its parts, as their casts read them. It reports whether a row could
// have that ID.
func splitID(k catalog.Key, id string, parts []string) bool {
	for i, c := range k {
		part, ok := id, true
		if len(k) > 1 {
			var escaped string
			var more bool
			escaped, id, more = strings.Cut(id, "/")
			part = unescapePart.Replace(escaped)
			ok = more == (i < len(k)-1) && escapePart.Replace(part) == escaped
		}
		if ok {
			parts[i], ok = keyTypeOf(c).input(part)
		}
		if !ok {
			return false
		}
	}
	return true
}
