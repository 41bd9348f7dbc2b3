package fuzz_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/migrate"
)

// Whatever surrounds a canary in a dump, scan finds it or refuses the dump, and never shows it.
func FuzzScan(f *testing.F) {
	const canary = "quixotrelling"
	f.Add([]byte("COPY public.messages (id, body) FROM stdin;\n1\t"), []byte("\n\\.\n"), uint8(0))
	f.Add([]byte("COPY "), []byte(" (a) FROM stdin;\n"+canary), uint8(0))
	f.Add([]byte("x"), []byte("\\n"), uint8(1))
	f.Add([]byte("xy"), []byte{0xff}, uint8(2))
	f.Add([]byte("PGDMP"), []byte{}, uint8(0))
	f.Add([]byte("\x1f\x8b\x08\x00"), []byte{}, uint8(0))
	scanner, err := migrate.NewScanner(f.Context(), canary, nil)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, before, after []byte, encoding uint8) {
		dump := slices.Concat(before, []byte(canary), after)
		switch encoding % 3 {
		case 1:
			dump = hex.AppendEncode(nil, dump)
		case 2:
			dump = base64.StdEncoding.AppendEncode(nil, dump)
		}
		found, err := scanner.Stream(t.Context(), "dump", bytes.NewReader(dump))
		switch gzipped := bytes.HasPrefix(dump, []byte("\x1f\x8b")); {
		case err != nil && (!errors.Is(err, engine.ErrInvalid) || strings.Contains(err.Error(), canary)):
			t.Fatalf("the error is %v", err)
		case err == nil && len(found) == 0 && !gzipped:
			t.Fatal("the canary was missed")
		}
		for _, finding := range found {
			if strings.Contains(finding.Place+finding.Form+finding.First, canary) {
				t.Fatalf("%+v shows the canary", finding)
			}
		}
	})
}
