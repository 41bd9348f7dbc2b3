package postgres

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sealdex/sealdex/internal/base"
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
		return text, utf8.ValidString(text) && strings.IndexByte(text, 0) < 0
	}}

	keyTypes = map[string]keyType{
		"int2": integerKey, "int4": integerKey, "int8": integerKey, "uuid": uuidKey, "bytea": bytesKey,
		"text": textKey, "varchar": textKey, "bpchar": {"bpchar", textKey.input}, "citext": textKey, "enum": textKey,
	}
)

// TextSQL returns the column as canonical text, the form that it has in a record key.
func (c Column) TextSQL(alias string) (string, error) {
	if _, ok := keyTypes[c.Base]; !ok {
		return "", base.Errorf(base.ErrInvalid, "column %q is %s, which has no canonical text; use a key of integers, UUIDs, text or bytes", c.Name, c.Type)
	}
	return c.text(alias), nil
}

func (c Column) text(alias string) string {
	if c.Base == "bytea" {
		return "encode(" + c.in(alias) + ", 'hex')"
	}
	return c.in(alias) + "::text"
}

// operand returns the column as it is compared with its keyType's cast.
func (c Column) operand() string {
	if c.Base == "enum" || c.Base == "citext" {
		return c.text("")
	}
	return c.in("")
}

// arrayParameter is the nth parameter as an array of the column's values, and arrayArgument makes
// one from their inputs. UUIDs travel as bytes, since the server is slow to parse them.
func (c Column) arrayParameter(n int) string {
	if c.Base == "uuid" {
		return fmt.Sprintf("$%d::uuid[]", n)
	}
	return fmt.Sprintf("$%d::text[]::%s[]", n, keyTypes[c.Base].cast)
}

func (c Column) arrayArgument(inputs []string) any {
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

// A key is the columns of a record key or of a record ID.
type key []Column

func (t *Table) key(names []string) (key, error) {
	k := make(key, len(names))
	for i, name := range names {
		if !t.has(name) {
			return nil, t.errNoColumn(name)
		}
		k[i] = t.Columns[name]
		if _, err := k[i].TextSQL(""); err != nil {
			return nil, err
		}
	}
	return k, nil
}

// KeySQL returns the canonical record key, as bytea since text cannot hold its separator.
func (t *Table) KeySQL(alias string, columns []string) (string, error) {
	k, err := t.key(columns)
	return k.recordKey(alias), err
}

// IDSQL returns the record ID, as text.
func (t *Table) IDSQL(alias string, columns []string) (string, error) {
	k, err := t.key(columns)
	return k.id(alias), err
}

func (k key) join(separator string, sql func(Column) string) string {
	parts := make([]string, len(k))
	for i, c := range k {
		parts[i] = sql(c)
	}
	return strings.Join(parts, separator)
}

func (k key) recordKey(alias string) string {
	return "(" + k.join(" || decode('00', 'hex') || ", func(c Column) string {
		return "convert_to(" + c.text(alias) + ", 'UTF8')"
	}) + ")"
}

// An ID may not hold NUL, so the parts of a composite one are escaped and joined by a slash.
var (
	escapePart   = strings.NewReplacer("%", "%25", "/", "%2F")
	unescapePart = strings.NewReplacer("%25", "%", "%2F", "/")
)

func (k key) id(alias string) string {
	if len(k) == 1 {
		return k[0].text(alias)
	}
	return "(" + k.join(" || '/' || ", func(c Column) string {
		return "replace(replace(" + c.text(alias) + ", '%', '%25'), '/', '%2F')"
	}) + ")"
}

// inputs splits an ID into its parts, as their casts read them. It reports whether a row could
// have that ID.
func (k key) inputs(id string, parts []string) bool {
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
			parts[i], ok = keyTypes[c.Base].input(part)
		}
		if !ok {
			return false
		}
	}
	return true
}
