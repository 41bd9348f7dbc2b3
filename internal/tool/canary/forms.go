// Package canary finds a known text, or a key, in any of the forms in which a database or a dump
// might hold it. Nothing that it returns holds what it looks for.
package canary

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
)

// A shorter canary would turn up by chance in a few gigabytes of envelopes.
const (
	shortest = 8
	longest  = 4096
	// A stem that is shorter than a canary counts only in the quotes of a tsvector.
	shortestQuotedStem = 4
)

// AddText makes m look for a text, its stems and its unkeyed digests. terms are what the engine's
// own analysers make of it.
func (m *Matcher) AddText(text string, terms []string) error {
	if len(text) < shortest || len(text) > longest || !utf8.ValidString(text) {
		return base.Errorf(base.ErrInvalid, "a canary must be %d to %d bytes of UTF-8; invent a long word", shortest, longest)
	}
	for _, spelling := range spellings(text) {
		m.addEncoded("text", []byte(spelling))
	}
	for _, stem := range append(stems(text), terms...) {
		switch {
		case strings.EqualFold(stem, text):
		case len(stem) >= shortest:
			m.addEncoded("stem", []byte(stem))
		case len(stem) >= shortestQuotedStem:
			m.add("stem", []byte("'"+stem+"'"))
		}
	}
	weak, strong := md5.Sum([]byte(text)), sha256.Sum256([]byte(text))
	m.addEncoded("MD5", weak[:])
	m.add("MD5 as a UUID", []byte(uuid.UUID(weak).String()))
	m.addEncoded("SHA-256", strong[:])
	return nil
}

// AddSecret makes m look for a key. label names it in findings.
func (m *Matcher) AddSecret(label string, secret []byte) { m.addEncoded(label, secret) }

var copyEscapes = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`)

// spellings returns the text in each case, as JSON, SQL and COPY escape it.
func spellings(text string) []string {
	var all []string
	for _, cased := range []string{text, strings.ToLower(text), strings.ToUpper(text)} {
		var minimal bytes.Buffer
		encoder := json.NewEncoder(&minimal)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(cased) // a string always encodes
		forHTML, _ := json.Marshal(cased)
		for _, s := range []string{cased, unquoted(bytes.TrimSpace(minimal.Bytes())), unquoted(forHTML)} {
			all = append(all, s, copyEscapes.Replace(s), strings.ReplaceAll(s, "'", "''"))
		}
	}
	return all
}

func unquoted(literal []byte) string { return string(literal[1 : len(literal)-1]) }

// stems returns each word, and what Postgres's English configuration makes of it.
func stems(text string) []string {
	var all []string
	separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), separates) {
		env := snowballstem.NewEnv(word)
		english.Stem(env)
		all = append(all, word, env.Current())
	}
	return all
}

// addEncoded adds a value as it is, in hex and in base64; and those two again in hex, which is how
// a dump shows a bytea that holds them.
func (m *Matcher) addEncoded(form string, value []byte) {
	m.add(form, value)
	inHex := hex.AppendEncode(nil, value)
	m.add(form+" in hex", inHex)
	m.add(form+" in hex", hex.AppendEncode(nil, inHex))
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for offset := range 3 {
			// Inside a longer value it may begin at any of three offsets. Keep the characters
			// that its neighbours do not touch.
			encoded := encoding.AppendEncode(nil, append(make([]byte, offset), value...))
			encoded = encoded[(8*offset+5)/6 : 8*(offset+len(value))/6]
			m.add(form+" in base64", encoded)
			m.add(form+" in base64", hex.AppendEncode(nil, encoded))
		}
	}
}
