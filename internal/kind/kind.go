// Package kind holds the few kinds of error that callers tell apart with errors.Is.
// The public packages export them under their own names.
package kind

import (
	"context"
	"errors"
	"fmt"
)

// The kinds. Package engine documents what each asks of its caller.
//
//nolint:staticcheck // kind.Corrupt reads better than kind.ErrCorrupt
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

// Class names the sort of any error, the host's too, in words that come from no input. It is all
// that logs, spans and metrics say of one.
func Class(err error) string {
	var postgres interface{ SQLState() string }
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, context.Canceled):
		return "cancelled"
	case errors.Is(err, context.DeadlineExceeded):
		return "deadline exceeded"
	case Of(err) != nil:
		return Of(err).Error()
	case errors.As(err, &postgres):
		return "postgres " + postgres.SQLState()
	}
	return "other"
}
