package postgres

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
)

// maxIdentifier is the length in bytes at which Postgres silently cuts a name.
const maxIdentifier = 63

// A schemaName is the name of the engine's schema.
type schemaName string

func (n schemaName) check() error {
	if len(n) > maxIdentifier || !utf8.ValidString(string(n)) || strings.ContainsAny(string(n), "\x00$") {
		return base.Errorf(base.ErrInvalid, "the name of the Postgres schema must be at most %d bytes of UTF-8, without NUL or $; choose another", maxIdentifier)
	}
	return nil
}

// object returns the quoted name of something in the schema.
func (n schemaName) object(name string) string { return pgx.Identifier{string(n), name}.Sanitize() }

// sql fills in a statement's "{schema}".
func (n schemaName) sql(statement string) string {
	return strings.ReplaceAll(statement, "{schema}", quote(string(n)))
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

// Literal quotes a string for a statement that takes no parameters.
func Literal(s string) string {
	quoted := "'" + strings.ReplaceAll(s, "'", "''") + "'"
	if strings.Contains(s, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

// dollarQuoted quotes the body of a function or a block, whatever it holds.
func dollarQuoted(body string) string {
	tag := "$sealdex"
	for strings.Contains(body, tag+"$") {
		tag += "_"
	}
	return tag + "$\n" + body + "\n" + tag + "$"
}

// TableName splits a declared name, "schema.table" or "table".
func TableName(declared string) pgx.Identifier {
	if schema, table, ok := strings.Cut(declared, "."); ok {
		return pgx.Identifier{schema, table}
	}
	return pgx.Identifier{"public", declared}
}

// lock returns the key of one of the schema's advisory locks, which last for a transaction.
func (n schemaName) lock(name string) int64 {
	sum := sha256.Sum256([]byte("sealdex\x00" + string(n) + "\x00" + name))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}
