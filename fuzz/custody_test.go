package fuzz_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/awskms"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/custody/gcpkms"
	"github.com/sealdex/sealdex/custody/vault"
	"github.com/sealdex/sealdex/internal/base"
)

// FuzzCustodyURL checks that any URL gives a wrapper, or is invalid with an error that does not
// repeat a password within it. Opening does no I/O, and the wrapper is never called.
func FuzzCustodyURL(f *testing.F) {
	const password = "Xq7hunter2"
	for _, seed := range [][2]string{
		{"env:", ""}, {"file:///run/secrets/", ""}, {"layered:env:A|vault://transit/", ""}, {"", ""},
		{"awskms:///alias/acme?region=eu-west-2&role=r&external_id=", ""},
		{"arn:aws:kms:us-east-1:111122223333:key/mrk-1234abcd12ab34cd56ef1234567890ab?endpoint=https://u:", "@127.0.0.1"},
		{"projects/p/locations/l/keyRings/r/cryptoKeys/k?audience=a&token_file=", "&service_account=s"},
		{"vault://teams/transit/acme?auth=approle&namespace=a/b&role=", "&label=dr"},
	} {
		f.Add(seed[0], seed[1])
	}
	mux := custody.Mux{"env": env.Open, "awskms": awskms.Open, "gcpkms": gcpkms.Open, "vault": vault.Open}
	f.Fuzz(func(t *testing.T, before, after string) {
		for _, url := range []string{before + password + after, before + after} {
			wrapper, err := mux.Open(t.Context(), url)
			if (wrapper == nil) == (err == nil) || err != nil && (!errors.Is(err, base.ErrInvalid) || strings.Contains(err.Error(), password)) {
				t.Fatalf("got %v, %v", wrapper, err)
			}
			if err := custody.Close(wrapper); err != nil {
				t.Fatal(err)
			}
		}
	})
}
