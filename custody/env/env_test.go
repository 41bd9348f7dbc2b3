package env_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/custodytest"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/internal/base"
)

// The vector was made with another implementation of HKDF and AES-GCM.
const (
	secretHex = "fbfffe03040506070809fbfffe0d0e0f101112131415161718191a1b1c1d1e1f"
	secretID  = "secret:d8e04a9cdf52e21cf75bf892a37ee0f3"
	wrapHex   = "01000102030405060708090a0b2d56f0fbcbacf3d1afa49305b7d52d890c23450f804fb87afeb4"
)

var secret, _ = hex.DecodeString(secretHex)

func open(t *testing.T, url string) custody.KeyWrapper {
	t.Helper()
	w, err := env.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestContract(t *testing.T) {
	custodytest.Run(t, func(t *testing.T) custodytest.KEK {
		path := filepath.Join(t.TempDir(), "kek")
		if err := os.WriteFile(path, []byte(env.Generate()), 0o600); err != nil {
			t.Fatal(err)
		}
		return custodytest.KEK{Open: func() custody.KeyWrapper { return open(t, "file:"+path) }}
	})
}

func TestTheWrapFormatIsFixed(t *testing.T) {
	kek, err := env.New(secret)
	if err != nil {
		t.Fatal(err)
	}
	wrapped, _ := hex.DecodeString(wrapHex)
	b := custody.Binding{Instance: "acme", KeyID: "k", Class: "content"}
	if key, err := kek.Unwrap(t.Context(), wrapped, b); string(key) != "a data key" {
		t.Fatalf("got %q, %v", key, err)
	}
	for i := range wrapped {
		changed := bytes.Clone(wrapped)
		changed[i] ^= 1
		if _, err := kek.Unwrap(t.Context(), changed, b); !errors.Is(err, custody.ErrWrongKey) {
			t.Errorf("with byte %d changed: %v", i, err)
		}
	}
}

func TestASecretAsPeoplePasteIt(t *testing.T) {
	standard := base64.StdEncoding.EncodeToString(secret)
	for _, text := range []string{
		secretHex, strings.ToUpper(secretHex), "0x" + secretHex, secretHex[:60] + "\n" + secretHex[60:] + "\n",
		standard, standard + "\r\n", `"` + standard + `"`, "\uFEFF" + standard, base64.RawURLEncoding.EncodeToString(secret),
	} {
		t.Setenv("KEK", text)
		if id, err := open(t, "env:KEK").ID(t.Context()); id != secretID {
			t.Errorf("%q has the ID %q, %v", text, id, err)
		}
	}
}

func TestAnythingBut32BytesIsRefusedAndNotRepeated(t *testing.T) {
	for _, text := range []string{secretHex[:32], secretHex[:63], secretHex + "00", base64.StdEncoding.EncodeToString(secret[:31]), "correct horse battery staple 123"} {
		if _, err := env.Parse(text); !errors.Is(err, base.ErrInvalid) || strings.Contains(err.Error(), text[:8]) {
			t.Errorf("%q: %v", text, err)
		}
	}
	for _, url := range []string{"env:" + secretHex, "file:" + filepath.Join(t.TempDir(), secretHex)} {
		if _, err := open(t, url).ID(t.Context()); !errors.Is(err, custody.ErrWrongKey) || strings.Contains(err.Error(), secretHex) {
			t.Errorf("a secret in place of its name: %v", err)
		}
	}
}

func TestASecretMayArriveLate(t *testing.T) {
	t.Setenv("KEK", "")
	w := open(t, "env:KEK")
	if _, err := w.ID(t.Context()); !errors.Is(err, custody.ErrWrongKey) || !strings.Contains(err.Error(), "KEK is not set") {
		t.Errorf("got %v", err)
	}
	t.Setenv("KEK", secretHex)
	if id, err := w.ID(t.Context()); id != secretID {
		t.Errorf("got %q, %v", id, err)
	}
	if got := fmt.Sprintf("%v %+v %#v %x", w, w, w, w); got != "env.KEK env.KEK env.KEK env.KEK" {
		t.Errorf("it prints as %s", got)
	}
}
