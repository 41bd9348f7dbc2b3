package pg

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

// Schema is the name of the schema that holds an instance's tables and trigger functions.
type Schema string

// Check refuses a name that Postgres would alter, or that could end a quoted body.
func (s Schema) Check() error {
	if len(s) > maxIdentifier || !utf8.ValidString(string(s)) || strings.ContainsAny(string(s), "\x00$") {
		return base.Errorf(base.ErrInvalid, "the name of the Postgres schema must be at most %d bytes of UTF-8, without NUL or $; choose another", maxIdentifier)
	}
	return nil
}

// Object returns the quoted name of something in the schema.
func (s Schema) Object(name string) string { return pgx.Identifier{string(s), name}.Sanitize() }

// SQL fills in a statement's "{schema}".
func (s Schema) SQL(statement string) string {
	return strings.ReplaceAll(statement, "{schema}", Quote(string(s)))
}

// Lock returns the key of one of the schema's advisory locks, which last for a transaction.
func (s Schema) Lock(name string) int64 {
	sum := sha256.Sum256([]byte("sealdex\x00" + string(s) + "\x00" + name))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}
