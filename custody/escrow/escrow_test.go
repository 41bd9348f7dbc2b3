package escrow_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"filippo.io/age/armor"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/custody/escrow"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/test/kmstest"
)

func TestMain(m *testing.M) { os.Exit(kmstest.Main(m.Run)) }

const secret = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	kek     = must(env.Parse(secret))
	alice   = must(age.GenerateX25519Identity())
	bob     = must(age.GenerateX25519Identity())
	quantum = must(age.GenerateHybridIdentity())
)

func copyFor(t *testing.T, keys []custody.KeyWrapper, recipients ...string) []byte {
	return must(escrow.Create(t.Context(), kek, "acme", escrow.Holders{Recipients: recipients, RecoveryKeys: keys}))
}

func recovers(t *testing.T, file []byte, with escrow.Keys) {
	t.Helper()
	got, label, err := escrow.Recover(t.Context(), file, with)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(must(got.Secret(t.Context())), must(kek.Secret(t.Context()))) || label.Instance != "acme" {
		t.Errorf("recovered another secret, with the label %+v", label)
	}
}

func TestEachHolderOpensACopyAlone(t *testing.T) {
	keys := []custody.KeyWrapper{kmstest.AWS(t).Open(t), kmstest.Google(t).Open(t)}
	file := copyFor(t, keys, alice.Recipient().String(), bob.Recipient().String())
	for _, with := range []escrow.Keys{{Identities: alice.String()}, {Identities: bob.String()}, {RecoveryKeys: keys[:1]}, {RecoveryKeys: keys[1:]}} {
		recovers(t, file, with)
	}
	label := must(escrow.Inspect(file))
	holders := []string{alice.Recipient().String(), bob.Recipient().String(), must(keys[0].ID(t.Context())), must(keys[1].ID(t.Context()))}
	if label.KEK != must(kek.ID(t.Context())) || !slices.Equal(label.Holders, holders) || label.Created.IsZero() {
		t.Errorf("the label is %+v", label)
	}
	for _, with := range []escrow.Keys{{}, {Identities: quantum.String()}, {RecoveryKeys: []custody.KeyWrapper{kmstest.Google(t).Open(t)}}} {
		if _, _, err := escrow.Recover(t.Context(), file, with); !errors.Is(err, custody.ErrWrongKey) {
			t.Errorf("a stranger: %v", err)
		}
	}
}

func TestTheStockToolOpensACopy(t *testing.T) {
	tool, recovery := kmstest.Tool(t, "age"), []custody.KeyWrapper{kmstest.Google(t).Open(t)}
	for identity, recipient := range map[string]string{alice.String(): alice.Recipient().String(), quantum.String(): quantum.Recipient().String()} {
		cmd := exec.Command(tool, "--decrypt", "--identity", kmstest.File(t, identity))
		cmd.Stdin = bytes.NewReader(copyFor(t, recovery, recipient))
		if output, err := cmd.CombinedOutput(); err != nil || string(output) != secret+"\n" {
			t.Errorf("age printed %q, %v", output, err)
		}
	}
}

func TestACopyFromTheFirstReleaseOpens(t *testing.T) {
	file := must(os.ReadFile("testdata/v1.escrow"))
	recovers(t, file, escrow.Keys{Identities: string(must(os.ReadFile("testdata/v1.identity")))})
	recovers(t, file, escrow.Keys{RecoveryKeys: []custody.KeyWrapper{must(env.New(bytes.Repeat([]byte{7}, env.Size)))}})
}

func TestFilesSavedOnWindowsOpen(t *testing.T) {
	windows := func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }
	file := windows(string(copyFor(t, nil, alice.Recipient().String()+"\r\n")))
	recovers(t, []byte(file), escrow.Keys{Identities: windows("# created: today\n" + alice.String() + "\n")})
}

func TestARevokedRecoveryKeyIsNotAStranger(t *testing.T) {
	key := kmstest.Google(t)
	keys := []custody.KeyWrapper{key.Open(t)}
	file := copyFor(t, keys)
	key.Revoke()
	_, _, recoverErr := escrow.Recover(t.Context(), file, escrow.Keys{RecoveryKeys: keys})
	_, createErr := escrow.Create(t.Context(), kek, "acme", escrow.Holders{RecoveryKeys: keys})
	if !errors.Is(recoverErr, custody.ErrDenied) || !errors.Is(createErr, custody.ErrDenied) {
		t.Errorf("got %v and %v", recoverErr, createErr)
	}
}

func armoured(binary []byte) []byte {
	var file bytes.Buffer
	w := armor.NewWriter(&file)
	must(w.Write(binary))
	must(0, w.Close())
	return file.Bytes()
}

func TestAChangedCopyDoesNotOpen(t *testing.T) {
	binary := must(io.ReadAll(armor.NewReader(bytes.NewReader(copyFor(t, nil, alice.Recipient().String())))))
	with := escrow.Keys{Identities: alice.String()}
	for i := range binary {
		changed := bytes.Clone(binary)
		changed[i] ^= 2
		if _, _, err := escrow.Recover(t.Context(), armoured(changed), with); err == nil {
			t.Fatalf("it opens with byte %d changed", i)
		}
	}
	newer := armoured(bytes.Replace(binary, []byte("sealdex-escrow v1"), []byte("sealdex-escrow v2"), 1))
	if _, _, err := escrow.Recover(t.Context(), newer, with); !errors.Is(err, base.ErrNewerFormat) {
		t.Errorf("a later format: %v", err)
	}
}

// forger writes a true label over whatever content it likes, as anyone with the public key can.
type forger struct{ label string }

func (f forger) Wrap([]byte) ([]*age.Stanza, error) {
	return []*age.Stanza{{Type: "sealdex-escrow", Args: []string{"v1"}, Body: []byte(f.label)}}, nil
}

func TestTheSecretMustMatchItsLabel(t *testing.T) {
	var binary bytes.Buffer
	w := must(age.Encrypt(&binary, alice.Recipient(), forger{`{"instance":"acme","holders":["a"],"kek":"` + must(kek.ID(t.Context())) + `"}`}))
	must(io.WriteString(w, env.Generate()))
	must(0, w.Close())
	must(escrow.Inspect(armoured(binary.Bytes())))
	if _, _, err := escrow.Recover(t.Context(), armoured(binary.Bytes()), escrow.Keys{Identities: alice.String()}); !errors.Is(err, base.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestMistakesAreRefusedAndNotRepeated(t *testing.T) {
	for name, to := range map[string]escrow.Holders{
		"nobody":          {},
		"a private key":   {Recipients: []string{alice.String()}},
		"a typing slip":   {Recipients: []string{alice.Recipient().String() + "q"}},
		"mixed strengths": {Recipients: []string{alice.Recipient().String(), quantum.Recipient().String()}},
		"the KEK itself":  {RecoveryKeys: []custody.KeyWrapper{kek}},
	} {
		if _, err := escrow.Create(t.Context(), kek, "acme", to); !errors.Is(err, base.ErrInvalid) || strings.Contains(err.Error(), "AGE-SECRET") {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, file := range []string{"", secret, alice.String()} {
		if _, err := escrow.Inspect([]byte(file)); !errors.Is(err, base.ErrCorrupt) || file != "" && strings.Contains(err.Error(), file) {
			t.Errorf("got %v", err)
		}
	}
}
