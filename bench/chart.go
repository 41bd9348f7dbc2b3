package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// The chart's measures, in pixels.
const (
	chartWidth = 760
	chartTop   = 76
	pairHeight = 74
	barHeight  = 16
	barsLeft   = 190
	barsWidth  = 470
)

const chartStyle = `<style>
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.title { font-size: 17px; font-weight: 600 } .work { font-weight: 600 } .quiet { fill: #59636e }
.paper { fill: #fff } .ours { fill: #0969da } .theirs { fill: #afb8c1 }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .quiet { fill: #9198a1 }
  .paper { fill: #0d1117 } .ours { fill: #4493f8 } .theirs { fill: #59636e }
}
</style>
`

// svg draws each charted row as a pair of bars, on a linear scale of its own.
func (t *table) svg() string {
	rows := slices.DeleteFunc(slices.Clone(t.rows), func(r row) bool { return !r.charted })
	height := chartTop + pairHeight*len(rows)
	var out strings.Builder
	text := func(x, y int, attributes, content string) {
		fmt.Fprintf(&out, "<text x=\"%d\" y=\"%d\" %s>%s</text>\n", x, y, attributes, html.EscapeString(content))
	}
	fmt.Fprintf(&out, "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%[1]d\" height=\"%[2]d\" viewBox=\"0 0 %[1]d %[2]d\" role=\"img\">\n", chartWidth, height)
	fmt.Fprintf(&out, "<title>Sealdex beside its peers</title>\n%s<rect class=\"paper\" width=\"%d\" height=\"%d\" rx=\"6\"/>\n", chartStyle, chartWidth, height)
	text(20, 30, `class="title"`, "Sealdex beside its peers")
	text(20, 50, `class="quiet"`, "Time taken; shorter is better. Each pair has its own linear scale.")
	for i, r := range rows {
		top := chartTop + pairHeight*i
		text(20, top+10, `class="work"`, r.work+": "+r.ratio())
		bar := func(y int, class, name string, f figure) {
			width := max(1, int(barsWidth*f.value/max(r.ours.value, r.theirs.value)))
			text(barsLeft-8, y+12, `class="quiet" text-anchor="end"`, name)
			fmt.Fprintf(&out, "<rect class=%q x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"2\"/>\n", class, barsLeft, y, width, barHeight)
			text(barsLeft+width+8, y+12, `text-anchor="start"`, f.String())
		}
		bar(top+19, "ours", "Sealdex", r.ours)
		bar(top+22+barHeight, "theirs", r.against, r.theirs)
	}
	return out.String() + "</svg>\n"
}
