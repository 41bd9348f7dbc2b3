package fuzz_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"reflect"
	"testing"

	"filippo.io/age/armor"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/custody/escrow"
	"github.com/sealdex/sealdex/internal/base"
)

// FuzzEscrow checks that a file, as it is and under armour, either fails with a known kind of
// error or opens with the label of the one genuine copy.
func FuzzEscrow(f *testing.F) {
	genuine, readErr := os.ReadFile("../custody/escrow/testdata/v1.escrow")
	binary, armourErr := io.ReadAll(armor.NewReader(bytes.NewReader(genuine)))
	label, labelErr := escrow.Inspect(genuine)
	holder, err := env.New(bytes.Repeat([]byte{7}, env.Size))
	if err := errors.Join(readErr, armourErr, labelErr, err); err != nil {
		f.Fatal(err)
	}
	f.Add(genuine)
	f.Add(binary)
	f.Add(bytes.Replace(binary, []byte("escrow v1"), []byte("escrow v2"), 1))
	f.Fuzz(func(t *testing.T, input []byte) {
		var armoured bytes.Buffer
		w := armor.NewWriter(&armoured)
		if _, err := w.Write(input); errors.Join(err, w.Close()) != nil {
			t.Fatal("armouring failed")
		}
		for _, file := range [][]byte{input, armoured.Bytes()} {
			switch kek, got, err := escrow.Recover(t.Context(), file, escrow.Keys{RecoveryKeys: []custody.KeyWrapper{holder}}); {
			case err == nil && !reflect.DeepEqual(got, label):
				t.Fatalf("it opened with the label %+v", got)
			case err != nil && (kek != nil || bytes.Equal(file, genuine)),
				err != nil && !errors.Is(err, base.ErrCorrupt) && !errors.Is(err, base.ErrNewerFormat) && !errors.Is(err, custody.ErrWrongKey):
				t.Fatalf("got %v", err)
			}
		}
	})
}
