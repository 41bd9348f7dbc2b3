// Package kind holds the few kinds of error that callers tell apart with errors.Is.
// The public packages export them under their own names.
package kind

import (
	"errors"
	"fmt"
)

// The kinds. Package engine documents what each asks of its caller.
var (
	NotFound         = errors.New("not found")
	NotInitialised   = errors.New("not initialised")
	AlreadyExists    = errors.New("already exists")
	Corrupt          = errors.New("corrupt")
	RecoveryRequired = errors.New("recovery required")
	Unavailable      = errors.New("unavailable")
	Denied           = errors.New("denied")
	Invalid          = errors.New("invalid")
	InUse            = errors.New("in use")
	NewerFormat      = errors.New("newer format")
)

// Errorf returns an error of the given kind that reads "kind: message". The message names the
// cause and the next step, and never holds content, a query, a key or a password.
func Errorf(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %w", kind, fmt.Errorf(format, args...))
}

// Of returns the kind of err, or nil when it has none.
func Of(err error) error {
	for _, k := range []error{
		RecoveryRequired, NewerFormat, NotInitialised, Corrupt, Denied,
		Unavailable, InUse, AlreadyExists, NotFound, Invalid,
	} {
		if errors.Is(err, k) {
			return k
		}
	}
	return nil
}
