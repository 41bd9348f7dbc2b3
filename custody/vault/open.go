package vault

import (
	"context"
	"path"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/internal/adapter"
	"github.com/sealdex/sealdex/internal/base"
)

// Open returns the KEK of "vault://MOUNT/KEY". It honours the SDK's variables, such as VAULT_ADDR,
// VAULT_NAMESPACE and VAULT_CACERT. It renews its token, logs in again when that has ended, and
// revokes the tokens of its own logins when it has done with them. The URL takes these settings:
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
