package sealrow

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"log/slog"
	"reflect"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/base"
)

// Value marks a field as sealed. The program sees a T, and the database sees only an envelope: a
// driver refuses a Value until [Table.Seal] has sealed it. The zero Value is NULL.
type Value[T any] struct {
	plain T
	cell
}

// Text names the commonest Value, for tools such as sqlc that take no type argument.
type Text = Value[string]

// Bytes is the same for bytea, and for JSON as it was written.
type Bytes = Value[[]byte]

// A cell is the part of a Value that does not depend on its type.
type cell struct {
	state    state
	present  bool // the plaintext is not NULL
	envelope engine.Ciphertext
}

type state int

const (
	unset   state = iota
	scanned       // only the envelope is known
	changed       // only the plaintext is known
	opened        // both are, and the row has been stored
	sealed        // both are
)

// Of returns a value to be sealed.
func Of[T any](plain T) Value[T] {
	return Value[T]{plain, cell{state: changed, present: true}}
}

// Null returns NULL, to replace a value with.
func Null[T any]() Value[T] { return Value[T]{cell: cell{state: changed}} }

var (
	errNotOpened = base.Errorf(base.ErrInvalid, "the value has not been opened; pass its row to Open after scanning it")
	errNotSealed = base.Errorf(base.ErrInvalid, "the value has not been sealed; pass its row to Seal before writing it")
)

// Get returns the plaintext, or T's zero value for NULL. It fails if the row has been scanned and
// not opened.
func (v Value[T]) Get() (T, error) {
	if v.state == scanned {
		return v.plain, errNotOpened
	}
	return v.plain, nil
}

// IsNull reports whether the value is NULL. An empty one is not.
func (v Value[T]) IsNull() bool { return !v.present && v.envelope.IsNull() }

// String prints the plaintext, which is empty for NULL, or else the size of an unopened envelope.
func (v Value[T]) String() string {
	switch {
	case v.state == scanned:
		return v.envelope.String()
	case !v.present:
		return ""
	}
	return fmt.Sprint(v.plain)
}

// GoString keeps the plaintext out of a driver's errors, which print an argument with %#v.
func (v Value[T]) GoString() string { return "sealrow.Value{" + v.envelope.String() + "}" }

// LogValue keeps the plaintext out of a log, when the value is an attribute by itself.
func (v Value[T]) LogValue() slog.Value { return slog.StringValue("sealed") }

// Value implements [driver.Valuer]. It gives the envelope.
func (v Value[T]) Value() (driver.Value, error) {
	if v.present && v.envelope.IsNull() {
		return nil, errNotSealed
	}
	return v.envelope.Value()
}

// Scan implements database/sql's Scanner. It takes the envelope's column.
func (v *Value[T]) Scan(src any) error {
	*v = Value[T]{cell: cell{state: scanned}}
	return v.envelope.Scan(src)
}

// MarshalJSON gives the plaintext, as a field of type T would.
func (v Value[T]) MarshalJSON() ([]byte, error) {
	plain, err := v.Get()
	if err != nil || !v.present {
		return []byte("null"), err
	}
	return json.Marshal(plain)
}

// UnmarshalJSON reverses MarshalJSON, and leaves a value to be sealed.
func (v *Value[T]) UnmarshalJSON(text []byte) error {
	*v = Value[T]{cell: cell{state: changed, present: string(text) != "null"}}
	return json.Unmarshal(text, &v.plain)
}

// marked is a pointer to a Value of any type.
type marked interface {
	parts() (*cell, reflect.Value)
}

func (v *Value[T]) parts() (*cell, reflect.Value) {
	return &v.cell, reflect.ValueOf(&v.plain).Elem()
}
