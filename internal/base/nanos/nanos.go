// Package nanos converts between times and the Unix nanoseconds that indexes hold.
package nanos

import (
	"math"
	"time"
)

// None stands for the zero time, and for any time too early to hold.
const None = math.MinInt64

var earliest, latest = time.Unix(0, None), time.Unix(0, math.MaxInt64)

// Fits reports whether t can be held exactly: from late 1677 to early 2262.
func Fits(t time.Time) bool { return t.After(earliest) && t.Before(latest) }

// Clamp returns the nearest value to t that can be held.
func Clamp(t time.Time) int64 {
	switch {
	case !t.After(earliest):
		return None
	case !t.Before(latest):
		return math.MaxInt64
	}
	return t.UnixNano()
}

// Time reverses Clamp, in UTC.
func Time(n int64) time.Time {
	if n == None {
		return time.Time{}
	}
	return time.Unix(0, n).UTC()
}
