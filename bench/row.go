package main

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// A row sets one of Sealdex's figures beside another. Less is better in both.
type row struct {
	work    string // such as "Rank, common, p50"
	against string // such as "bleve"
	ours    figure
	theirs  figure
	target  target // the zero target is none
	charted bool   // the chart shows it; for times only
}

// A figure is an amount of time, memory or things.
type figure struct {
	value float64
	unit  unit
}

type unit int

const (
	things unit = iota
	nanoseconds
	mebibytes
)

func duration(d time.Duration) figure { return figure{float64(d), nanoseconds} }
func memory(bytes int64) figure       { return figure{float64(bytes) / (1 << 20), mebibytes} }
func count(n float64) figure          { return figure{n, things} }

func (f figure) String() string {
	switch {
	case f.unit == things:
		return threeDigits(f.value)
	case f.unit == mebibytes:
		return threeDigits(f.value) + " MiB"
	case f.value >= 1e9:
		return threeDigits(f.value/1e9) + " s"
	case f.value >= 1e6:
		return threeDigits(f.value/1e6) + " ms"
	case f.value >= 1e3:
		return threeDigits(f.value/1e3) + " µs"
	}
	return threeDigits(f.value) + " ns"
}

func threeDigits(x float64) string {
	if x == math.Trunc(x) || x >= 100 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return fmt.Sprintf("%#.3g", x)
}

// A target bounds the ratio of the two figures.
type target struct {
	faster float64 // theirs / ours must reach this
	within float64 // ours / theirs must not pass this
}

func fasterBy(times float64) target { return target{faster: times} }
func within(times float64) target   { return target{within: times} }

// percentiles returns a row for p50, which the chart shows if charted, and one for p95.
func percentiles(work, against string, ours, theirs timings, p50, p95 target, charted bool) []row {
	return []row{
		{work + ", p50", against, duration(ours.p50()), duration(theirs.p50()), p50, charted},
		{work + ", p95", against, duration(ours.p95()), duration(theirs.p95()), p95, false},
	}
}

func (r row) ratio() string {
	ours, theirs := r.ours.value, r.theirs.value
	switch {
	case r.ours.unit != nanoseconds:
		return threeDigits(ours/theirs) + "× as much"
	case ours <= theirs:
		return threeDigits(theirs/ours) + "× faster"
	}
	return threeDigits(ours/theirs) + "× slower"
}

func (t target) String() string {
	switch {
	case t.faster == 1:
		return "faster"
	case t.faster > 0:
		return fmt.Sprintf("%g× faster", t.faster)
	case t.within > 0:
		return fmt.Sprintf("within %g×", t.within)
	}
	return ""
}

func (r row) met() bool {
	return r.ours.value*r.target.faster <= r.theirs.value && (r.target.within == 0 || r.ours.value <= r.theirs.value*r.target.within)
}

func (r row) verdict() string {
	switch {
	case r.target == target{}:
		return ""
	case r.met():
		return "met"
	}
	return "missed"
}
