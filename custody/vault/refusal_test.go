package vault_test

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-jose/go-jose/v4"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/test/kmstest"
)

func wantKind(t *testing.T, when string, w custody.KeyWrapper, want error) {
	t.Helper()
	_, err := w.Wrap(t.Context(), []byte("key"), place)
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", when, err, want)
	}
}

func remove(t *testing.T, path string) {
	t.Helper()
	if _, err := kmstest.VaultRoot(t).Logical().Delete(path); err != nil {
		t.Fatal(err)
	}
}

// liveTokens returns the accessors of the tokens that came from the key's login method.
func liveTokens(t *testing.T, key kmstest.Key) (accessors []string) {
	t.Helper()
	root := kmstest.VaultRoot(t)
	list, err := root.Logical().List("auth/token/accessors")
	if err != nil {
		t.Fatal(err)
	}
	for _, accessor := range list.Data["keys"].([]any) {
		token, err := root.Auth().Token().LookupAccessor(accessor.(string))
		if err == nil && token.Data["path"] == "auth/"+key.Name+"/login" {
			accessors = append(accessors, accessor.(string))
		}
	}
	return accessors
}

func revokeTokens(t *testing.T, key kmstest.Key) {
	t.Helper()
	for _, accessor := range liveTokens(t, key) {
		write(t, "auth/token/revoke-accessor", fields{"accessor": accessor})
	}
}

// flaky serves body, or fails while down is set.
func flaky(t *testing.T, body string) (server *httptest.Server, certificate string, down *atomic.Bool) {
	down = new(atomic.Bool)
	server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if down.Load() {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return server, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})), down
}

func TestAKubernetesAPIThatIsDownIsAnOutage(t *testing.T) {
	const account = "system:serviceaccount:acme:sealdex"
	cluster, certificate, down := flaky(t, `{"status":{"authenticated":true,"audiences":["vault"],"user":{"username":"`+account+`","uid":"1"}}}`)
	key, url := method(t, "kubernetes")
	write(t, "auth/"+key.Name+"/config", fields{"kubernetes_host": cluster.URL, "disable_local_ca_jwt": true, "kubernetes_ca_cert": certificate})
	role := "auth/" + key.Name + "/role/acme"
	write(t, role, fields{"bound_service_account_names": "sealdex", "bound_service_account_namespaces": "acme", "audience": "vault", "token_policies": key.Name})
	token, _ := signed(t, fields{"sub": account, "kubernetes.io": fields{"namespace": "acme", "serviceaccount": fields{"name": "sealdex", "uid": "1"}}})
	w := open(t, url+"&role=acme"+tokenFile(t, token))
	wrap(t, w)

	revokeTokens(t, key)
	down.Store(true)
	wantKind(t, "while the API is down", w, custody.ErrUnavailable)
	down.Store(false)
	wrap(t, w)

	revokeTokens(t, key)
	write(t, role, fields{"bound_service_account_names": "another"})
	wantKind(t, "once the role is another account's", w, custody.ErrDenied)
	remove(t, role)
	wantKind(t, "without the role", w, custody.ErrDenied)
	remove(t, "sys/auth/"+key.Name)
	wantKind(t, "without the login method", w, custody.ErrDenied)
}

func TestAnIssuerThatIsDownIsAnOutage(t *testing.T) {
	token, publicKey := signed(t, fields{"sub": "acme"})
	block, _ := pem.Decode([]byte(publicKey))
	public, err := x509.ParsePKIXPublicKey(block.Bytes)
	if err != nil {
		t.Fatal(err)
	}
	keySet, err := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: public, Algorithm: "ES256"}}})
	if err != nil {
		t.Fatal(err)
	}
	issuer, certificate, down := flaky(t, string(keySet))
	key, url := method(t, "jwt")
	write(t, "auth/"+key.Name+"/config", fields{"jwks_url": issuer.URL, "jwks_ca_pem": certificate})
	role := "auth/" + key.Name + "/role/acme"
	write(t, role, fields{"role_type": "jwt", "user_claim": "sub", "bound_audiences": "vault", "token_policies": key.Name})
	w := open(t, url+"&role=acme"+tokenFile(t, token))

	down.Store(true)
	wantKind(t, "while the issuer is down", w, custody.ErrUnavailable)
	down.Store(false)
	wrap(t, w)

	stranger, _ := signed(t, fields{"sub": "acme"})
	wantKind(t, "signed by another key", open(t, url+"&role=acme"+tokenFile(t, stranger)), custody.ErrDenied)
	revokeTokens(t, key)
	write(t, role, fields{"role_type": "jwt", "bound_subject": "another"})
	wantKind(t, "once the role is another subject's", w, custody.ErrDenied)
}

func TestADenialUsesUpNoSecretID(t *testing.T) {
	for _, withoutDefaultPolicy := range []bool{false, true} {
		key, url := method(t, "approle")
		roleID, secretID := appRole(t, key, fields{"secret_id_num_uses": 2, "token_no_default_policy": withoutDefaultPolicy})
		url += "&role=" + roleID + tokenFile(t, secretID)
		w := open(t, url)
		wrap(t, w)
		restore := key.Revoke()
		for range 8 {
			wantKind(t, "while revoked", w, custody.ErrDenied)
		}
		restore()
		wrap(t, w)
		wrap(t, open(t, url)) // another replica, with the secret ID's last use
	}
}

func TestASpentSecretIDDoesNotLockTheRoleOut(t *testing.T) {
	key, url := method(t, "approle")
	roleID, secretID := appRole(t, key, fields{"secret_id_num_uses": 1})
	file := kmstest.File(t, secretID)
	w := open(t, url+"&role="+roleID+"&token_file="+file)
	wrap(t, w)
	revokeTokens(t, key)
	for range 8 {
		wantKind(t, "with a spent secret ID", w, custody.ErrDenied)
	}
	fresh := write(t, "auth/"+key.Name+"/role/acme/secret-id", nil).Data["secret_id"].(string)
	if err := os.WriteFile(file, []byte(fresh), 0o600); err != nil {
		t.Fatal(err)
	}
	wrap(t, w)
}

func TestClosingRevokesOnlyATokenOfOurOwnLogin(t *testing.T) {
	key, url := method(t, "approle")
	roleID, secretID := appRole(t, key, fields{})
	loggedIn, handedOver := open(t, url+"&role="+roleID+tokenFile(t, secretID)), key.Open(t)
	wrap(t, loggedIn)
	wrap(t, handedOver)
	before := liveTokens(t, key)
	if err := custody.Close(loggedIn, handedOver); err != nil {
		t.Fatal(err)
	}
	if after := liveTokens(t, key); len(before) != 1 || len(after) != 0 {
		t.Errorf("%d tokens were live, and %d still are", len(before), len(after))
	}
	wrap(t, key.Open(t))
}

// An old server gives an ended token and a forbidden call the very same answer.
func TestAnOldServersDenialIsToldFromAnEndedToken(t *testing.T) {
	var logins, revoked atomic.Int32
	var tokenEnded atomic.Bool
	url := mock(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/login"):
			logins.Add(1)
			fmt.Fprint(w, `{"auth":{"client_token":"t","policies":["default"],"lease_duration":3600}}`)
		case strings.HasSuffix(r.URL.Path, "/revoke-self"):
			revoked.Add(1)
		case strings.HasSuffix(r.URL.Path, "/lookup-self") && !tokenEnded.Load():
			fmt.Fprint(w, `{"data":{}}`)
		default:
			http.Error(w, `{"errors":["permission denied"]}`, http.StatusForbidden)
		}
	})
	w := open(t, url+"?auth=approle&role=acme"+tokenFile(t, "secret"))
	wantKind(t, "with a live token", w, custody.ErrDenied)
	if logins.Load() != 1 {
		t.Errorf("%d logins with a live token", logins.Load())
	}
	tokenEnded.Store(true)
	wantKind(t, "with an ended token", w, custody.ErrDenied)
	if logins.Load() != 2 || revoked.Load() != 1 {
		t.Errorf("%d logins and %d revocations after the token ended", logins.Load(), revoked.Load())
	}
}
