package vault_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/vault"
	"github.com/sealdex/sealdex/internal/test/kmstest"
)

// method enables a login method at a mount named after a new key, and returns the key and its URL.
func method(t *testing.T, auth string) (kmstest.Key, string) {
	key := kmstest.Vault(t)
	write(t, "sys/auth/"+key.Name, fields{"type": auth})
	return key, "vault://transit/" + key.Name + "?endpoint=" + key.Endpoint + "&auth=" + auth + "&auth_mount=" + key.Name
}

func tokenFile(t *testing.T, token string) string {
	return "&token_file=" + url.QueryEscape(kmstest.File(t, token))
}

func appRole(t *testing.T, key kmstest.Key, role fields) (roleID, secretID string) {
	role["token_policies"], role["role_id"] = key.Name, "role-"+key.Name
	write(t, "auth/"+key.Name+"/role/acme", role)
	return "role-" + key.Name, write(t, "auth/"+key.Name+"/role/acme/secret-id", nil).Data["secret_id"].(string)
}

// signed returns a JWT with the claims, and the public key that verifies it.
func signed(t *testing.T, claims fields) (token, publicKey string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil)
	if err != nil {
		t.Fatal(err)
	}
	claims["exp"], claims["iat"], claims["aud"] = time.Now().Add(time.Hour).Unix(), time.Now().Unix(), []string{"vault"}
	token, signErr := jwt.Signed(signer).Claims(claims).Serialize()
	der, err := x509.MarshalPKIXPublicKey(key.Public())
	if err := errors.Join(signErr, err); err != nil {
		t.Fatal(err)
	}
	return token, string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}

func TestLoginByTheSDKsVariables(t *testing.T) {
	key, root := kmstest.Vault(t), kmstest.VaultRoot(t)
	t.Setenv("VAULT_ADDR", key.Endpoint)
	w := open(t, "vault://transit/"+key.Name)
	if _, err := w.Wrap(t.Context(), []byte("key"), place); !errors.Is(err, custody.ErrDenied) || !strings.Contains(err.Error(), "VAULT_TOKEN") {
		t.Errorf("without a token: %v", err)
	}
	t.Setenv("VAULT_TOKEN", root.Token())
	wrap(t, w)
}

func TestLoginByAppRole(t *testing.T) {
	key, url := method(t, "approle")
	roleID, secretID := appRole(t, key, fields{})
	t.Setenv("VAULT_ROLE_ID", roleID)
	t.Setenv("VAULT_SECRET_ID", secretID)
	wrap(t, open(t, url))

	_, err := open(t, url+tokenFile(t, "wrong-secret")).Wrap(t.Context(), []byte("key"), place)
	if !errors.Is(err, custody.ErrDenied) || strings.Contains(err.Error(), "wrong-secret") {
		t.Errorf("with a wrong secret ID: %v", err)
	}
}

func TestLoginByJWTAndAgainWhenItsTokenEnds(t *testing.T) {
	t.Parallel()
	key, url := method(t, "jwt")
	token, publicKey := signed(t, fields{"sub": "acme"})
	write(t, "auth/"+key.Name+"/config", fields{"jwt_validation_pubkeys": publicKey})
	write(t, "auth/"+key.Name+"/role/acme", fields{
		"role_type": "jwt", "user_claim": "sub", "bound_audiences": "vault", "token_policies": key.Name, "token_ttl": "2s", "token_max_ttl": "2s",
	})
	var logins atomic.Int32
	w, err := vault.WithToken(func(context.Context) (string, error) {
		logins.Add(1)
		return token, nil
	})(t.Context(), url+"&role=acme")
	if err != nil {
		t.Fatal(err)
	}
	defer custody.Close(w)
	wrap(t, w)
	before := logins.Load()
	time.Sleep(3 * time.Second)
	if wrap(t, w); logins.Load() == before {
		t.Error("the token outlived its longest life")
	}
}

func TestLoginByKubernetes(t *testing.T) {
	const account = "system:serviceaccount:acme:sealdex"
	cluster := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"status":{"authenticated":true,"audiences":["vault"],"user":{"username":%q,"uid":"1"}}}`, account)
	}))
	defer cluster.Close()
	key, url := method(t, "kubernetes")
	write(t, "auth/"+key.Name+"/config", fields{
		"kubernetes_host": cluster.URL, "disable_local_ca_jwt": true,
		"kubernetes_ca_cert": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cluster.Certificate().Raw})),
	})
	write(t, "auth/"+key.Name+"/role/acme", fields{
		"bound_service_account_names": "sealdex", "bound_service_account_namespaces": "acme", "audience": "vault", "token_policies": key.Name,
	})
	token, _ := signed(t, fields{"sub": account, "kubernetes.io": fields{"namespace": "acme", "serviceaccount": fields{"name": "sealdex", "uid": "1"}}})
	wrap(t, open(t, url+"&role=acme"+tokenFile(t, token)))
}

// Neither credential can be used again, so only renewal can keep these working.
func TestAnIdleTokenIsRenewed(t *testing.T) {
	t.Parallel()
	key, url := method(t, "approle")
	roleID, secretID := appRole(t, key, fields{"secret_id_num_uses": 1, "token_period": "3s"})
	handedOver := write(t, "auth/token/create", fields{"policies": []string{key.Name}, "period": "3s"}).Auth.ClientToken
	wrappers := []custody.KeyWrapper{
		open(t, url+"&role="+roleID+tokenFile(t, secretID)),
		open(t, "vault://transit/"+key.Name+"?endpoint="+key.Endpoint+tokenFile(t, handedOver)),
	}
	for _, w := range wrappers {
		wrap(t, w)
	}
	time.Sleep(4 * time.Second)
	for _, w := range wrappers {
		wrap(t, w)
	}
}

func TestATokenOutlivesARevocationThatNoLoginCould(t *testing.T) {
	key, url := method(t, "approle")
	roleID, secretID := appRole(t, key, fields{"secret_id_num_uses": 1})
	w := open(t, url+"&role="+roleID+tokenFile(t, secretID))
	wrapped := wrap(t, w)
	restore := key.Revoke()
	if _, err := w.Unwrap(t.Context(), wrapped, place); !errors.Is(err, custody.ErrDenied) {
		t.Errorf("while revoked: %v", err)
	}
	restore()
	wrap(t, w)
}

func TestALoginCarriesNoOtherServersToken(t *testing.T) {
	url := mock(t, func(w http.ResponseWriter, r *http.Request) {
		if token := r.Header.Get("X-Vault-Token"); token != "" {
			t.Errorf("%s got the token %q", r.URL.Path, token)
		}
		http.Error(w, `{"errors":["no"]}`, http.StatusForbidden)
	})
	if _, err := open(t, url+"?auth=jwt"+tokenFile(t, "jwt")).Unwrap(t.Context(), []byte("x"), place); !errors.Is(err, custody.ErrDenied) {
		t.Errorf("got %v", err)
	}
}
