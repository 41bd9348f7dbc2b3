package vault

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"os"
	"path"
	"time"

	"github.com/hashicorp/vault/api"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/internal/adapter"
	"github.com/sealdex/sealdex/internal/base"
)

const serviceAccountToken = "/var/run/secrets/kubernetes.io/serviceaccount/token"

// Open returns the KEK of "vault://MOUNT/KEY". It honours the SDK's variables, such as VAULT_ADDR,
// VAULT_NAMESPACE and VAULT_CACERT. It renews its token, and logs in again when that has ended.
// The URL takes these settings:
//
//	endpoint    the server's address
//	namespace   the namespace of both the key and the login
//	label       a word for the KEK's ID, to tell apart keys of one name on two servers
//	auth        token (the default), approle, jwt or kubernetes
//	auth_mount  where that method is mounted, if not under its own name
//	role        the role to log in as; for approle, the role ID or else VAULT_ROLE_ID
//	token_file  a file with the credential: the token, secret ID or JWT
//
// Without token_file, a token is read from VAULT_TOKEN, a secret ID from VAULT_SECRET_ID, and a
// Kubernetes token from the pod's service account.
func Open(ctx context.Context, url string) (custody.KeyWrapper, error) {
	return WithToken(nil)(ctx, url)
}

// WithToken returns an [Open] that calls token for the credential at every login of a URL that has
// no token_file.
func WithToken(token func(context.Context) (string, error)) custody.Opener {
	return func(_ context.Context, url string) (custody.KeyWrapper, error) {
		name, settings, err := adapter.ParseURL(url, "vault", "endpoint", "namespace", "label", "auth", "auth_mount", "role", "token_file")
		if err != nil {
			return nil, err
		}
		l, err := newLogin(settings, token)
		if err != nil {
			return nil, err
		}
		label := settings.Get("label")
		if label != "" && !keyName.MatchString(label) {
			return nil, base.Errorf(base.ErrInvalid, "the label is not a word; use letters, digits, dots and hyphens")
		}
		mount, key := path.Split(name)
		return newWrapper(label, l.namespace, mount, key, l.begin)
	}
}

// login is how to reach Vault and get a token.
type login struct {
	endpoint, namespace string
	method, mount, role string
	credential          adapter.Token
}

func newLogin(settings url.Values, credential adapter.Token) (*login, error) {
	if _, err := adapter.Endpoint(settings); err != nil {
		return nil, err
	}
	l := &login{
		endpoint: settings.Get("endpoint"), namespace: os.Getenv(api.EnvVaultNamespace),
		method: cmp.Or(settings.Get("auth"), "token"), role: settings.Get("role"),
	}
	if settings.Has("namespace") {
		l.namespace = settings.Get("namespace")
	}
	switch l.method {
	case "token":
		l.credential = fromVariable(api.EnvVaultToken)
	case "approle":
		l.role, l.credential = cmp.Or(l.role, os.Getenv("VAULT_ROLE_ID")), fromVariable("VAULT_SECRET_ID")
	case "kubernetes":
		l.credential = adapter.TokenFile(serviceAccountToken)
	case "jwt":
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
	case l.method == "token" && l.role != "":
		return nil, base.Errorf(base.ErrInvalid, "a role needs a login method; set auth to approle, jwt or kubernetes")
	case l.method == "kubernetes" && l.role == "":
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

func (l *login) begin(ctx context.Context) (*session, error) {
	client, err := l.connect()
	if err != nil {
		return nil, err
	}
	credential, err := l.credential(ctx)
	if err != nil {
		return nil, err
	}
	if l.method == "token" {
		client.SetToken(credential)
		return newSession(client, 0), nil
	}

	request := map[string]any{"role": l.role, "jwt": credential}
	if l.method == "approle" {
		request = map[string]any{"role_id": l.role, "secret_id": credential}
	}
	secret, err := client.Logical().WriteWithContext(ctx, path.Join("auth", l.mount, "login"), request)
	if err == nil && secret != nil && secret.Auth != nil {
		client.SetToken(secret.Auth.ClientToken)
		return newSession(client, time.Duration(secret.Auth.LeaseDuration)*time.Second), nil
	}
	client.CloneConfig().HttpClient.CloseIdleConnections()
	switch status := refusal(err); status {
	case http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound:
		// The message is left out, since it may quote the credential.
		return nil, base.Errorf(custody.ErrDenied,
			"Vault refused the %s login at auth/%s (status %d); check the role and the credential", l.method, l.mount, status)
	}
	return nil, adapter.Unreachable(ctx, "Vault", brief(cmp.Or(err, errNoAnswer)))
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
