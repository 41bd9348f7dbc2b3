package importer

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/araddon/dateparse"

	"github.com/sealdex/sealdex/internal/nanos"
)

// Order settles whether 01/02/2024 is in February or in January.
type Order string

// With the zero Order, a date that the two would read differently is refused.
const (
	DayFirst   Order = "day-first"
	MonthFirst Order = "month-first"
)

// ErrDateOrder is the error of a date that needs an [Order].
var ErrDateOrder = errors.New("could have the day or the month first; add --dates day-first or --dates month-first")

var (
	errNotTime = errors.New("is not a date or a Unix time; write it like 2024-03-01 or 2024-03-01T09:30:00Z")
	errZone    = errors.New("names its zone by letters, which several zones share; write an offset such as -05:00")
	errRange   = errors.New("is outside the years 1678 to 2261; write the date in full")
)

// These are the spellings that dateparse would misread without an error, or not read at all.
var (
	unixSeconds = regexp.MustCompile(`^\d{9,10}(\.\d+)?$`)
	yearLast    = regexp.MustCompile(`^(\d\d?)[-./](\d\d?)[-./](\d+),?`)
	hourOffset  = regexp.MustCompile(`:[\d.]+ ?[-+]\d\d$`) // as Postgres writes it
	zoneLetters = regexp.MustCompile(`^[^:]*:[^-+]*\b([A-Z]{3,5})\b[^-+]*$`)
)

// ParseTime reads a date, a date and time, or a Unix time in seconds, milliseconds, microseconds
// or nanoseconds. A time with no offset is in UTC. The error continues a sentence such as
// "the time ...", and never quotes s.
func ParseTime(s string, order Order) (time.Time, error) {
	const longest = 100
	if len(s) > longest {
		return time.Time{}, errNotTime
	}
	t, err := parseSpelling(strings.Join(strings.Fields(s), " "), order)
	if err == nil && !nanos.Fits(t) {
		return time.Time{}, errRange
	}
	return t.UTC(), err
}

func parseSpelling(s string, order Order) (time.Time, error) {
	if unixSeconds.MatchString(s) {
		since, err := time.ParseDuration(s + "s")
		if err != nil {
			return time.Time{}, errRange
		}
		return time.Unix(0, 0).Add(since), nil
	}
	if strings.Contains(s, " ") {
		if m := zoneLetters.FindStringSubmatch(s); m != nil && m[1] != "UTC" && m[1] != "GMT" {
			return time.Time{}, errZone
		}
	}
	if hourOffset.MatchString(s) {
		s += ":00"
	}
	if !yearLast.MatchString(s) {
		return parseDate(s, order)
	}
	if s = yearLast.ReplaceAllString(s, "$1/$2/$3"); order != "" {
		return parseDate(s, order)
	}
	dayFirst, dayErr := parseDate(s, DayFirst)
	monthFirst, monthErr := parseDate(s, MonthFirst)
	switch {
	case dayErr != nil:
		return monthFirst, monthErr
	case monthErr == nil && !monthFirst.Equal(dayFirst):
		return time.Time{}, ErrDateOrder
	}
	return dayFirst, nil
}

func parseDate(s string, order Order) (t time.Time, err error) {
	defer func() {
		if recover() != nil { // dateparse indexes past the end of some malformed dates
			t, err = time.Time{}, errNotTime
		}
	}()
	if t, err = dateparse.ParseIn(s, time.UTC, dateparse.PreferMonthFirst(order != DayFirst)); err != nil {
		return time.Time{}, errNotTime
	}
	return t, nil
}
