package importer

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/engine/search"
)

func (m *memory) inOrder() []search.Record {
	return slices.SortedFunc(maps.Values(m.records[home]), func(a, b search.Record) int { return a.Time.Compare(b.Time) })
}

func (m *memory) texts() string {
	var texts []string
	for _, rec := range m.inOrder() {
		texts = append(texts, rec.Text)
	}
	return strings.Join(texts, "|")
}

func TestJQReadsAStreamAsItReadsALine(t *testing.T) {
	const chats = `{"about":{"list":[0]},"chats":{"list":[{"name":"x","messages":[{"text":"a","n":1},{"text":"b","n":2}]},{"messages":[{"text":"c","n":3}]}]}}`
	for expression, want := range map[string]string{
		`.chats.list[].messages[]`:                           "a|b|c",
		`.chats[][].messages[].text`:                         "a|b|c",
		`.chats.list[].messages`:                             "a|b|c",
		`.chats.list[]?.messages[]?`:                         "a|b|c",
		`.chats.list[0].messages[]`:                          "a|b",
		`.chats.list[].messages[] | select(.n > 1)`:          "b|c",
		`.chats.list[].messages[].text, "z"`:                 "a|b|c|z",
		`.chats.list[] | .name as $n | .messages[].text+$n`:  "ax|bx|c",
		`.chats.list[] as $c | $c.messages[0], (.about|"y")`: "a|y|c|y",
		`def f: .text; .chats.list[].messages[] | f`:         "a|b|c",
	} {
		for _, file := range []string{chats, strings.ReplaceAll(chats, "{", "{\n")} {
			m := newMemory()
			if _, err := m.read("a.json", file, Options{JQ: expression}); err != nil || m.texts() != want {
				t.Errorf("%s on %.3q: %q, %v", expression, file, m.texts(), err)
			}
		}
	}
}

func TestJQOnAListAndOnATable(t *testing.T) {
	const list = `[{"n":12345678901234567890,"m":[{"text":"a"}]},{"n":2,"m":[{"text":"b"}]}]`
	for _, expression := range []string{`.[].m[]`, `.m[]`, `map(.m[0])`, `{id: .n, text: .m[0].text}`, `select(.n > 0) | .m[]`} {
		m := newMemory()
		if _, err := m.read("a.json", list, Options{JQ: expression}); err != nil || m.texts() != "a|b" {
			t.Errorf("%s: %q, %v", expression, m.texts(), err)
		}
	}
	m := newMemory()
	m.mustRead(t, "a.json", list, Options{JQ: `{id: .n, text: "x"}`})
	m.mustRead(t, "a.csv", "Day,Clock,Said\n2024-03-01,09:30,hi\n", Options{JQ: `{id: input_line_number + 1, time: "\(.Day) \(.Clock)", text: .Said}`})
	if !slices.Equal(m.ids(), []string{"12345678901234567890", "2", "3"}) || m.records[home]["3"].Time.Hour() != 9 {
		t.Errorf("got %+v", m.records[home])
	}
}

// An export that never ends can be imported only if it is not read whole.
func TestJQsPathIsFollowedWithoutReadingTheWholeValue(t *testing.T) {
	enough := errors.New("enough")
	m := newMemory()
	m.refuse = func([]search.Record) error { return enough }
	file := io.MultiReader(strings.NewReader(`{"name":"x","messages":[`), &endless{text: `{"text":"a"},`})
	_, err := New(m, Options{Target: home, JQ: ".messages[] | {text}"}).Import(context.Background(), file, "a.json")
	if !errors.Is(err, enough) {
		t.Errorf("got %v", err)
	}
}

func TestAMessageWithoutTextIsCounted(t *testing.T) {
	m := newMemory()
	s := m.mustRead(t, "-", `{"file":"x"}
{"text":null}
{"text":["one","two"]}
{"text":["wa",{"type":"bold","text":"ter"},""]}
{"text":[{"type":"text","text":"see"},{"type":"image_url","image_url":{}},{"type":"tool_result","content":[{"type":"text","text":"this"}]}]}`, Options{})
	if m.texts() != "||one\ntwo|water|see\nthis" || s.Empty != 2 || s.Parts != 1 {
		t.Errorf("%q, %+v", m.texts(), s)
	}
}

func TestWhatsApp(t *testing.T) {
	for _, file := range []string{
		"13/05/2020, 21:14 - Messages are encrypted.\n13/05/2020, 21:14 - Ada L: note: one\n\ntwo\n13/05/2020, 21:14 - Bo: ok\n",
		"[5/13/20, 9:14:00\u202fPM] \u200eMessages are encrypted.\r\n[5/13/20, 9:14:00\u202fPM] Ada L: note: one\r\n\r\ntwo\r\n\u200e[5/13/20, 9:14:00\u202fPM] Bo: \u200eok",
		"13.05.20, 21:14 - Messages are encrypted.\n13.05.20, 21:14 - Ada L: note: one\n\ntwo\n13.05.20, 21:14 - Bo: ok\n\n",
	} {
		m := newMemory()
		m.mustRead(t, "chat.txt", file, Options{})
		if got := m.inOrder(); m.texts() != "Messages are encrypted.|note: one\n\ntwo|ok" ||
			got[0].Tags != nil || got[1].Tags.Get("author") != "Ada L" || got[2].Time.Format("2006-01-02 15:04") != "2020-05-13 21:14" {
			t.Errorf("%q: %+v", file, got)
		}
	}
}

func TestBackslashesInATabSeparatedFile(t *testing.T) {
	const dump = "id\ttext\n1\t\"a\"\\tb\\\\n\\nc\n2\t\\N\n"
	for _, c := range []struct {
		file   string
		format Format
		want   string
	}{
		{dump + "\\.\n", Copy, "\"a\"\tb\\n\nc|"},
		{"id\ttext\n1\ta\\nb\n", TSV, `a\nb`},
		{"id\ttext\n1\tC:\\Users\n2\tC:\\new\n", "", `C:\Users|C:\new`},
	} {
		m := newMemory()
		if _, err := m.read("a.tsv", c.file, Options{Format: c.format}); err != nil || m.texts() != c.want {
			t.Errorf("%q: %q, %v", c.file, m.texts(), err)
		}
	}
}

func TestATimeIsFoundUnderItsUsualNames(t *testing.T) {
	for row, want := range map[string]string{
		`{"text":"a","Created At":"2024-03-01"}`:                              "Created At",
		`{"text":"a","date":"2024-03-01T01:00","date_unixtime":"1709251200"}`: "date_unixtime",
		`{"text":"a","created":true,"edited":"2024-03-01"}`:                   "",
	} {
		if s := newMemory().mustRead(t, "-", row, Options{}); s.TimeField != want || (s.Untimed == 1) != (want == "") {
			t.Errorf("%s: %+v", row, s)
		}
		if s := newMemory().mustRead(t, "-", row, Options{NoTime: true}); s.Untimed != 1 {
			t.Errorf("%s, with no time: %+v", row, s)
		}
	}
}
