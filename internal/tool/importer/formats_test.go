package importer

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
)

const (
	cleanCSV = "id,time,text,room\n1,2024-03-13T09:30:00Z,\"café, \"\"au\"\" lait\nto go\",a\n2,2024-03-14T00:00:00Z,a 5\" disk,b\n"
	first    = `{"id":"1","time":"2024-03-13T09:30:00Z","text":"café, \"au\" lait\nto go","room":"a"}`
	second   = `{"id":"2","time":"2024-03-14T00:00:00Z","text":"a 5\" disk","room":"b"}`
)

func TestEverySpellingGivesTheCleanResult(t *testing.T) {
	want := map[string]search.Record{
		"1": {ID: "1", Time: time.Date(2024, 3, 13, 9, 30, 0, 0, time.UTC), Text: "café, \"au\" lait\nto go", Tags: search.Tags{"room": {"a"}}},
		"2": {ID: "2", Time: time.Date(2024, 3, 14, 0, 0, 0, 0, time.UTC), Text: `a 5" disk`, Tags: search.Tags{"room": {"b"}}},
	}
	separated := func(by string) string { return strings.NewReplacer("é,", "é,", ",", by).Replace(cleanCSV) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(separated("\t"))
	lines := first + "\n" + second + "\n"

	for _, c := range []struct{ what, name, text, encoding string }{
		{what: "clean", name: "a.csv", text: cleanCSV},
		{what: "piped", name: "-", text: cleanCSV},
		{what: "gzipped", name: "-", text: gzipped(cleanCSV)},
		{what: "BOM and CRLF", name: "A.CSV", text: "\uFEFF" + strings.ReplaceAll(cleanCSV, "\n", "\r\n")},
		{what: "CR", name: "a.csv", text: strings.ReplaceAll(cleanCSV, "\n", "\r")},
		{what: "no last line break", name: "a.csv", text: strings.TrimSpace(cleanCSV)},
		{what: "semicolons", name: "a.csv", text: separated(";")},
		{what: "spaces after commas", name: "a.csv", text: separated(", ")},
		{what: "tabs", name: "a.tsv", text: separated("\t")},
		{what: "UTF-16", name: "a.txt", text: utf16},
		{what: "Windows-1252", name: "a.csv", text: strings.ReplaceAll(cleanCSV, "é", "\xe9"), encoding: "windows-1252"},
		{what: "header case and spaces", name: "a.csv", text: strings.Replace(cleanCSV, "id,time,text,room", " ID ,Time, TEXT ,Room", 1)},
		{what: "title and blank rows", name: "a.csv", text: "Chat export,,,\n\n" + strings.ReplaceAll(cleanCSV, "a\n", "a\n,,,\n\n")},
		{what: "trailing separators", name: "a.csv", text: strings.NewReplacer("room\n", "room,\n", ",a\n", ",a,\n", ",b\n", ",b,\n").Replace(cleanCSV)},
		{what: "joined by cat", name: "a.csv", text: strings.Replace(cleanCSV, ",a\n", ",a\n\uFEFFid,time,text,room\n", 1)},
		{what: "local dates", name: "a.csv", text: strings.NewReplacer("2024-03-13T09:30:00Z", "13.03.2024 09:30", "2024-03-14T00:00:00Z", "14 Mar 2024").Replace(cleanCSV)},
		{what: "JSON Lines", name: "a.jsonl", text: lines},
		{what: "JSON Lines, joined by cat", name: "-", text: "\uFEFF" + first + "\r\n\r\n\uFEFF" + second},
		{what: "array", name: "-", text: "[" + first + "," + second + "]"},
		{what: "indented array", name: "a.json", text: "[\n " + first + ",\n " + second + "\n]\n"},
		{what: "indented objects", name: "-", text: strings.ReplaceAll(lines, "{", "{\n  ")},
		{what: "numbers", name: "a.jsonl", text: strings.NewReplacer(`"1"`, "1", `"2"`, "2.0", `"2024-03-13T09:30:00Z"`, "1710322200", `"2024-03-14T00:00:00Z"`, "1710374400000").Replace(lines)},
	} {
		m := newMemory()
		_, err := m.readFrom(c.name, iotest.OneByteReader(strings.NewReader(c.text)), Options{Tags: []string{"room"}, Encoding: c.encoding})
		if err != nil || !reflect.DeepEqual(m.records[home], want) {
			t.Errorf("%s: %v, %+v", c.what, err, m.records[home])
		}
	}
}

func TestPlainLinesAreNotMistaken(t *testing.T) {
	for _, text := range []string{"[12:00] hello\n[12:01] again\n", "text\nme\n", "{curly} one\ntwo", "well, then\nso, what"} {
		if s := newMemory().mustRead(t, "-", text, Options{}); s.Format != Lines || s.Records != 2 {
			t.Errorf("%q: %+v", text, s)
		}
	}
}

func TestEmptyInputIsNoRecords(t *testing.T) {
	for name, text := range map[string]string{"-": "", "a.csv": "\n", "a.json": "[]", "a.tsv": "id\ttext\n"} {
		if s := newMemory().mustRead(t, name, text, Options{}); s.Records != 0 {
			t.Errorf("%s: %+v", name, s)
		}
	}
}

func TestCellsAreKeptAsTyped(t *testing.T) {
	m := newMemory()
	s := m.mustRead(t, "a.csv", "id,text\n007,padded\x00\n1.0,\n", Options{})
	if got := m.records[home]; got["007"].Text != "padded\x00" || got["1.0"].ID == "" || s.Empty != 1 {
		t.Errorf("%+v, %+v", got, s)
	}
}

func TestADumpsNullIsNoTime(t *testing.T) {
	if s := newMemory().mustRead(t, "a.tsv", "text\ttime\na\t\\N\nb\tNULL\n", Options{}); s.Untimed != 2 {
		t.Errorf("%+v", s)
	}
}

func TestNoQuotes(t *testing.T) {
	m := newMemory()
	m.mustRead(t, "a.tsv", "id\ttext\n1\t\"so\" he said\n", Options{NoQuotes: true})
	if got := m.records[home]["1"].Text; got != `"so" he said` {
		t.Errorf("got %q", got)
	}
}

// Each fault follows as many good rows as kept says, and holds a word that no message may repeat.
func TestFaultsNameTheirLine(t *testing.T) {
	const good = `{"text":"fine"}` + "\n"
	cut := gzipped(good + good)
	for _, c := range []struct {
		name, text string
		opts       Options
		line, kept int
		want       string
	}{
		{"a.jsonl", good + "\n" + `{"text":"secret" x}`, Options{}, 3, 1, "not valid JSON"},
		{"a.jsonl", good + `{"text":"secret`, Options{}, 2, 1, "ends before"},
		{"a.jsonl", good + `{"text":"secret"},`, Options{}, 2, 1, "something follows"},
		{"a.jsonl", good + `"secret"`, Options{}, 2, 1, "must be a JSON object"},
		{"a.jsonl", good + `{"text":"a","text":"secret"}`, Options{}, 2, 1, "same name"},
		{"a.jsonl", `{"body":"secret","ada@secret.example":1}`, Options{}, 1, 0, "try --text body. The fields are body"},
		{"a.jsonl", good + `{"text":{"a":"secret"}}`, Options{}, 2, 1, "field within it"},
		{"a.jsonl", good + `{"text":"a","time":"secret"}`, Options{}, 2, 1, "not a date"},
		{"a.jsonl", good + `{"text":"a","id":["secret"]}`, Options{}, 2, 1, "--id"},
		{"a.jsonl", good + `{"text":"a","id":"secret\u0000"}`, Options{}, 2, 1, "NUL"},
		{"a.jsonl", good + `{"text":"a","id":"` + strings.Repeat("secret", 200) + `"}`, Options{}, 2, 1, "limit"},
		{"a.jsonl", good + `{"text":"a","v":[0,0]}`, Options{Vector: "v"}, 2, 1, "zero"},
		{"a.jsonl", good + `{"text":"a","v":[1,"secret"]}`, Options{Vector: "v"}, 2, 1, "element 2"},
		{"a.jsonl", good, Options{ID: "key"}, 1, 0, "holds no ID"},
		{"a.jsonl", good, Options{NamespaceFrom: "agent"}, 1, 0, "namespace"},
		{"a.jsonl.gz", cut[:len(cut)-4], Options{}, 3, 2, "cut short"},
		{"a.json", "[\n" + good + ",\n{\n\"text\": secret}]", Options{}, 5, 1, "not valid JSON"},
		{"a.json", "[\n\n{\n\"body\": \"secret\"}]", Options{}, 3, 0, "--text"},
		{"a.json", `{"messages":[{"text":"secret"}]}`, Options{}, 1, 0, "jq"},
		{"a.json", "[" + good, Options{}, 1, 1, "cut short"},
		{"a.csv", "id,text\n1,\"two\nlines\"\n2,secret,more\n", Options{}, 4, 1, "2 columns"},
		{"a.csv", "id,text\n1,fine\n2,\"secret\n3,swallowed\n", Options{}, 3, 1, "never closed"},
		{"a.tsv", "id\ttext\n1\t\"secret\" he said\n", Options{}, 2, 0, "--no-quotes"},
		{"a.csv", "id,text,time\n1,secret,01/02/2024\n", Options{}, 2, 0, "--dates"},
		{"a.csv", "id,text\n1.23457E+17,secret\n", Options{}, 2, 0, "rounded"},
		{"a.csv", "id,text\n1,fine\n2,secret caf\xe9\n", Options{}, 3, 1, "--encoding"},
		{"a.csv", "Export\nid,Message\nx,secret\n", Options{}, 1, 0, "try --text message, or add a header. The fields are id, Message"},
		{"a.csv", "1,secret\nx,secret\n", Options{}, 1, 0, "add a header"},
		{"a.jsonl", `{"text":"secret","at":1}`, Options{Time: "when"}, 1, 0, "The fields are text, at"},
		{"a.jsonl", `{"message":{"content":"secret"}}`, Options{}, 1, 0, "try --text message.content"},
		{"a.jsonl", good + `{"text":[{"a":"secret"}]}`, Options{}, 2, 1, "--jq"},
		{"a.jsonl", good + `{"text":["secret"]}`, Options{JQ: `{text: (.text + "!")}`}, 2, 1, "--jq fails here (cannot add ...)"},
		{"a.jsonl", `{"text":"secret"}`, Options{JQ: `error(.text)`}, 1, 0, "--jq fails"},
		{"a.jsonl", `{"text":"secret"}`, Options{JQ: `.txet`}, 1, 0, "gives null"},
		{"a.json", "{\n\"name\":\"secret\",\"messages\":[]}", Options{JQ: `.mesages[]`}, 2, 0, "The fields are name, messages"},
		{"a.json", "{\n\"messages\":\"secret\"}", Options{JQ: `.messages[]`}, 2, 0, "does not fit"},
		{"a.txt", "Our chat\n13/05/2020, 09:14 - u1: secret\n", Options{}, 2, 1, "WhatsApp"},
		{"a.txt", "13/05/2020, 09:14 - u1: a\n01/06/2020, 09:14 - u1: secret\n", Options{}, 2, 1, "--dates"},
		{"a.csv", "id,text\n1,x\n", Options{Tags: []string{"room"}}, 1, 0, "no column"},
		{"a.csv", "id,Text,TEXT\n1,x,y\n", Options{}, 1, 0, "more than one"},
		{"a.txt", "s\x00e\x00c\x00\n\x00", Options{}, 1, 0, "utf-16le"},
	} {
		m := newMemory()
		s, err := m.read(c.name, c.text, c.opts)
		bad, ok := errors.AsType[*LineError](err)
		if !ok || !errors.Is(err, base.ErrInvalid) || bad.Line != c.line || !strings.Contains(bad.Problem, c.want) || strings.Contains(bad.Problem, "secret") {
			t.Errorf("%.60q: got %v, want line %d and %q", c.text, err, c.line, c.want)
		}
		if s.Records != c.kept || len(m.ids()) != c.kept {
			t.Errorf("%.60q: stored %d and reported %d, want %d", c.text, len(m.ids()), s.Records, c.kept)
		}
	}
}
