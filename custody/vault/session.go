package vault

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/vault/api"
)

const (
	shortestPause = 100 * time.Millisecond
	// retryPause follows a failed renewal of a token whose lifetime is not yet known.
	retryPause = 30 * time.Second
)

// session is a client with a token.
type session struct {
	client   *api.Client
	stop     context.CancelFunc // nil for the host's client
	renewing sync.WaitGroup
}

// newSession renews the client's token in the background. The engine may not call for months, and a
// token that was handed over cannot be had again. A lifetime of zero is unknown.
func newSession(client *api.Client, lifetime time.Duration) *session {
	ctx, stop := context.WithCancel(context.Background())
	s := &session{client: client, stop: stop}
	s.renewing.Go(func() { s.renew(ctx, lifetime) })
	return s
}

func (s *session) owned() bool { return s.stop != nil }

// renew goes on until Vault refuses or the token reaches its longest life. The first call after
// that logs in again.
func (s *session) renew(ctx context.Context, lifetime time.Duration) {
	var expires time.Time
	if lifetime > 0 {
		expires = time.Now().Add(lifetime)
	}
	for pause := lifetime / 2; ; {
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
			expires = time.Now().Add(time.Duration(secret.Auth.LeaseDuration) * time.Second)
		}
		pause = time.Until(expires) / 2
		if expires.IsZero() {
			pause = retryPause
		} else if pause < shortestPause {
			return
		}
	}
}

func (s *session) end() {
	if s == nil || !s.owned() {
		return
	}
	s.stop()
	s.renewing.Wait()
	s.client.CloneConfig().HttpClient.CloseIdleConnections()
}
