package main

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"text/tabwriter"
)

// A table is the result of a run.
type table struct {
	size  int
	rows  []row
	notes []string
}

var headings = []string{"Work", "Sealdex", "Against", "Its figure", "Ratio", "Target", "Result"}

func (r row) cells() []string {
	return []string{r.work, r.ours.String(), r.against, r.theirs.String(), r.ratio(), r.target.String(), r.verdict()}
}

func (t *table) summary() string {
	verdicts := map[string]int{}
	for _, r := range t.rows {
		verdicts[r.verdict()]++
	}
	summary := fmt.Sprintf("%d targets met and %d missed, at %d messages. %s, %s/%s, %d processors.",
		verdicts["met"], verdicts["missed"], t.size, runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if t.size != usualSize {
		summary += fmt.Sprintf(" The targets are set at %d messages.", usualSize)
	}
	return summary
}

func (t *table) print(w io.Writer) {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, strings.Join(headings, "\t"))
	for _, r := range t.rows {
		fmt.Fprintln(columns, strings.Join(r.cells(), "\t"))
	}
	columns.Flush()
	fmt.Fprintf(w, "\n%s\n", t.summary())
	for _, note := range t.notes {
		fmt.Fprintln(w, note)
	}
}

func (t *table) markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "| %s |\n|---|--:|---|--:|--:|---|---|\n", strings.Join(headings, " | "))
	for _, r := range t.rows {
		fmt.Fprintf(&out, "| %s |\n", strings.Join(r.cells(), " | "))
	}
	fmt.Fprintf(&out, "\n%s\n\n", t.summary())
	for _, note := range t.notes {
		fmt.Fprintf(&out, "- %s\n", note)
	}
	return out.String()
}
