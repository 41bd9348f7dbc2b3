// Package adapter holds what the network custodians have in common.
package adapter

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/sealdex/sealdex/internal/base"
)

// ParseURL splits "scheme://name?settings", and refuses a setting that is not allowed. Its errors
// repeat nothing of the URL, which may hold a pasted credential.
func ParseURL(raw, scheme string, allowed ...string) (name string, settings url.Values, err error) {
	rest, ok := strings.CutPrefix(raw, scheme+":")
	if !ok {
		return "", nil, base.Errorf(base.ErrInvalid, "the URL is for another custodian; begin it with %s://", scheme)
	}
	name, query, _ := strings.Cut(rest, "?")
	if settings, err = url.ParseQuery(query); err != nil {
		return "", nil, base.Errorf(base.ErrInvalid, "the %s URL has a malformed query; write ?name=value&name=value, percent-encoded", scheme)
	}
	for setting, values := range settings {
		if !slices.Contains(allowed, setting) || len(values) > 1 {
			return "", nil, base.Errorf(base.ErrInvalid,
				"the %s URL has an unknown or repeated setting; it takes %s", scheme, strings.Join(allowed, ", "))
		}
	}
	return strings.Trim(name, "/"), settings, nil
}

// Endpoint parses the setting of that name, and returns nil when there is none.
func Endpoint(settings url.Values) (*url.URL, error) {
	if !settings.Has("endpoint") {
		return nil, nil
	}
	u, err := url.Parse(settings.Get("endpoint"))
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" {
		return nil, base.Errorf(base.ErrInvalid, "the endpoint is not an address; write https://HOST:PORT, with no user or password")
	}
	return u, nil
}

// Token fetches a credential. It is called for every login, since credentials are replaced.
type Token func(context.Context) (string, error)

// TokenFile reads a credential from a file. One that is missing or empty is unavailable rather
// than wrong, because platforms write these files some time after boot.
func TokenFile(path string) Token {
	return func(context.Context) (string, error) {
		text, err := os.ReadFile(path)
		if withPath, ok := errors.AsType[*fs.PathError](err); ok {
			err = withPath.Err // the path may be a credential pasted in its place
		}
		token := strings.TrimSpace(string(text))
		if err == nil && token == "" {
			err = errors.New("it is empty")
		}
		if err != nil {
			return "", base.Errorf(base.ErrUnavailable, "the credential's file is not ready (%w); check its path, or wait for it", err)
		}
		return token, nil
	}
}

// Lazy holds a value that is made at first use. A failure to make it is not remembered.
type Lazy[T any] struct {
	build func(context.Context) (*T, error)
	lock  *semaphore.Weighted // a mutex whose waiters keep their deadlines
	value *T
}

// NewLazy returns a Lazy that has not called build.
func NewLazy[T any](build func(context.Context) (*T, error)) *Lazy[T] {
	return &Lazy[T]{build: build, lock: semaphore.NewWeighted(1)}
}

// Get returns the value, and makes it if need be.
func (l *Lazy[T]) Get(ctx context.Context) (*T, error) { return l.Replace(ctx, nil) }

// Replace is Get that makes a new value in place of a stale one. If that fails, the stale one stays.
func (l *Lazy[T]) Replace(ctx context.Context, stale *T) (*T, error) {
	if err := l.lock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.lock.Release(1)
	if l.value == nil || l.value == stale {
		built, err := l.build(ctx)
		if err != nil {
			return nil, err
		}
		l.value = built
	}
	return l.value, nil
}

// Take removes and returns the value, or nil when there is none.
func (l *Lazy[T]) Take() (value *T) {
	_ = l.lock.Acquire(context.Background(), 1) // it fails only when its context ends
	defer l.lock.Release(1)
	value, l.value = l.value, nil
	return value
}

// Unreachable is the error for a call that got no definite answer.
func Unreachable(ctx context.Context, custodian string, cause error) error {
	if ctx.Err() != nil {
		cause = ctx.Err()
	}
	return base.Errorf(base.ErrUnavailable, "%s gave no answer (%w); check its address and credentials, and try again", custodian, cause)
}
