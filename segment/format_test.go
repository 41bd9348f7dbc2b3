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

// version2 is the sample, spelt out from the description of the format: the header and analyser, the
// rows and long IDs, the index of tags, and that of terms. It must never change.
const version2 = `
	53445853 02000000  06000000 57000000 20000000 4b000000 90000000
	746573742f31

	0300000000000000 01000000 61000000000000000000000000000000 01
	0300000000000000 03000000 00000000000000002000000000000000 12
	feffffffffffffff 02000000 6ba7b8109dad11d180b400c04fd430c8 11
	616e204944207468617420646f6573206e6f742066697420696e206120726f77

	02 01 0003 01 0001
	0301 000a16
	0301 000710
	1601 08 04726f6f6d6f7073 01  0a 04726f6f6d73616c6573 01
	1001 01 03 000101 0100  02 03 000102 0000 0100
	0001  0000  0400  0300  0001  0000  00000000

	02 02 0202 810101 02 0001 057469746c6540
	0301 000a1c
	0301 000b1a
	1c01 03647565 02 01 01 00 00 00  03706179 04 02 02 00 01 00 0570616964 01 00 02
	1a01 03 03 000103 0000 0100 0200  03 07 000102 00800101 0000 0100 0200
	0301 00 0102
	0401 00010204  0501 0002040b0d  0401 00000100
	0d01 0201 0103 03030000000000 0108
	0401 0b 0405 0c
	0301 01 01 01  0101 78  0001
	00000000`

func fromHex(t *testing.T, text string) []byte {
	b, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestTheFormatIsPinned(t *testing.T) {
	if got := build(t, sample...).Bytes(); !bytes.Equal(got, fromHex(t, version2)) {
		t.Errorf("the sample is now %x", got)
	}
}

func TestMalformedSegmentsAreRefused(t *testing.T) {
	for why, change := range map[string][2]string{
		"an unknown form of ID":       {"30c8 11", "30c8 13"},
		"a long ID past the end":      {"2000000000000000 12", "2100000000000000 12"},
		"times out of order":          {"0300000000000000 03", "0400000000000000 03"},
		"IDs out of order":            {"01000000 61", "01000000 62"},
		"lengths out of order":        {"02 0202 810101", "02 810101 0202"},
		"a weight past the limit":     {"746c6540", "746c6565"},
		"terms out of order":          {"03647565", "03747565"},
		"forms out of order":          {"0570616964", "0571616964"},
		"a word numbered twice":       {"03706179 04 02", "03706179 04 01"},
		"positions that overlap":      {"02 00 01 00 0570", "02 00 00 00 0570"},
		"too many holders":            {"64 01 00 02", "64 01 00 03"},
		"a list of another count":     {"03 07 000102", "04 07 000102"},
		"a frequency of zero":         {"03 03 000103", "03 03 000003"},
		"planes out of order":         {"000102 00800101", "00800102 000101"},
		"a document that is not held": {"000103 0000 0100 0200", "000103 0000 0100 0300"},
		"spans out of order":          {"0002040b0d", "0004020b0d"},
		"a span past the cells":       {"0002040b0d", "0002040b0e"},
		"a span of no document":       {"00010204", "00010203"},
		"an unknown kind of hapax":    {"0301 01 01 01", "0301 04 01 01"},
		"more hapaxes than keys":      {"0301 01 01 01", "0301 01 01 02"},
		"a hapax with no document":    {"0301 01 01 01", "0301 00 01 01"},
		"a hapax past the cells":      {"0405 0c", "0405 0d"},
		"an unknown field":            {"0401 00000100", "0401 00000200"},
	} {
		if _, err := segment.Open(fromHex(t, strings.Replace(version2, change[0], change[1], 1))); !errors.Is(err, base.ErrCorrupt) {
			t.Errorf("%s: %v", why, err)
		}
	}
}
