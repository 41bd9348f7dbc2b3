package vault

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/vault/api"
)

const (
	shortestPause = 100 * time.Millisecond
	// retryPause follows a failed renewal of a token whose lifetime is not yet known.
	retryPause = 30 * time.Second
	// revokeTimeout is all that a silent server may add to closing an engine.
	revokeTimeout = 2 * time.Second
	// policyAge is how long a token that is denied is taken to have its role's current policies.
	policyAge = 5 * time.Minute
)

// session is a client with a token.
type session struct {
	client *api.Client
	method string // empty for the host's client
	began  time.Time
	// canLookUp says that the token has the default policy, which lets it ask whether it is live.
	canLookUp bool
	expires   atomic.Pointer[time.Time] // nil while unknown

	stop     context.CancelFunc
	renewing sync.WaitGroup
	ending   sync.Once
}

// newSession renews the client's token in the background. The engine may not call for months, and a
// token that was handed over cannot be had again. auth is nil for such a token.
func newSession(client *api.Client, method string, auth *api.SecretAuth) *session {
	ctx, stop := context.WithCancel(context.Background())
	s := &session{client: client, method: method, began: time.Now(), stop: stop}
	var firstPause time.Duration
	if auth != nil {
		s.canLookUp = slices.Contains(auth.Policies, "default")
		firstPause = s.extend(auth) / 2
	}
	s.renewing.Go(func() { s.renew(ctx, firstPause) })
	return s
}

func (s *session) extend(auth *api.SecretAuth) time.Duration {
	lifetime := time.Duration(auth.LeaseDuration) * time.Second
	s.expires.Store(new(time.Now().Add(lifetime)))
	return lifetime
}

// renew goes on until Vault refuses or the token reaches its longest life. The first call after
// that logs in again.
func (s *session) renew(ctx context.Context, pause time.Duration) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		secret, err := s.client.Auth().Token().RenewSelfWithContext(ctx, 0)
		if status := refusal(err); status == http.StatusBadRequest || status == http.StatusForbidden {
			return
		}
		if err == nil && secret != nil && secret.Auth != nil {
			s.extend(secret.Auth)
		}
		pause = retryPause
		if expires := s.expires.Load(); expires != nil {
			pause = time.Until(*expires) / 2
		}
		if pause < shortestPause {
			return
		}
	}
}

// ended reports whether Vault gave its 403, denial, because the token is no longer live. It gives
// the same status when a live token's policy forbids the call.
func (s *session) ended(ctx context.Context, denial error) (bool, error) {
	if says(denial, "invalid token") { // only recent servers do
		return true, nil
	}
	if !s.canLookUp {
		expires := s.expires.Load()
		return expires != nil && time.Until(*expires) < time.Second, nil // leases are rounded to seconds
	}
	_, err := s.client.Auth().Token().LookupSelfWithContext(ctx)
	if refusal(err) == http.StatusForbidden {
		return true, nil
	}
	return false, err
}

// worthReplacing reports whether to get another token in place of a live one that is denied. A
// token that is handed over may have been replaced in its file, and a role may have gained a policy
// since the login. An AppRole is left alone, because each login uses up some of its secret ID.
func (s *session) worthReplacing() bool {
	return s.method == byToken || s.method != byAppRole && time.Since(s.began) > policyAge
}

// end stops the renewal, and revokes a token that came from our own login.
func (s *session) end() {
	if s == nil || s.method == "" {
		return
	}
	s.ending.Do(func() {
		s.stop()
		s.renewing.Wait()
		if s.method != byToken {
			ctx, cancel := context.WithTimeout(context.Background(), revokeTimeout)
			defer cancel()
			_ = s.client.Auth().Token().RevokeSelfWithContext(ctx, "") // failing that, it expires unrenewed
		}
		s.client.CloneConfig().HttpClient.CloseIdleConnections()
	})
}
