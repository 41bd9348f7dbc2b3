package query

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualSaysWhatFindsWhat(t *testing.T) {
	page, err := os.ReadFile("../../../docs/analysis.md")
	if err != nil {
		t.Fatal(err)
	}
	code := func(cell string) string {
		var all []string
		for _, m := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(cell, -1) {
			all = append(all, m[1])
		}
		return strings.Join(all, " | ")
	}
	var samples []sample
	for line := range strings.Lines(strings.Split(string(page), "\n## ")[1]) {
		if cells := strings.Split(line, "|"); strings.Contains(line, "`") {
			samples = append(samples, sample{code(cells[2]), code(cells[3]), code(cells[4])})
		}
	}
	if len(samples) == 0 {
		t.Fatal("the page's first section has no table")
	}
	check(t, "", Options{}, samples)
}
