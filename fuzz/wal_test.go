package fuzz_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/wal"
)

// FuzzWAL writes frames, and then lays other bytes over any part of the file. What is recovered
// must be the start of what was written, all of it unless the last witness was hit too, and must
// be there again behind a later write.
func FuzzWAL(f *testing.F) {
	const firstFrame, frameHeader = 8192, 24
	f.Add([]byte("one,two,three"), uint16(0), []byte{})
	f.Add([]byte("one,two,three"), uint16(12), []byte{1})
	f.Add([]byte("one,two,three"), uint16(firstFrame+16), []byte{0, 0, 0, 0x80})
	f.Add([]byte("one,two,three"), uint16(firstFrame+64), bytes.Repeat([]byte{0xFF}, 64))
	f.Fuzz(func(t *testing.T, joined []byte, offset uint16, mask []byte) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		path := filepath.Join(t.TempDir(), "log")
		// extend recovers the log, and adds to it.
		extend := func(payloads ...[]byte) ([][]byte, error) {
			l, err := wal.Open(path)
			if err != nil {
				return nil, err
			}
			defer func() { must(l.Close()) }()
			held, err := l.Recover()
			for i := 0; err == nil && i < len(payloads); i++ {
				_, err = l.Append(payloads[i])
			}
			return held, err
		}
		written, witness := bytes.FieldsFunc(joined, func(r rune) bool { return r == ',' }), firstFrame
		for _, payload := range written {
			witness += (frameHeader + len(payload) + 7) &^ 7
		}
		must(wal.Create(path, 1))
		_, err := extend(written...)
		must(err)

		file, err := os.ReadFile(path)
		must(err)
		start := int(offset) % min(len(file), witness+2*frameHeader)
		for i, b := range mask[:min(len(mask), len(file)-start)] {
			file[start+i] ^= b
		}
		must(os.WriteFile(path, file, 0o600))

		got, err := extend([]byte("later"))
		if errors.Is(err, base.ErrCorrupt) && len(mask) > 0 {
			return
		}
		must(err)
		if len(got) > len(written) || !slices.EqualFunc(got, written[:len(got)], bytes.Equal) ||
			len(got) < len(written) && start+len(mask) <= witness {
			t.Fatalf("recovered %q of %q", got, written)
		}
		again, err := extend()
		if must(err); !slices.EqualFunc(again, append(got, []byte("later")), bytes.Equal) {
			t.Fatalf("recovered %q, and then %q", got, again)
		}
	})
}
