package vault

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path"

	"github.com/hashicorp/vault/api"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/internal/adapter"
	"github.com/sealdex/sealdex/internal/base"
)

// The login methods.
const (
	byToken      = "token"
	byAppRole    = "approle"
	byJWT        = "jwt"
	byKubernetes = "kubernetes"
)

const serviceAccountToken = "/var/run/secrets/kubernetes.io/serviceaccount/token"

// login is how to reach Vault and get a token.
type login struct {
	endpoint, namespace string
	method, mount, role string
	credential          adapter.Token

	// spent is the digest of a secret ID that Vault has called invalid. It is not offered again:
	// by default, five such failures lock the role out for every replica.
	spent [sha256.Size]byte
}

func newLogin(settings url.Values, credential adapter.Token) (*login, error) {
	if _, err := adapter.Endpoint(settings); err != nil {
		return nil, err
	}
	l := &login{
		endpoint: settings.Get("endpoint"), namespace: os.Getenv(api.EnvVaultNamespace),
		method: cmp.Or(settings.Get("auth"), byToken), role: settings.Get("role"),
	}
	if settings.Has("namespace") {
		l.namespace = settings.Get("namespace")
	}
	switch l.method {
	case byToken:
		l.credential = fromVariable(api.EnvVaultToken)
	case byAppRole:
		l.role, l.credential = cmp.Or(l.role, os.Getenv("VAULT_ROLE_ID")), fromVariable("VAULT_SECRET_ID")
	case byKubernetes:
		l.credential = adapter.TokenFile(serviceAccountToken)
	case byJWT:
	default:
		return nil, base.Errorf(base.ErrInvalid, "the login method is unknown; set auth to token, approle, jwt or kubernetes")
	}
	if settings.Has("token_file") {
		l.credential = adapter.TokenFile(settings.Get("token_file"))
	} else if credential != nil {
		l.credential = credential
	}

	l.mount = cmp.Or(settings.Get("auth_mount"), l.method)
	switch {
	case !mountPath.MatchString(l.mount):
		return nil, base.Errorf(base.ErrInvalid, "auth_mount is not a path; give the one that `vault auth list` shows, with no slash at the end")
	case l.credential == nil:
		return nil, base.Errorf(base.ErrInvalid, "a jwt login needs a token; add token_file=PATH")
	case l.method == byToken && l.role != "":
		return nil, base.Errorf(base.ErrInvalid, "a role needs a login method; set auth to approle, jwt or kubernetes")
	case l.method == byKubernetes && l.role == "":
		return nil, base.Errorf(base.ErrInvalid, "a kubernetes login needs a role; add role=NAME")
	}
	return l, nil
}

func fromVariable(name string) adapter.Token {
	return func(context.Context) (string, error) {
		if value := os.Getenv(name); value != "" {
			return value, nil
		}
		return "", base.Errorf(custody.ErrDenied, "there is no credential for Vault; set %s, or add token_file=PATH", name)
	}
}

// begin gets a token. Its calls do not overlap.
func (l *login) begin(ctx context.Context) (*session, error) {
	client, err := l.connect()
	if err != nil {
		return nil, err
	}
	credential, err := l.credential(ctx)
	if err != nil {
		return nil, err
	}
	if l.method == byToken {
		client.SetToken(credential)
		return newSession(client, byToken, nil), nil
	}
	digest := sha256.Sum256([]byte(credential))
	if digest == l.spent {
		return nil, errSpent
	}

	request := map[string]any{"role": l.role, "jwt": credential}
	if l.method == byAppRole {
		request = map[string]any{"role_id": l.role, "secret_id": credential}
	}
	secret, err := client.Logical().WriteWithContext(ctx, l.path(), request)
	if err == nil && secret != nil && secret.Auth != nil {
		client.SetToken(secret.Auth.ClientToken)
		return newSession(client, l.method, secret.Auth), nil
	}
	defer client.CloneConfig().HttpClient.CloseIdleConnections()
	if l.method == byAppRole && refusal(err) == http.StatusBadRequest && says(err, "invalid role", "invalid secret") {
		l.spent = digest
		return nil, errSpent
	}
	return nil, l.classify(ctx, client, cmp.Or(err, errNoAnswer))
}

func (l *login) path() string { return path.Join("auth", l.mount, "login") }

var errSpent = base.Errorf(custody.ErrDenied,
	"Vault does not know the AppRole's role ID or secret ID, which may have expired or been used up; supply a new secret ID")

// classify tells a refused login from one that Vault could not judge, to which it gives the same
// statuses. Vault's message is left out, since it may quote the credential.
func (l *login) classify(ctx context.Context, client *api.Client, err error) error {
	status := refusal(err)
	var outage string
	switch {
	case status != http.StatusBadRequest && status != http.StatusForbidden && status != http.StatusNotFound:
		return adapter.Unreachable(ctx, "Vault", brief(err))
	case says(err, "fetching keys", "error configuring token validator"):
		outage = "it could not fetch the keys of the token's issuer"
	case says(err, "token is expired", "token not yet valid", "token issued in the future"):
		outage = "the token is out of date, or a clock is wrong"
	case l.method == byKubernetes && says(err, "namespace not authorized err="):
		outage = "it could not read the namespace from the Kubernetes API"
	case l.method == byKubernetes && says(err, "permission denied"):
		// This is all that Vault says of a token review that fails, for whatever reason, and of a
		// login method that has been removed. Only one that is still there minds an empty request.
		_, probe := client.Logical().WriteWithContext(ctx, l.path(), map[string]any{})
		if refusal(probe) != http.StatusForbidden {
			outage = "the Kubernetes API did not vouch for the token, and may be down"
		}
	}
	if outage != "" {
		return adapter.Unreachable(ctx, "Vault", errors.New(outage))
	}
	return base.Errorf(custody.ErrDenied, "Vault refused the %s login at auth/%s (status %d); check the role and the credential", l.method, l.mount, status)
}

func (l *login) connect() (*api.Client, error) {
	cfg := api.DefaultConfig()
	cfg.MaxRetries = 0 // the engine retries
	if l.endpoint != "" {
		cfg.Address, cfg.AgentAddress = l.endpoint, ""
	}
	client, err := api.NewClient(cfg)
	if err != nil { // its text may quote an address with a password
		return nil, base.Errorf(base.ErrInvalid, "the Vault client cannot be set up; check VAULT_ADDR, VAULT_CACERT and the other VAULT_ variables")
	}
	client.ClearToken() // VAULT_TOKEN may be for another server
	client.SetWrappingLookupFunc(func(_, _ string) string { return "" })
	return client.WithNamespace(l.namespace), nil
}
