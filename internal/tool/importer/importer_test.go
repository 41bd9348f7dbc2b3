package importer

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
)

var home = Target{"default", "messages"}

// memory is a Store whose Put fails when refuse says so.
type memory struct {
	mu      sync.Mutex
	key     string
	records map[Target]map[string]search.Record
	refuse  func([]search.Record) error
	damage  map[string]error // by ID
}

func newMemory() *memory { return &memory{key: "key", records: map[Target]map[string]search.Record{}} }

func (m *memory) Put(_ context.Context, to Target, records []search.Record) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.refuse != nil {
		if err := m.refuse(records); err != nil {
			return err
		}
	}
	if m.records[to] == nil {
		m.records[to] = map[string]search.Record{}
	}
	for _, rec := range records {
		m.records[to][rec.ID] = rec
	}
	return nil
}

func (m *memory) GetAll(_ context.Context, from Target, ids []string) iter.Seq2[search.Record, error] {
	return func(yield func(search.Record, error) bool) {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, id := range ids {
			if rec, ok := m.records[from][id]; ok && !yield(rec, m.damage[id]) {
				return
			}
		}
	}
}

func (m *memory) Tokens(_ context.Context, _ string, value []byte) ([][]byte, error) {
	mac := hmac.New(sha256.New, []byte(m.key))
	mac.Write(value)
	return [][]byte{mac.Sum(nil)}, nil
}

func (m *memory) read(name, text string, opts Options) (Summary, error) {
	return m.readFrom(name, strings.NewReader(text), opts)
}

func (m *memory) readFrom(name string, r io.Reader, opts Options) (Summary, error) {
	opts.Target = home
	return New(m, opts).Import(context.Background(), r, name)
}

func (m *memory) mustRead(t *testing.T, name, text string, opts Options) Summary {
	t.Helper()
	s, err := m.read(name, text, opts)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (m *memory) ids() []string { return slices.Sorted(maps.Keys(m.records[home])) }

func gzipped(text string) string {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

func TestExportImportsUnchanged(t *testing.T) {
	name := rapid.StringOfN(rapid.Rune().Filter(func(r rune) bool { return r != 0 }), 1, 8, -1)
	finite := rapid.Float32Range(-math.MaxFloat32, math.MaxFloat32)
	rapid.Check(t, func(t *rapid.T) {
		from := Target{name.Draw(t, "namespace"), name.Draw(t, "corpus")}
		rec := search.Record{
			ID:    name.Draw(t, "id"),
			Text:  rapid.String().Draw(t, "text"),
			Time:  time.Unix(0, rapid.Int64Range(math.MinInt64+1, math.MaxInt64-1).Draw(t, "time")).UTC(),
			Model: rapid.StringN(0, 4, -1).Draw(t, "model"),
		}
		if rapid.Bool().Draw(t, "full") {
			rec.Tags = rapid.MapOfN(name, rapid.SliceOfN(rapid.StringN(0, 9, -1), 1, 3), 1, 3).Draw(t, "tags")
			rec.Fields = []search.Field{{Name: "title", Text: rapid.String().Draw(t, "title")}, {Name: "body"}}
			rec.Data = rapid.SliceOfN(rapid.Byte(), 1, 9).Draw(t, "data")
			rec.Vector = append(rapid.SliceOfN(finite, 0, 5).Draw(t, "vector"), 1)
		}
		line, err := json.Marshal(Export(from, rec))
		if err != nil {
			t.Fatal(err)
		}
		m := newMemory()
		if _, err := m.read("-", string(line), Options{CorpusTags: map[string][]string{from.Corpus: {"id"}}}); err != nil {
			t.Fatal(err)
		}
		if got := m.records[from][rec.ID]; !reflect.DeepEqual(got, rec) {
			t.Fatalf("%s came back as %#v", line, got)
		}
	})
}

func TestExportedRecordsCanBeRedirected(t *testing.T) {
	m := newMemory()
	m.mustRead(t, "-", `{"namespace":"a","corpus":"b","id":"1","text":"x","tags":{}}`, Options{Override: Target{Namespace: "c"}})
	if len(m.records[Target{"c", "b"}]) != 1 {
		t.Errorf("stored in %v", m.records)
	}
}

func TestMadeIDs(t *testing.T) {
	m := newMemory()
	m.mustRead(t, "a.txt", "ok\nhello\nok\n", Options{})
	first := m.ids()
	if len(first) != 3 {
		t.Fatalf("identical lines were merged: %v", first)
	}

	m.mustRead(t, "renamed.txt", "new\r\nok\r\n\r\nok\r\nhello", Options{})
	if got := m.ids(); len(got) != 4 {
		t.Errorf("a second run, with one line added, left %d records", len(got))
	}

	other := newMemory()
	other.key = "another instance"
	other.mustRead(t, "a.txt", "ok\nhello\nok\n", Options{})
	if slices.ContainsFunc(other.ids(), func(id string) bool { return slices.Contains(first, id) }) {
		t.Error("an ID does not depend on the key, so it confirms a guess")
	}
}

func TestIdenticalLinesOfTwoFilesStayDistinct(t *testing.T) {
	m := newMemory()
	run := New(m, Options{Target: home})
	for _, name := range []string{"a.txt", "b.txt"} {
		if _, err := run.Import(t.Context(), strings.NewReader("ok\n"), name); err != nil {
			t.Fatal(err)
		}
	}
	if len(m.ids()) != 2 {
		t.Errorf("got %v", m.ids())
	}
}

func TestUntimedRecordsKeepTheirOrder(t *testing.T) {
	m := newMemory()
	s := m.mustRead(t, "a.csv", "id,text\nb,x\na,y\n", Options{})
	if r := m.records[home]; s.Untimed != 2 || !r["b"].Time.Before(r["a"].Time) {
		t.Errorf("%+v, %v", s, r)
	}
}

func TestFields(t *testing.T) {
	m := newMemory()
	s := m.mustRead(t, "a.jsonl", `
{"key": 7, "agent": "a", "subject": "Hi", "body": ["one", "two"], "user": {"name": "u1"}, "labels": ["x", 2], "at": 1709285400, "v": [1, 0.5], "room": "r", "extra": 1}
{"key": 8, "agent": "a", "subject": "First"}
{"key": 8, "agent": "a", "subject": "Second"}`, Options{
		ID: "key", Text: []string{"subject", "body"}, Time: "at", Tags: []string{"user.name", "labels", "typo"},
		NamespaceFrom: "agent", Vector: "v", Model: "m", CorpusTags: map[string][]string{"messages": {"room"}}, Replace: true,
	})
	want := search.Record{
		ID: "7", Text: "Hi\none\ntwo", Time: time.Unix(1709285400, 0).UTC(), Vector: []float32{1, 0.5}, Model: "m",
		Tags: search.Tags{"user.name": {"u1"}, "labels": {"x", "2"}, "room": {"r"}},
	}
	got := m.records[Target{"a", "messages"}]
	if !reflect.DeepEqual(got["7"], want) || got["8"].Text != "Second" {
		t.Errorf("got %+v", got)
	}
	if s.Replaced != 1 || !slices.Equal(s.Unused, []string{"extra"}) || !slices.Equal(s.Missing, []string{"typo"}) {
		t.Errorf("summary %+v", s)
	}
}

func TestSkipReportsEachBadLine(t *testing.T) {
	var lines []int
	m := newMemory()
	m.refuse = func(records []search.Record) error {
		if len(records[0].Vector) == 3 {
			return base.Errorf(base.ErrInvalid, "wrong dimension")
		}
		return nil
	}
	s := m.mustRead(t, "a.jsonl", `{"id":1,"text":"a","v":[1,2]}
{broken
{"id":3,"text":"c","v":[1,2,3]}
{"id":4,"text":"d","time":"never"}
{"id":5,"text":"e","v":[2,1]}`, Options{Vector: "v", Skip: func(e *LineError) { lines = append(lines, e.Line) }})
	if !slices.Equal(lines, []int{2, 3, 4}) || !slices.Equal(m.ids(), []string{"1", "5"}) || s.Records != 2 || s.Skipped != 3 {
		t.Errorf("skipped %v, stored %v, summary %+v", lines, m.ids(), s)
	}
}

func TestFailingStoreSaysHowFarItGot(t *testing.T) {
	var file strings.Builder
	for i := range 2 * batchRecords {
		fmt.Fprintln(&file, "line", i)
	}
	m := newMemory()
	m.refuse = func([]search.Record) error {
		if len(m.records[home]) > 1 {
			return base.ErrUnavailable
		}
		return nil
	}
	s, err := m.read("a.txt", file.String(), Options{})
	if !errors.Is(err, base.ErrUnavailable) || s.Records != len(m.ids()) || s.Line != s.Records || s.Unsure <= s.Line {
		t.Errorf("%v, %+v with %d stored", err, s, len(m.ids()))
	}
}

func TestStalledPipeIsStoredAndCanBeCancelled(t *testing.T) {
	r, w := io.Pipe()
	defer w.Close()
	go func() { _, _ = io.WriteString(w, "first\nsecond\n") }()
	ctx, cancel := context.WithCancel(t.Context())
	m := newMemory()
	m.refuse = func([]search.Record) error {
		if len(m.records[home]) == 1 {
			cancel()
		}
		return nil
	}
	if s, err := New(m, Options{Target: home}).Import(ctx, r, "-"); !errors.Is(err, context.Canceled) || s.Records != 2 {
		t.Errorf("%v, %+v", err, s)
	}
}

func TestReadErrorIsNotTheEnd(t *testing.T) {
	broken := errors.New("disk")
	for name, text := range map[string]string{
		"a.txt": "one\ntw", "a.csv": "text\none\n\"tw\no", "a.json": `[{"text":"one"},`, "a.jsonl": "{\"text\":\"one\"}\n",
	} {
		s, err := newMemory().readFrom(name, io.MultiReader(strings.NewReader(text), iotest.ErrReader(broken)), Options{})
		if !errors.Is(err, broken) || s.Records != 1 {
			t.Errorf("%s: %v, %+v", name, err, s)
		}
	}
}

// endless repeats its text.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func TestEndlessInputIsRefused(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"bomb.txt.gz", gzipped(strings.Repeat("a\n", 1<<19)), "expands"},
		{"cells.csv", "text\n\"" + strings.Repeat(strings.Repeat(`","`, 999)+"\n", 1100), "more than 1048576 times"},
		{"line.txt", strings.Repeat("a", 1<<16), "longer than the limit"},
	} {
		s, err := newMemory().readFrom(c.name, &endless{text: c.text}, Options{})
		if !errors.Is(err, base.ErrInvalid) || !strings.Contains(err.Error(), c.want) || s.Records != 0 {
			t.Errorf("%s: %v, %+v", c.name, err, s)
		}
	}
}

func TestLongestTextPassesEvenGzipped(t *testing.T) {
	m := newMemory()
	m.mustRead(t, "a.txt.gz", strings.Repeat(gzipped(strings.Repeat("a", 1<<20)), limit.Text>>20), Options{})
	if got := len(m.records[home][m.ids()[0]].Text); got != limit.Text {
		t.Errorf("got %d bytes", got)
	}
}
