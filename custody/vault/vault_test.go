package vault_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/vault/api"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/vault"
	"github.com/sealdex/sealdex/internal/test/kmstest"
)

func TestMain(m *testing.M) { os.Exit(kmstest.Main(m.Run)) }

var place = custody.Binding{Instance: "acme", KeyID: "k1", Class: "content"}

type fields = map[string]any

func TestContractOnADevelopmentServer(t *testing.T) { kmstest.Conform(t, kmstest.Vault) }

func TestContractOnYourServer(t *testing.T) { kmstest.Real(t, "SEALDEX_TEST_VAULT") }

func open(t *testing.T, url string) custody.KeyWrapper { return kmstest.Key{URL: url}.Open(t) }

func write(t *testing.T, path string, data fields) *api.Secret {
	t.Helper()
	secret, err := kmstest.VaultRoot(t).Logical().Write(path, data)
	if err != nil {
		t.Fatal(err)
	}
	return secret
}

func wrap(t *testing.T, w custody.KeyWrapper) []byte {
	t.Helper()
	wrapped, err := w.Wrap(t.Context(), []byte("key"), place)
	if err != nil {
		t.Fatal(err)
	}
	return wrapped
}

func asRoot(t *testing.T, mount, key string) custody.KeyWrapper {
	w, err := vault.New(kmstest.VaultRoot(t), mount, key)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestAMistypedNameMakesNoKey(t *testing.T) {
	for _, mount := range []string{"transit", "unmounted"} {
		if _, err := asRoot(t, mount, "mistyped").Wrap(t.Context(), []byte("key"), place); !errors.Is(err, custody.ErrWrongKey) {
			t.Errorf("at %s: %v", mount, err)
		}
	}
	if key, err := kmstest.VaultRoot(t).Logical().Read("transit/keys/mistyped"); key != nil || err != nil {
		t.Errorf("the key exists: %v, %v", key, err)
	}
}

func TestAWrapIsLostWithItsKeyOrVersion(t *testing.T) {
	for name, lose := range map[string]func(path string){
		"made again": func(path string) {
			write(t, path+"/config", fields{"deletion_allowed": true})
			if _, err := kmstest.VaultRoot(t).Logical().Delete(path); err != nil {
				t.Fatal(err)
			}
			write(t, path, nil)
		},
		"version too old": func(path string) {
			write(t, path+"/rotate", nil)
			write(t, path+"/config", fields{"min_decryption_version": 2})
		},
	} {
		key := kmstest.Vault(t)
		wrapped := wrap(t, key.Open(t))
		lose("transit/keys/" + key.Name)
		if _, err := key.Open(t).Unwrap(t.Context(), wrapped, place); !errors.Is(err, custody.ErrWrongKey) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestKeyTypes(t *testing.T) {
	write(t, "transit/keys/derived", fields{"derived": true})
	write(t, "transit/keys/chacha", fields{"type": "chacha20-poly1305"})
	write(t, "transit/keys/rsa", fields{"type": "rsa-2048"})
	wrap(t, asRoot(t, "transit", "derived"))
	wrap(t, asRoot(t, "/transit/", "chacha"))
	if _, err := asRoot(t, "transit", "rsa").Wrap(t.Context(), []byte("key"), place); !errors.Is(err, custody.ErrWrongKey) {
		t.Errorf("a key that cannot bind: %v", err)
	}
}

func TestASealedServerIsAnOutage(t *testing.T) {
	w := kmstest.Vault(t).Open(t)
	wrapped := wrap(t, w)
	unseal := kmstest.SealVault(t)
	_, err := w.Unwrap(t.Context(), wrapped, place)
	unseal()
	if !errors.Is(err, custody.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
	wrap(t, w)
}

// mock returns the URL of a key at a server that behaves as a development one cannot.
func mock(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	t.Setenv("VAULT_ADDR", server.URL)
	t.Setenv("VAULT_TOKEN", "token")
	return "vault://transit/acme"
}

func TestAServerThatIgnoresTheBindingIsRefused(t *testing.T) {
	w := open(t, mock(t, func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Ciphertext string }
		if json.NewDecoder(r.Body).Decode(&request) != nil || request.Ciphertext == "probe" {
			http.Error(w, `{"errors":["invalid ciphertext: no prefix"]}`, http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, `{"data":{"ciphertext":"vault:v1:AAAA","plaintext":"a2V5"}}`)
	}))
	_, wrapErr := w.Wrap(t.Context(), []byte("key"), place)
	_, unwrapErr := w.Unwrap(t.Context(), []byte("vault:v1:AAAA"), place)
	for _, err := range []error{wrapErr, unwrapErr} {
		if !errors.Is(err, custody.ErrWrongKey) || !strings.Contains(err.Error(), "1.13") {
			t.Errorf("got %v", err)
		}
	}
}

func TestOnlyVaultsOwnRefusalIsDefinite(t *testing.T) {
	for _, answer := range []struct {
		status int
		body   string
	}{
		{412, `{"errors":["required index state not present"]}`},
		{429, `{"errors":["rate limit quota exceeded"]}`},
		{500, `{"errors":["internal error"]}`},
		{403, `<html>a firewall's page</html>`},
		{400, `a proxy's page`},
		{404, ``},
		{404, `{"message":"no route matched"}`},
		{403, `{"message":"Forbidden"}`},
		{200, `{}`},
	} {
		w := open(t, mock(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(answer.status)
			fmt.Fprint(w, answer.body)
		}))
		if _, err := w.Unwrap(t.Context(), []byte("vault:v1:AAAA"), place); !errors.Is(err, custody.ErrUnavailable) || strings.Contains(err.Error(), "page") {
			t.Errorf("%v: %v", answer, err)
		}
	}
}

func TestTheNamespaceIsSentAndNamed(t *testing.T) {
	url := mock(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, `{"errors":["in <`+r.Header.Get("X-Vault-Namespace")+`>"]}`, http.StatusBadRequest)
	})
	t.Setenv("VAULT_NAMESPACE", "admin/")
	for query, want := range map[string][2]string{
		"":                      {"in <admin/>", "vault:admin/transit/acme"},
		"?namespace=admin/acme": {"in <admin/acme>", "vault:admin/acme/transit/acme"},
		"?namespace=&label=dr":  {"in <>", "vault:transit/acme@dr"},
	} {
		w := open(t, url+query)
		id, _ := w.ID(t.Context())
		if _, err := w.Unwrap(t.Context(), []byte("x"), place); id != want[1] || !strings.Contains(fmt.Sprint(err), want[0]) {
			t.Errorf("%q: the ID is %s and the server saw %v", query, id, err)
		}
	}
}
