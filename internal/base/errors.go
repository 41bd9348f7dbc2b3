// Package base holds the few kinds of error that callers tell apart with errors.Is. The public
// packages export them. Its folders hold the limits and the small helpers that every layer may use.
package base

import (
	"context"
	"errors"
	"fmt"
)

// The kinds. Package engine documents what each asks of its caller.
var (
	ErrNotFound         = errors.New("not found")
	ErrNotInitialised   = errors.New("not initialised")
	ErrAlreadyExists    = errors.New("already exists")
	ErrCorrupt          = errors.New("corrupt")
	ErrRecoveryRequired = errors.New("recovery required")
	ErrUnavailable      = errors.New("unavailable")
	ErrDenied           = errors.New("denied")
	ErrInvalid          = errors.New("invalid")
	ErrInUse            = errors.New("in use")
	ErrNewerFormat      = errors.New("newer format")
	ErrErased           = errors.New("erased")
	ErrLocked           = errors.New("locked")
)

// ErrTenantOutage is ErrUnavailable for a tenant's own custodian.
var ErrTenantOutage = Errorf(ErrUnavailable, "a tenant's custodian did not answer")

// OfOneTenant reports whether err concerns one tenant's keys alone, so that work for the others
// should go on.
func OfOneTenant(err error) bool {
	return errors.Is(err, ErrErased) || errors.Is(err, ErrLocked) || errors.Is(err, ErrTenantOutage)
}

// Errorf returns an error of the given kind that reads "kind: message". The message names the
// cause and the next step, and never holds content, a query, a key or a password.
func Errorf(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %w", kind, fmt.Errorf(format, args...))
}

// KindOf returns the kind of err, or nil when it has none.
func KindOf(err error) error {
	for _, k := range []error{
		ErrErased, ErrLocked, ErrRecoveryRequired, ErrNewerFormat, ErrNotInitialised, ErrCorrupt, ErrDenied,
		ErrUnavailable, ErrInUse, ErrAlreadyExists, ErrNotFound, ErrInvalid,
	} {
		if errors.Is(err, k) {
			return k
		}
	}
	return nil
}

// ErrorClass names the sort of any error, the host's too, in words that come from no input. It is all
// that logs, spans and metrics say of one.
func ErrorClass(err error) string {
	if err == nil {
		return "ok"
	}
	var postgres interface{ SQLState() string }
	switch {
	case errors.Is(err, context.Canceled):
		return "cancelled"
	case errors.Is(err, context.DeadlineExceeded):
		return "deadline exceeded"
	case KindOf(err) != nil:
		return KindOf(err).Error()
	case errors.As(err, &postgres):
		return "postgres " + postgres.SQLState()
	}
	return "other"
}
