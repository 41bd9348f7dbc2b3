package canary_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/tool/canary"
)

func matcher(t *testing.T, text string) *canary.Matcher {
	t.Helper()
	m := new(canary.Matcher)
	if err := m.AddText(text, nil); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestBase64IsFoundAtAnyOffsetAndNoiseIsNot(t *testing.T) {
	m, random := matcher(t, "zyx?>~élan"), rand.NewChaCha8([32]byte{})
	noise := make([]byte, 1<<18)
	_, _ = random.Read(noise)
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		if forms := m.Forms(encoding.AppendEncode(slices.Clone(noise), noise)); forms != nil {
			t.Errorf("noise holds %q", forms)
		}
		for before := range 4 {
			for after := range 4 {
				value := slices.Concat(noise[:before], []byte("zyx?>~élan"), noise[9:9+after])
				if forms := m.Forms(encoding.AppendEncode(nil, value)); !slices.Contains(forms, "text in base64") {
					t.Errorf("between %d and %d bytes, the forms are %q", before, after, forms)
				}
			}
		}
	}
}

func TestSpellings(t *testing.T) {
	m := matcher(t, "Él's \"a\"\t<b>\\")
	for _, value := range []string{`él's "A"	<b>\`, `ÉL''S "A"	<B>\`, `Él's "a"\t<b>\\`, `Él's \"a\"\t\u003cb\u003e\\`, `Él's \\"a\\"\\t<b>\\\\`} {
		if !slices.Equal(m.Forms([]byte("x"+value+"x")), []string{"text"}) {
			t.Errorf("%s was not found", value)
		}
	}
}

func TestAShortStemCountsOnlyInATsvector(t *testing.T) {
	m := matcher(t, "purple elephants")
	if m.Forms([]byte("a purple telephone")) != nil || !slices.Equal(m.Forms([]byte("'purpl':1")), []string{"stem"}) {
		t.Error("the stem was misjudged")
	}
}

func TestStreamSeesAcrossItsPiecesAndIntoGzip(t *testing.T) {
	m := matcher(t, "quixotrelling")
	text := "first\n" + strings.Repeat("x", 1<<20-5) + "quixotrelling\nquixo\ntrelling\n\nand quixotrelling"
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	if _, err := w.Write([]byte(text)); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	for _, input := range []string{text[:1<<20+15], zipped.String()} {
		found, err := m.Stream(t.Context(), "log", strings.NewReader(input))
		if err != nil || len(found) != 1 || found[0].First != "line 2" {
			t.Errorf("found %+v, %v", found, err)
		}
	}
	if found, _ := m.Stream(t.Context(), "log", strings.NewReader("quixo\ntrelling\n")); len(found) != 1 {
		t.Errorf("across a line break, found %+v", found)
	}
	if _, err := m.Stream(t.Context(), "log", bytes.NewReader(zipped.Bytes()[:zipped.Len()/2])); !errors.Is(err, base.ErrInvalid) {
		t.Errorf("half a gzip file gave %v", err)
	}
}
