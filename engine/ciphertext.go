package engine

import (
	"bytes"
	"database/sql/driver"
	"encoding/json"
	"fmt"

	"github.com/sealdex/sealdex/internal/base"
)

// Ciphertext is an envelope on its way to or from a bytea column. It is an argument and a scan
// target for pgx, database/sql and sqlc, and it is inert: only [Field.Open] decrypts. Plaintext
// cannot be assigned to it by mistake. The zero Ciphertext is NULL.
type Ciphertext struct {
	envelope []byte
}

// IsNull reports whether c is NULL. A sealed empty value is not.
func (c Ciphertext) IsNull() bool { return c.envelope == nil }

// Bytes returns the envelope, or nil for NULL. [Ciphertext.Scan] takes it back.
func (c Ciphertext) Bytes() []byte { return c.envelope }

// Value implements [driver.Valuer].
func (c Ciphertext) Value() (driver.Value, error) {
	if c.IsNull() {
		return nil, nil
	}
	return c.envelope, nil
}

// Scan implements database/sql's Scanner. It copies a []byte, and takes nil as NULL.
func (c *Ciphertext) Scan(src any) error {
	envelope, ok := src.([]byte)
	if !ok && src != nil {
		return base.Errorf(base.ErrInvalid, "a Ciphertext cannot be scanned from a %T; select a bytea column", src)
	}
	c.envelope = bytes.Clone(envelope)
	return nil
}

// MarshalJSON gives the envelope in base64, or null.
func (c Ciphertext) MarshalJSON() ([]byte, error) { return json.Marshal(c.envelope) }

// UnmarshalJSON reverses MarshalJSON.
func (c *Ciphertext) UnmarshalJSON(text []byte) error {
	c.envelope = nil
	return json.Unmarshal(text, &c.envelope)
}

// String gives only the size.
func (c Ciphertext) String() string {
	if c.IsNull() {
		return "NULL"
	}
	return fmt.Sprintf("sealed(%d bytes)", len(c.envelope))
}
