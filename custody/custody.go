// Package custody connects an instance to whoever holds its key-encryption key (KEK).
//
// A [KeyWrapper] is one KEK at one custodian. The packages env, awskms, gcpkms and vault each
// provide one, [Layered] stacks two, and a [Mux] turns the URLs of a configuration file into
// them. Package custodytest checks an adapter of your own.
package custody

import (
	"context"
	"errors"
	"io"

	"github.com/sealdex/sealdex/internal/base"
)

// KeyWrapper wraps data keys under one KEK. It is safe for concurrent use. Its errors match
// [ErrUnavailable], [ErrDenied] or [ErrWrongKey], and hold no key or credential.
//
// A KeyWrapper need not retry: the engine does. One that keeps connections or renews a login
// also implements [io.Closer]. Closing it releases them, and a later call sets them up again.
type KeyWrapper interface {
	// ID returns a fingerprint or resolved name of the KEK, never key material. It is the same in
	// every process that uses this KEK.
	ID(ctx context.Context) (string, error)

	// Wrap encrypts and authenticates key, of 1 to 1,024 bytes, together with b.
	Wrap(ctx context.Context, key []byte, b Binding) ([]byte, error)

	// Unwrap reverses Wrap. It fails with ErrWrongKey unless the KEK, the bytes and the binding
	// are all those of the wrap.
	Unwrap(ctx context.Context, wrapped []byte, b Binding) ([]byte, error)
}

var (
	// ErrUnavailable says that the custodian gave no definite answer. It alone is worth retrying.
	// It is the same value as the engine's ErrUnavailable.
	ErrUnavailable = base.ErrUnavailable

	// ErrDenied says that the custodian refused the caller, or that the KEK is disabled.
	// It is the same value as the engine's ErrDenied.
	ErrDenied = base.ErrDenied

	// ErrWrongKey says that the KEK does not exist, or did not make this wrap with this binding.
	ErrWrongKey = errors.New("wrong or missing key")
)

// Close closes those of the wrappers that implement [io.Closer]. An engine does this to its
// custodians when it closes.
func Close(wrappers ...KeyWrapper) error {
	var errs []error
	for _, w := range wrappers {
		if c, ok := w.(io.Closer); ok {
			errs = append(errs, c.Close())
		}
	}
	return errors.Join(errs...)
}
