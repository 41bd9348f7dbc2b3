package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sealdex/sealdex/internal/base"
)

func TestOnlyALosslessChangeNeedsNoReplace(t *testing.T) {
	const stored = `{"id":1,"text":"a","time":"2024-03-01","tags":{"room":"x"},"v":[1,2]}`
	for row, differs := range map[string]string{
		stored: "",
		`{"id":1,"text":"a","tags":{"room":"x"},"v":[1,2]}`:                     "",
		`{"id":1,"text":"a","tags":{"room":"x","by":"u"},"v":[1,2]}`:            "",
		`{"id":1,"text":"b","time":"2024-03-01","tags":{"room":"x"},"v":[1,2]}`: "text",
		`{"id":1,"text":"a","time":"2024-03-02","tags":{"room":"x"},"v":[1,2]}`: "time",
		`{"id":1,"text":"a","time":"2024-03-01","tags":{"room":"y"},"v":[1,2]}`: "tags",
		`{"id":1,"text":"a","time":"2024-03-01","v":[1,2]}`:                     "tags",
		`{"id":1,"text":"a","time":"2024-03-01","tags":{"room":"x"}}`:           "embedding",
	} {
		m := newMemory()
		m.mustRead(t, "-", stored, Options{Vector: "v"})
		_, err := m.read("-", row, Options{Vector: "v"})
		if differs == "" && err != nil || differs != "" && !strings.Contains(fmt.Sprint(err), "differs in its "+differs) {
			t.Errorf("%s: %v", row, err)
		}
		if got := m.records[home]["1"]; got.Text != "a" || got.Time.Year() != 2024 || got.Tags.Get("room") != "x" || len(got.Vector) != 2 {
			t.Errorf("%s left %+v", row, got)
		}
	}
}

func TestARecordThatDoesNotOpenNeedsReplace(t *testing.T) {
	m := newMemory()
	m.mustRead(t, "a.csv", "id,text\n1,a\n", Options{})
	m.damage = map[string]error{"1": base.ErrCorrupt}
	if _, err := m.read("a.csv", "id,text\n1,a\n", Options{}); !strings.Contains(fmt.Sprint(err), "--replace") {
		t.Errorf("got %v", err)
	}
	if s := m.mustRead(t, "a.csv", "id,text\n1,a\n", Options{Replace: true}); s.Replaced != 1 {
		t.Errorf("%+v", s)
	}
}

// The oracle takes the rows one at a time.
func TestRunsOfCollidingRowsLoseNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, want := newMemory(), map[string]string{}
		for range 3 {
			opts := Options{Replace: rapid.IntRange(0, 3).Draw(t, "replace") == 0}
			var skipped, refused []int
			if rapid.Bool().Draw(t, "skip") {
				opts.Skip = func(bad *LineError) { skipped = append(skipped, bad.Line) }
			}
			file := "id,text\n"
			for line := range rapid.IntRange(0, 8).Draw(t, "rows") {
				id, text := rapid.StringMatching(`[1-6]`).Draw(t, "id"), rapid.StringMatching(`[ab]`).Draw(t, "text")
				file += id + "," + text + "\n"
				switch {
				case refused != nil && opts.Skip == nil:
				case want[id] != "" && want[id] != text && !opts.Replace:
					refused = append(refused, line+2)
				default:
					want[id] = text
				}
			}
			_, err := m.read("a.csv", file, opts)
			if bad, ok := errors.AsType[*LineError](err); ok {
				skipped = append(skipped, bad.Line)
			}
			if !slices.Equal(skipped, refused) || len(m.ids()) != len(want) {
				t.Fatalf("refused %v and want %v; stored %v and want %v", skipped, refused, m.ids(), want)
			}
			for id, text := range want {
				if got := m.records[home][id].Text; got != text {
					t.Fatalf("record %s is %q, want %q", id, got, text)
				}
			}
		}
	})
}

func TestAnIDThatLooksLikeContentMustBeAskedFor(t *testing.T) {
	for _, id := range []string{
		"ada@example.com", "Ada Lovelace", "ada.lovelace", "+442079460000", "078-05-1120", "4111-1111-1111-1111",
		"192.0.2.7", "https://example.com/7", "how-to-resign", "Иванов",
	} {
		file := "id,text\n" + id + ",a\n"
		m := newMemory()
		if _, err := m.read("a.csv", file, Options{}); !strings.Contains(fmt.Sprint(err), "looks like content") || len(m.ids()) > 0 {
			t.Errorf("%s: %v", id, err)
		}
		m.mustRead(t, "a.csv", file, Options{ID: "id"})
	}
	for _, id := range []string{
		"7", "-7", "1714636800.000100", "123e4567-e89b-12d3-a456-426614174000", "msg_01HQ3Z", "2024-03-01/0042", "D1:3", "V1StGXR_Z-jdHi", "q83vEjRW+/8=",
	} {
		newMemory().mustRead(t, "a.csv", "id,text\n"+id+",a\n", Options{})
	}
}

func TestOccurrencesPastMemoryAreCountedExactly(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	o, want := newOccurrences(2), map[int]uint64{}
	for i := range 3000 {
		row := i * i % 1201
		got, err := o.next(fmt.Append(nil, row))
		if err != nil || got != want[row] {
			t.Fatalf("row %d: %d, %v; want %d", i, got, err, want[row])
		}
		want[row]++
	}
	if err := o.close(); err != nil || len(o.first) != 2 || len(o.tables) < 3 {
		t.Errorf("%v, with %d rows in memory and %d tables", err, len(o.first), len(o.tables))
	}
}
