package custody_test

import (
	"encoding/hex"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/test/kmstest"
)

func TestMain(m *testing.M) { os.Exit(kmstest.Main(m.Run)) }

func TestTheBindingsEncodingIsFixed(t *testing.T) {
	got := custody.Binding{Instance: "acme", KeyID: "k", Class: "é"}.Bytes()
	if want := "sealdex.binding.v1\x00\x00\x00\x04acme\x00\x00\x00\x01k\x00\x00\x00\x02é"; string(got) != want {
		t.Errorf("got %s", hex.EncodeToString(got))
	}
}

func TestLayeredKeepsTheContract(t *testing.T) {
	for layer, name := range []string{"customer", "operator"} {
		t.Run("faults at the "+name, func(t *testing.T) {
			kmstest.Conform(t, func(t testing.TB) kmstest.Key {
				layers := []kmstest.Key{kmstest.Google(t), kmstest.Google(t)}
				key := layers[layer]
				key.URL = "layered:" + layers[0].URL + "|" + layers[1].URL
				return key
			})
		})
	}
}

func TestNeitherLayerAloneYieldsTheKey(t *testing.T) {
	customer, operator, b := kmstest.Env(t).Open(t), kmstest.Env(t).Open(t), custody.Binding{Instance: "acme"}
	wrapped, err := custody.Layered(customer, operator).Wrap(t.Context(), []byte("the data key"), b)
	if err != nil {
		t.Fatal(err)
	}
	for _, w := range []custody.KeyWrapper{customer, operator, custody.Layered(operator, customer)} {
		if key, _ := w.Unwrap(t.Context(), wrapped, b); strings.Contains(string(key), "the data key") {
			t.Error("the key came out")
		}
	}
	if _, err := custody.Layered(customer, customer).ID(t.Context()); !errors.Is(err, base.ErrInvalid) {
		t.Errorf("one KEK as both layers: %v", err)
	}
}

const (
	arn    = "arn:aws:kms:us-east-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab"
	google = "projects/acme/locations/global/keyRings/sealdex/cryptoKeys/kek"
)

func TestURLsAsPeoplePasteThem(t *testing.T) {
	for url, want := range map[string]string{
		"awskms:///" + arn:                    "awskms:" + arn,
		"awskms://" + arn:                     "awskms:" + arn,
		" " + arn + "\n":                      "awskms:" + arn,
		"gcpkms://" + google:                  "gcpkms:" + google,
		google + "/cryptoKeyVersions/2":       "gcpkms:" + google,
		"//cloudkms.googleapis.com/" + google: "gcpkms:" + google,
		"vault://transit/acme":                "vault:transit/acme",
		"vault:///teams/a/transit/acme/":      "vault:teams/a/transit/acme",
		"layered:" + google + " | " + arn:     "layered:gcpkms:" + google + "|awskms:" + arn,
	} {
		if got, err := (kmstest.Key{URL: url}).Open(t).ID(t.Context()); got != want {
			t.Errorf("%q has the ID %q, %v", url, got, err)
		}
	}
}

func TestABadURLIsRefusedAndNotRepeated(t *testing.T) {
	for _, url := range []string{
		"", "hunter2", "hunter2:x", "env:", "env:hunter2=", "file:",
		"layered:env:hunter2", "layered:env:A|env:B|env:hunter2", "layered:env:A|hunter2",
		"awskms:///hunter2", "awskms:///arn:aws:s3:::hunter2", "awskms:///alias/a?secret=hunter2", "awskms:///alias/a?token_file=hunter2",
		"awskms:///alias/a?region=a&region=hunter2", "awskms:///alias/a?endpoint=https://me:hunter2@127.0.0.1", "awskms:///alias/a?hunter2=%zz",
		"gcpkms://projects/hunter2", google + "?audience=hunter2", google + "?token_file=hunter2", google + "?endpoint=hunter2",
		google + "?endpoint=http://127.0.0.1:1&audience=a&token_file=hunter2",
		"vault://hunter2", "vault://me:hunter2@host/transit/key", "vault://transit/../sys/hunter2", "vault://transit/key?token=hunter2",
		"vault://transit/key?auth=hunter2", "vault://transit/key?auth=jwt", "vault://transit/key?auth=kubernetes", "vault://transit/key?role=hunter2",
		"vault://transit/key?auth=approle&auth_mount=../hunter2", "vault://transit/key?namespace=hunter2%0a", "vault://transit/key?label=a|hunter2",
	} {
		if w, err := kmstest.Mux.Open(t.Context(), url); w != nil || !errors.Is(err, base.ErrInvalid) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", url, err)
		}
	}
	if _, err := (custody.Mux{"env": env.Open}).Open(t.Context(), arn); !errors.Is(err, base.ErrInvalid) || !strings.Contains(err.Error(), `"awskms"`) {
		t.Errorf("a custodian that is not linked: %v", err)
	}
}
