package main

import (
	"encoding/xml"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine/search"
)

func TestSyntheticChatHasItsStatedShape(t *testing.T) {
	records := syntheticChat(10_000, corpusSeed)
	if !reflect.DeepEqual(records[:50], syntheticChat(50, corpusSeed)) {
		t.Error("the same seed gives other messages")
	}
	var words, stops, pastes float64
	for _, r := range records {
		fields := strings.Fields(r.Text)
		for _, word := range fields {
			if words++; stopWords[word] {
				stops++
			}
		}
		if len(fields) >= shortestPaste {
			pastes++
		}
	}
	n := float64(len(records))
	if math.Abs(words/n-24) > 1 || math.Abs(stops/words-0.38) > 0.01 || math.Abs(pastes/n-0.02) > 0.004 {
		t.Errorf("%.1f words a message, %.3f of them stop words, and %.3f of messages pastes", words/n, stops/words, pastes/n)
	}
}

func TestTheOracleAcceptsSealdexAndRefusesWrongAnswers(t *testing.T) {
	b, err := newBench(t.Context(), t.TempDir(), smallestSize)
	if err != nil {
		t.Fatal(err)
	}
	defer b.close()
	w := b.synthetic()
	_, answers, err := w.timeRank(w.common)
	if err != nil || len(answers) != queriesInMix {
		t.Fatalf("%d answers: %v", len(answers), err)
	}
	full := slices.IndexFunc(answers, func(hits []search.Ranked) bool { return len(hits) == topK })
	for name, spoil := range map[string]func([]search.Ranked) []search.Ranked{
		"short":     func(h []search.Ranked) []search.Ranked { return h[:topK-1] },
		"reordered": func(h []search.Ranked) []search.Ranked { h[0], h[topK-1] = h[topK-1], h[0]; return h },
		"repeated":  func(h []search.Ranked) []search.Ranked { h[topK-1] = h[topK-2]; return h },
		"misnamed":  func(h []search.Ranked) []search.Ranked { h[0].ID = "other"; return h },
		"misscored": func(h []search.Ranked) []search.Ranked { h[0].Score += 1e-6; return h },
	} {
		wrong := [][]search.Ranked{spoil(slices.Clone(answers[full]))}
		if w.oracle().check(mix{queries: w.common.queries[full:]}, wrong) == nil {
			t.Errorf("a %s answer passed", name)
		}
	}
}

func TestTheReportJudgesEachRow(t *testing.T) {
	fast, slow := duration(25*time.Microsecond), duration(2*time.Millisecond)
	report := table{size: usualSize, rows: []row{
		{"a < b", "peer", fast, slow, fasterBy(80), true},
		{"b", "peer", fast, slow, fasterBy(81), false},
		{"c", "peer", slow, fast, within(80), false},
		{"d", "peer", slow, fast, within(79), false},
		{"e", "peer", memory(3 << 19), memory(3 << 20), target{}, false},
	}}
	const want = `| a < b | 25 µs | peer | 2 ms | 80× faster | 80× faster | met |
| b | 25 µs | peer | 2 ms | 80× faster | 81× faster | missed |
| c | 2 ms | peer | 25 µs | 80× slower | within 80× | met |
| d | 2 ms | peer | 25 µs | 80× slower | within 79× | missed |
| e | 1.50 MiB | peer | 3 MiB | 0.500× as much |  |  |

2 targets met and 2 missed`
	if got := report.markdown(); !strings.Contains(got, want) {
		t.Errorf("got\n%s", got)
	}
	var drawn struct {
		Texts []string `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(report.svg()), &drawn); err != nil || !slices.Contains(drawn.Texts, "a < b: 80× faster") {
		t.Errorf("the chart has %q: %v", drawn.Texts, err)
	}
}
