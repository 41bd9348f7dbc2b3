// Package retry calls a custodian, and calls it again only while it is unavailable.
package retry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/base"
)

const (
	attempts       = 4
	firstPause     = 100 * time.Millisecond
	attemptTimeout = 10 * time.Second
	lastAttempt    = 15 * time.Second // no attempt begins later than this
)

// Call returns the first definite answer. Any error that is not one matches base.ErrUnavailable.
func Call[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = firstPause, 2
	var last error
	result, err := backoff.Retry(ctx, func() (result T, _ error) {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		result, last = call(attempt)
		if last == nil || errors.Is(last, base.ErrUnavailable) || errors.Is(last, context.DeadlineExceeded) {
			return result, last
		}
		return result, backoff.Permanent(last)
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(attempts), backoff.WithMaxElapsedTime(lastAttempt))
	if err == nil {
		return result, nil
	}
	if base.KindOf(last) == nil && !errors.Is(last, custody.ErrWrongKey) {
		last = base.Errorf(base.ErrUnavailable, "the custodian gave no answer (%w); try again", last)
	}
	if ctx.Err() != nil && !errors.Is(last, ctx.Err()) {
		last = fmt.Errorf("%w (%w)", last, ctx.Err())
	}
	return result, last
}
