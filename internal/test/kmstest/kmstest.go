// Package kmstest gives tests a key at each custodian, on loopback: a real Vault server, the
// local-kms emulator for AWS, and a stand-in for Google. A package that uses it calls [Main].
package kmstest

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/awskms"
	"github.com/sealdex/sealdex/custody/custodytest"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/custody/gcpkms"
	"github.com/sealdex/sealdex/custody/vault"
	"github.com/sealdex/sealdex/internal/test/expect"
)

// Mux has every custodian.
var Mux = custody.Mux{"env": env.Open, "awskms": awskms.Open, "gcpkms": gcpkms.Open, "vault": vault.Open}

// sandbox keeps the SDKs from the developer's credentials and from any metadata address.
var sandbox = map[string]string{
	"AWS_ACCESS_KEY_ID":           "test",
	"AWS_SECRET_ACCESS_KEY":       "test",
	"AWS_EC2_METADATA_DISABLED":   "true",
	"AWS_CONFIG_FILE":             os.DevNull,
	"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
}

var hidden map[string]string

// Main runs the tests with the providers' variables replaced, and then stops the servers.
func Main(run func() int) int {
	hidden = map[string]string{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "VAULT_") {
			hidden[name] = value
			os.Unsetenv(name)
		}
	}
	for name, value := range sandbox {
		os.Setenv(name, value)
	}
	defer awsServer.stop()
	defer vaultServer.stop()
	return run()
}

// Real checks the contract against a real service, when the variable holds the URLs of two keys
// there, separated by a space.
func Real(t *testing.T, variable string) {
	urls := strings.Fields(os.Getenv(variable))
	if len(urls) == 0 {
		t.Skipf("set %s to the URLs of two keys to test the real service", variable)
	}
	if len(urls) != 2 {
		t.Fatalf("%s must hold two URLs", variable)
	}
	for name := range sandbox {
		if name != "AWS_EC2_METADATA_DISABLED" {
			t.Setenv(name, "")
		}
	}
	for name, value := range hidden {
		t.Setenv(name, value)
	}
	custodytest.Run(t, func(t *testing.T) custodytest.KEK {
		key := Key{URL: urls[0]}
		urls = urls[1:]
		return custodytest.KEK{Open: func() custody.KeyWrapper { return key.Open(t) }}
	})
}

// Key is one KEK. What its custodian cannot do is nil.
type Key struct {
	URL       string
	Name      string // as the provider knows it
	Endpoint  string
	Rotate    func()
	Revoke    func() (restore func())
	Interrupt func() (restore func())
	Calls     func() int64
}

// Open returns a new wrapper for the key, which is closed when the test ends.
func (k Key) Open(t testing.TB) custody.KeyWrapper {
	t.Helper()
	wrapper, err := Mux.Open(t.Context(), k.URL)
	check(t, err)
	t.Cleanup(func() { check(t, custody.Close(wrapper)) })
	return wrapper
}

// Conform runs package custodytest on keys from newKey.
func Conform(t *testing.T, newKey func(testing.TB) Key) {
	custodytest.Run(t, func(t *testing.T) custodytest.KEK {
		k := newKey(t)
		return custodytest.KEK{Open: func() custody.KeyWrapper { return k.Open(t) }, Rotate: k.Rotate, Revoke: k.Revoke, Interrupt: k.Interrupt}
	})
}

// Env returns a secret in a file, whose path is its Name.
func Env(t testing.TB) Key {
	path := File(t, env.Generate())
	return Key{URL: "file:" + path, Name: path}
}

// File returns the path of a new file that holds text.
func File(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	check(t, os.WriteFile(path, []byte(text+"\n"), 0o600))
	return path
}

// gate stands between one key's clients and its server, to count their calls and to cut them off.
type gate struct {
	calls atomic.Int64
	down  atomic.Bool
}

func (g *gate) admit() bool {
	g.calls.Add(1)
	return !g.down.Load()
}

func (g *gate) interrupt() (restore func()) {
	g.down.Store(true)
	return func() { g.down.Store(false) }
}

// proxy returns the gate's address. While it is down, it drops each connection.
func (g *gate) proxy(t testing.TB, address string) string {
	target, err := url.Parse(address)
	check(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !g.admit() {
			panic(http.ErrAbortHandler)
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

var check = expect.NoError
