package segment_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/segment"
)

// version1 is the sample, spelt out from the description of the format. It must never change.
const version1 = `
	53445853 01000000  06000000 57000000 20000000 18000000 41000000 31000000
	746573742f31

	feffffffffffffff 02000000 6ba7b8109dad11d180b400c04fd430c8 11
	0300000000000000 01000000 61000000000000000000000000000000 01
	0300000000000000 03000000 00000000000000002000000000000000 12
	616e204944207468617420646f6573206e6f742066697420696e206120726f77

	a200000000000000 a100000000000000 a300000000000000

	01 02 0101 0302 03 0e000000 1e000000 2e000000
	06 667269646179 01 03 000101 0200
	06 696e766f6963 02 03 000102 0000 0100
	03 706179 02 06 000101 000201 0200 0100

	01 01 0003 02 10000000 24000000
	08 04726f6f6d6f7073 01 03 000101 0200
	0a 04726f6f6d73616c6573 02 03 000102 0100 0200`

func fromHex(t *testing.T, text string) []byte {
	b, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestTheFormatIsPinned(t *testing.T) {
	if got := build(t, sample...).Bytes(); !bytes.Equal(got, fromHex(t, version1)) {
		t.Errorf("the sample is now %x", got)
	}
}

func TestMalformedSegmentsAreRefused(t *testing.T) {
	for why, change := range map[string][2]string{
		"an unknown form of ID":       {"30c8 11", "30c8 13"},
		"a long ID past the end":      {"2000000000000000 12", "2100000000000000 12"},
		"too few sketches":            {"20000000 18000000", "28000000 10000000"},
		"times out of order":          {"0300000000000000 03", "0400000000000000 03"},
		"IDs out of order":            {"01000000 61", "01000000 62"},
		"lengths out of order":        {"0101 0302", "0301 0102"},
		"terms out of order":          {"06 66", "06 6a"},
		"a list of another count":     {"706179 02", "706179 03"},
		"a frequency of zero":         {"6963 02 03 0001", "6963 02 03 0000"},
		"planes out of order":         {"000101 000201", "000201 000101"},
		"a document that is not held": {"7073 01 03 000101 0200", "7073 01 03 000101 0300"},
	} {
		if _, err := segment.Open(fromHex(t, strings.Replace(version1, change[0], change[1], 1))); !errors.Is(err, base.ErrCorrupt) {
			t.Errorf("%s: %v", why, err)
		}
	}
}
