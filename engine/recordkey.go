package engine

import (
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
)

// RecordKey is the identity that an envelope is bound to. [Key] makes one.
type RecordKey struct {
	text  string // the canonical parts, joined by NUL
	valid bool
	err   error
}

// Key returns the record key of a row: its primary key or another immutable unique key, and then
// its revision if it has one. A part is an integer, a string, a UUID ([16]byte too), a []byte, or
// a [driver.Valuer] that gives one. A UUID and its lower-case string make the same key, as do an
// integer and its digits. A nil, a float, a time or a string with NUL fails the call that gets the
// key.
func Key(parts ...any) RecordKey {
	var key RecordKey
	for i, part := range parts {
		text, err := canonical(part)
		if err != nil {
			return RecordKey{err: base.Errorf(base.ErrInvalid, "part %d of the record key %w", i+1, err)}
		}
		if i > 0 {
			text = key.text + "\x00" + text
		}
		key.text, key.valid = text, true
	}
	key.err = limit.CheckSize("record key", len(key.text), limit.RecordKey)
	return key
}

func canonical(part any) (string, error) {
	value := reflect.ValueOf(part)
	if !value.IsValid() || (value.Kind() == reflect.Pointer || value.Kind() == reflect.Slice) && value.IsNil() {
		return "", errors.New("is nil; use a key that is known before the row is written")
	}
	switch part := part.(type) {
	case uuid.UUID:
		return part.String(), nil
	case [16]byte:
		return uuid.UUID(part).String(), nil
	case driver.Valuer:
		inner, err := part.Value()
		if err != nil || !driver.IsValue(inner) {
			return "", fmt.Errorf("is a %T with no SQL value; pass an integer, string, UUID or bytes", part)
		}
		value = reflect.ValueOf(inner)
	}
	switch {
	case !value.IsValid():
		return "", errors.New("is NULL; use a key that is known before the row is written")
	case value.CanInt():
		return strconv.FormatInt(value.Int(), 10), nil
	case value.CanUint():
		return strconv.FormatUint(value.Uint(), 10), nil
	case value.Kind() == reflect.String && strings.Contains(value.String(), "\x00"):
		return "", errors.New("holds NUL; pass it as bytes")
	case value.Kind() == reflect.String:
		return value.String(), nil
	case value.Kind() == reflect.Slice && value.Type().Elem().Kind() == reflect.Uint8:
		return hex.EncodeToString(value.Bytes()), nil
	}
	return "", fmt.Errorf("is a %T, which has no canonical text; pass an integer, string, UUID or bytes", part)
}

func (k RecordKey) check() error {
	if k.err == nil && !k.valid {
		return base.Errorf(base.ErrInvalid, "the record key has no parts; make it with engine.Key and the row's ID")
	}
	return k.err
}

// String returns the key as the audit shows it, with a slash between parts.
func (k RecordKey) String() string {
	return strings.ToValidUTF8(strings.ReplaceAll(k.text, "\x00", "/"), "\uFFFD")
}
