package engine

import (
	"context"
	"encoding/hex"
	"fmt"

	"github.com/sealdex/sealdex/internal/base"
)

// The kinds of error, for [errors.Is].
var (
	// ErrNotFound says that a record is missing, or is not the reader's to see.
	ErrNotFound = base.ErrNotFound
	// ErrNotInitialised says that the store holds no instance, or needs [Upgrade].
	ErrNotInitialised = base.ErrNotInitialised
	// ErrAlreadyExists says that [Create] or [Restore] found an instance in its way.
	ErrAlreadyExists = base.ErrAlreadyExists
	// ErrCorrupt says that stored bytes were changed, or moved to where they do not belong.
	ErrCorrupt = base.ErrCorrupt
	// ErrRecoveryRequired says that the KEK is missing or wrong, or that the store is another
	// instance's. Nothing was changed.
	ErrRecoveryRequired = base.ErrRecoveryRequired
	// ErrUnavailable says that the store or a custodian did not answer. Try again.
	ErrUnavailable = base.ErrUnavailable
	// ErrDenied says that a reader may not do this, or that a custodian has refused the engine.
	ErrDenied = base.ErrDenied
	// ErrInvalid says that an argument or the configuration is wrong, or past a limit.
	ErrInvalid = base.ErrInvalid
	// ErrInUse says that another process holds what was needed.
	ErrInUse = base.ErrInUse
	// ErrNewerFormat says that a later release of Sealdex wrote the data.
	ErrNewerFormat = base.ErrNewerFormat
	// ErrErased says that the tenant has been erased. That is for good.
	ErrErased = base.ErrErased
	// ErrLocked says that a tenant's own KEK is refused or missing. Nothing is lost, and the tenant
	// works again once the KEK does.
	ErrLocked = base.ErrLocked
)

// RedactedError is all of an error that is safe to log.
type RedactedError struct {
	// Class is one of the kinds above, "cancelled", "deadline exceeded", "postgres" and an
	// SQLSTATE, or "other".
	Class string
	// Fingerprint is a keyed digest of the message, the same on every replica. It is empty while
	// the engine is locked or closed.
	Fingerprint string

	kind error
}

func (e *RedactedError) Error() string { return fmt.Sprintf("%s [%s]", e.Class, e.Fingerprint) }

// Unwrap returns the kind of the original error, never that error itself.
func (e *RedactedError) Unwrap() error { return e.kind }

// Redact reduces any error, such as one from Postgres that quotes a row, to a [*RedactedError]
// for the host's logs, spans and error tracker. It returns nil for nil.
func (e *Engine) Redact(err error) error {
	if err == nil {
		return nil
	}
	fingerprint, _ := e.digest(context.Background(), errorPurpose, []byte(err.Error()))
	return &RedactedError{Class: base.ErrorClass(err), Fingerprint: fingerprint, kind: base.KindOf(err)}
}

// What the engine itself makes digests of.
const (
	errorPurpose = "sealdex.error"
	queryPurpose = "sealdex.query"
)

// digest returns a short keyed digest, which tells equal values and confirms no guess.
func (h handle) digest(ctx context.Context, purpose string, value []byte) (string, error) {
	token, err := h.instance.Ring.Blind(ctx, purpose, value)
	if err != nil {
		return "", err
	}
	return hex.EncodeToString(token[len(token)-12:]), nil
}
