// Package vault keeps a KEK in the transit engine of HashiCorp Vault 1.13 or later.
//
// It needs the update capability on MOUNT/encrypt/KEY and MOUNT/decrypt/KEY, and never creates a
// key. The binding is the associated data, so the key must be of an AEAD type, as the default is.
package vault

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hashicorp/vault/api"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/internal/adapter"
	"github.com/sealdex/sealdex/internal/base"
)

// segment cannot be "..", nor hold anything that would end a path.
const segment = `\w[\w.-]{0,127}`

var (
	mountPath = regexp.MustCompile(`^` + segment + `(/` + segment + `){0,7}$`)
	keyName   = regexp.MustCompile(`^` + segment + `$`)
)

type wrapper struct {
	id, mount, key string
	sessions       *adapter.Lazy[session]
	bound          atomic.Bool // the server has been seen to refuse a wrong binding
}

// New returns the KEK with the given name in the transit engine at mount. It uses the host's client
// as it is, so its namespace applies, and keeping its token alive is the host's job.
func New(client *api.Client, mount, key string) (custody.KeyWrapper, error) {
	if client == nil {
		return nil, base.Errorf(base.ErrInvalid, "the Vault client is nil; make one with api.NewClient")
	}
	return newWrapper("", client.Namespace(), mount, key, func(context.Context) (*session, error) { return &session{client: client}, nil })
}

// The ID leaves out the server's address, which differs between replicas and after a disaster.
func newWrapper(label, namespace, mount, key string, begin func(context.Context) (*session, error)) (custody.KeyWrapper, error) {
	mount, namespace = strings.Trim(mount, "/"), strings.Trim(namespace, "/")
	if !mountPath.MatchString(mount) || !keyName.MatchString(key) || namespace != "" && !mountPath.MatchString(namespace) {
		return nil, base.Errorf(base.ErrInvalid, "that is not the name of a transit key; write vault://MOUNT/KEY, and a namespace as a plain path")
	}
	id := "vault:" + path.Join(namespace, mount, key)
	if label != "" {
		id += "@" + label
	}
	return &wrapper{id: id, mount: mount, key: key, sessions: adapter.NewLazy(begin)}, nil
}

func (w *wrapper) ID(ctx context.Context) (string, error) { return w.id, ctx.Err() }

func (w *wrapper) Wrap(ctx context.Context, secret []byte, b custody.Binding) ([]byte, error) {
	if err := w.checkExists(ctx); err != nil {
		return nil, err
	}
	wrapped, err := w.transit(ctx, "encrypt", "plaintext", base64.StdEncoding.EncodeToString(secret), "ciphertext", b)
	if err != nil {
		return nil, w.classify(ctx, err)
	}
	if err := w.checkBound(ctx, []byte(wrapped), b); err != nil {
		return nil, err
	}
	return []byte(wrapped), nil
}

func (w *wrapper) Unwrap(ctx context.Context, wrapped []byte, b custody.Binding) ([]byte, error) {
	secret, err := w.decrypt(ctx, wrapped, b)
	if err != nil {
		return nil, err
	}
	if err := w.checkBound(ctx, wrapped, b); err != nil {
		return nil, err
	}
	return secret, nil
}

func (w *wrapper) Close() error {
	w.sessions.Take().end()
	return nil
}

func (w *wrapper) decrypt(ctx context.Context, wrapped []byte, b custody.Binding) ([]byte, error) {
	encoded, err := w.transit(ctx, "decrypt", "ciphertext", string(wrapped), "plaintext", b)
	if err != nil {
		return nil, w.classify(ctx, err)
	}
	secret, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, w.classify(ctx, errNoAnswer)
	}
	return secret, nil
}

// checkExists comes before every encryption, because encrypting to a name that Vault does not know
// makes a key for a token that may create. Decrypting never does: given nonsense, it blames the
// ciphertext only after it has found the key.
func (w *wrapper) checkExists(ctx context.Context) error {
	_, err := w.transit(ctx, "decrypt", "ciphertext", "probe", "plaintext", custody.Binding{})
	if refusal(err) == http.StatusBadRequest && says(err, "invalid ciphertext") {
		return nil
	}
	if err == nil {
		err = errNoAnswer
	}
	return w.classify(ctx, err)
}

// checkBound proves once that a wrong binding fails. Old servers ignore associated data in silence.
func (w *wrapper) checkBound(ctx context.Context, wrapped []byte, b custody.Binding) error {
	if w.bound.Load() {
		return nil
	}
	b.Class += "?"
	secret, err := w.decrypt(ctx, wrapped, b)
	clear(secret)
	switch {
	case err == nil:
		return base.Errorf(custody.ErrWrongKey, "%s ignores associated data; use Vault 1.13 or later, and a key of the type aes256-gcm96", w.id)
	case errors.Is(err, custody.ErrWrongKey):
		w.bound.Store(true)
		return nil
	}
	return err
}

var errNoAnswer = errors.New("the response is not one of the transit engine's")

// transit sends one field to an operation, and returns one field of its answer.
func (w *wrapper) transit(ctx context.Context, operation, field, value, answer string, b custody.Binding) (string, error) {
	secret, err := w.write(ctx, path.Join(w.mount, operation, w.key), map[string]any{
		field:             value,
		"associated_data": b.Bytes(),
		"context":         []byte("sealdex"), // a derived key demands one, and any other ignores it
	})
	if err != nil {
		return "", err
	}
	if secret != nil {
		if text, _ := secret.Data[answer].(string); text != "" {
			return text, nil
		}
	}
	return "", errNoAnswer
}

// write gets another token when the one in hand has ended. The old one is kept until then: it may
// be all that a single-use credential has left.
func (w *wrapper) write(ctx context.Context, path string, data map[string]any) (*api.Secret, error) {
	old, err := w.sessions.Get(ctx)
	if err != nil {
		return nil, err
	}
	secret, answer := old.client.Logical().WriteWithContext(ctx, path, data)
	if refusal(answer) != http.StatusForbidden || old.method == "" {
		return secret, answer
	}
	ended, err := old.ended(ctx, answer)
	if err != nil {
		return nil, err
	}
	if !ended && !old.worthReplacing() {
		return nil, answer
	}
	fresh, err := w.sessions.Replace(ctx, old)
	if err != nil && !ended && old.method != byToken {
		return nil, answer // a failed login does not undo the denial of a live token
	} else if err != nil {
		return nil, err
	}
	old.end()
	return fresh.client.Logical().WriteWithContext(ctx, path, data)
}

// says reports whether an error that Vault sent holds any of the phrases.
func says(err error, phrases ...string) bool {
	answer, ok := errors.AsType[*api.ResponseError](err)
	return ok && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(strings.Join(answer.Errors, "\n"), phrase) })
}

// refusal returns the status of an error that Vault itself sent, and otherwise zero. What a proxy
// in front of it says is no answer, even in JSON, which the SDK takes for an empty list of errors.
func refusal(err error) int {
	if answer, ok := errors.AsType[*api.ResponseError](err); ok && !answer.RawError && len(answer.Errors) > 0 {
		return answer.StatusCode
	}
	return 0
}

func (w *wrapper) classify(ctx context.Context, err error) error {
	switch refusal(err) {
	case http.StatusBadRequest:
		return base.Errorf(custody.ErrWrongKey, "%s does not exist, or did not wrap this key for this place (%w)", w.id, brief(err))
	case http.StatusNotFound:
		return base.Errorf(custody.ErrWrongKey, "Vault has no transit engine for %s; check the mount and the namespace", w.id)
	case http.StatusForbidden:
		return base.Errorf(custody.ErrDenied, "Vault refused the use of %s; check that the token is live and its policy allows encrypt and decrypt", w.id)
	}
	if base.KindOf(err) != nil {
		return err
	}
	return adapter.Unreachable(ctx, "Vault", brief(err))
}

// brief puts a response's error on one line, and leaves out a body that Vault did not write.
func brief(err error) error {
	answer, ok := errors.AsType[*api.ResponseError](err)
	switch {
	case !ok:
		return err
	case refusal(err) == 0:
		return fmt.Errorf("status %d", answer.StatusCode)
	}
	return fmt.Errorf("status %d: %s", answer.StatusCode, strings.Join(strings.Fields(strings.Join(answer.Errors, "; ")), " "))
}
