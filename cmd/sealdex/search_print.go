package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sealdex/sealdex/engine/search"
)

// The styles of a terminal.
const (
	styleMatch = "\x1b[1;33m"
	styleFaint = "\x1b[2m"
	styleOff   = "\x1b[0m"
)

type jsonRecord struct {
	ID        string            `json:"id"`
	Namespace string            `json:"namespace,omitempty"` // in a search with --in
	Corpus    string            `json:"corpus,omitempty"`
	Score     *float64          `json:"score,omitempty"`
	Text      string            `json:"text"`
	Fields    map[string]string `json:"fields,omitempty"`
	Time      time.Time         `json:"time"`
	Tags      search.Tags       `json:"tags"`

	Before []jsonRecord `json:"before,omitempty"`
	After  []jsonRecord `json:"after,omitempty"`
	Next   string       `json:"next,omitempty"` // on the last hit of a page
}

func jsonRecords(records ...search.Record) []jsonRecord {
	out := make([]jsonRecord, len(records))
	for i, rec := range records {
		out[i] = jsonRecord{ID: rec.ID, Text: rec.Text, Time: rec.Time, Tags: rec.Tags}
		if rec.Tags == nil {
			out[i].Tags = search.Tags{}
		}
		out[i].Fields = map[string]string{}
		for _, field := range rec.Fields {
			out[i].Fields[field.Name] = field.Text
		}
	}
	return out
}

func (a *app) printHits(res search.Results) error {
	p := a.painter()
	for i, hit := range res.Hits {
		if !a.json {
			p.hit(a.stdout, hit)
			continue
		}
		line := jsonRecords(hit.Record)[0]
		line.Score, line.Before, line.After = &hit.Score, jsonRecords(hit.Before...), jsonRecords(hit.After...)
		line.Namespace, line.Corpus = hit.Namespace, hit.Corpus
		if i == len(res.Hits)-1 {
			line.Next = res.Next
		}
		if err := a.printJSON(line); err != nil {
			return err
		}
	}
	return nil
}

// painter lays out records. The only control characters that it writes are its own.
type painter struct{ colour bool }

func (a *app) painter() painter {
	return painter{isTerminal(a.stdout.to) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (p painter) paint(style, s string) string {
	if !p.colour {
		return s
	}
	return style + s + styleOff
}

func (p painter) hit(w io.Writer, hit search.Hit) {
	if hit.Namespace != "" {
		fmt.Fprint(w, p.paint(styleFaint, oneLine(hit.Namespace+" "+hit.Corpus+"  ")))
	}
	fmt.Fprintln(w, p.heading(hit.Record))
	neighbours := func(records []search.Record) {
		for _, rec := range records {
			fmt.Fprintln(w, "    "+p.paint(styleFaint, p.excerpt(rec.Text, opening(rec.Text), nil)))
		}
	}
	margin := "    "
	if len(hit.Before)+len(hit.After) > 0 {
		margin = "  > "
	}
	neighbours(hit.Before)
	for name, text := range hit.Texts() {
		label, shown := "", search.Highlight{Matches: hit.Matches, Snippet: hit.Snippet}
		if name != "" {
			shown = hit.Highlights[name]
		}
		// A table's only text column needs no name.
		if name != "" && text != hit.Text {
			label = p.paint(styleFaint, oneLine(name)+": ")
		}
		if text != "" || len(hit.Fields) == 0 {
			fmt.Fprintln(w, margin+label+p.excerpt(text, cmp.Or(shown.Snippet, opening(text)), shown.Matches))
		}
	}
	neighbours(hit.After)
}

func (p painter) heading(rec search.Record) string {
	details := []string{timeText(rec.Time)}
	for _, name := range slices.Sorted(maps.Keys(rec.Tags)) {
		details = append(details, name+"="+strings.Join(rec.Tags[name], ","))
	}
	return oneLine(rec.ID) + "  " + p.paint(styleFaint, oneLine(strings.Join(details, "  ")))
}

var flatten = strings.NewReplacer("\r\n", " ", "\n", " ", "\t", " ")

// excerpt shows a part of text on one line.
func (p painter) excerpt(text string, part search.Span, matches []search.Span) string {
	var b strings.Builder
	show := func(from, to int) string { return oneLine(flatten.Replace(text[from:to])) }
	if strings.TrimSpace(text[:part.Start]) != "" {
		b.WriteString("… ")
	}
	at := part.Start
	for _, m := range matches {
		if start, end := max(m.Start, at), min(m.End, part.End); start < end {
			b.WriteString(show(at, start) + p.paint(styleMatch, show(start, end)))
			at = end
		}
	}
	b.WriteString(show(at, part.End))
	if strings.TrimSpace(text[part.End:]) != "" {
		b.WriteString(" …")
	}
	return b.String()
}

// opening is the first snippetLength characters.
func opening(text string) search.Span {
	characters := 0
	for i := range text {
		if characters == snippetLength {
			return search.Span{End: i}
		}
		characters++
	}
	return search.Span{End: len(text)}
}
