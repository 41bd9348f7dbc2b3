package importer

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sealdex/sealdex/internal/base/nanos"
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
	errZone    = errors.New("names its zone in letters or words, which can mean several offsets; write one such as -05:00")
	errRange   = errors.New("is outside the years 1678 to 2261; write the date in full")
)

// A time is cut into date, clock and zone, and every character must belong to one of them.
// Libraries that guess a layout read some offsets as the month, and drop what they do not know.
var (
	unixUnits   = map[int]string{9: "s", 10: "s", 13: "ms", 16: "us", 19: "ns"} // by the number of digits
	unixTime    = regexp.MustCompile(`^(\d+)(\.\d+)?$`)
	compactTime = regexp.MustCompile(`^(\d{8})T?(\d\d)(\d\d)(\d\d)`)

	dateClockZone = regexp.MustCompile(`^(.*?)(?:T|,? (?:AT |- )?)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?)(?: ?([AP])\.?M\.?)?(.*)$`)
	// A name may follow an offset, and date(1) and git put the year after the clock.
	zoneAndYear = regexp.MustCompile(`^( \d{4})?(?: ?(?:Z|UTC|GMT))?` +
		`(?: ?([-+])(0?\d|1[0-4])(?::?([0-5]\d))?(?: [A-Z]{2,5}| [-+]\d\d(?:\d\d)?| \(.*\)|\[.*\])?)?( \d{4})?$`)
	zoneName = regexp.MustCompile(`^ ?[A-Z][A-Z/_ ]*( \d{4})?$`)

	weekday    = regexp.MustCompile(`^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*\.?,? `)
	separators = regexp.MustCompile(`(\d)(?:ST|ND|RD|TH)?[-./, 年月日]+|[-./, ]+`)
)

// The layouts of a date whose separators have become spaces.
var (
	plainDates = []string{
		"2006 1 2", "20060102", "2006 1", "2006", "2006 Jan 2", "2006 January 2", "Jan 2006", "January 2006",
		"2 Jan 2006", "2 January 2006", "2 Jan 06", "2 January 06", "Jan 2 2006", "January 2 2006", "Jan 2 06",
	}
	orderedDates = map[Order][]string{DayFirst: {"2 1 2006", "2 1 06"}, MonthFirst: {"1 2 2006", "1 2 06"}}
)

// ParseTime reads a date, a date and time, or a Unix time in seconds, milliseconds, microseconds
// or nanoseconds. A time with no offset is in UTC. The error continues a sentence such as
// "the time ...", and never quotes s.
func ParseTime(s string, order Order) (time.Time, error) {
	const longest = 100
	if len(s) > longest {
		return time.Time{}, errNotTime
	}
	t, err := time.Parse(time.RFC3339, s)
	if err != nil {
		t, err = parseSpelling(strings.ToUpper(strings.Join(strings.Fields(s), " ")), order)
	}
	if err == nil && !nanos.Fits(t) {
		return time.Time{}, errRange
	}
	return t.UTC(), err
}

func parseSpelling(s string, order Order) (time.Time, error) {
	if m := unixTime.FindStringSubmatch(s); m != nil && unixUnits[len(m[1])] != "" {
		since, err := time.ParseDuration(s + unixUnits[len(m[1])])
		if err != nil {
			return time.Time{}, errRange
		}
		return time.Unix(0, 0).Add(since), nil
	}
	parts := dateClockZone.FindStringSubmatch(compactTime.ReplaceAllString(s, "$1 $2:$3:$4"))
	if parts == nil {
		return parseDate(s, order)
	}
	date, clock, zone := parts[1], parts[2], zoneAndYear.FindStringSubmatch(parts[4])
	if parts[3] != "" {
		clock += parts[3] + "M"
	}
	inYearZero, err := parseAny(clock, "15:04:05", "15:04", "3:04:05PM", "3:04PM")
	if zone == nil && zoneName.MatchString(parts[4]) {
		return time.Time{}, errZone
	} else if zone == nil || err != nil {
		return time.Time{}, errNotTime
	}
	hours, _ := strconv.Atoi(zone[2] + zone[3]) // zero when absent
	minutes, _ := strconv.Atoi(zone[2] + zone[4])
	day, err := parseDate(date+zone[1]+zone[5], order)
	if err != nil {
		return time.Time{}, err
	}
	return inYearZero.AddDate(day.Year(), int(day.Month())-1, day.Day()-1).
		Add(-time.Duration(60*hours+minutes) * time.Minute), nil
}

func parseDate(s string, order Order) (time.Time, error) {
	s = strings.TrimSuffix(separators.ReplaceAllString(weekday.ReplaceAllString(s, ""), "$1 "), " ")
	if t, err := parseAny(s, plainDates...); err == nil {
		return t, nil
	}
	dayFirst, dayErr := parseAny(s, orderedDates[cmp.Or(order, DayFirst)]...)
	monthFirst, monthErr := parseAny(s, orderedDates[cmp.Or(order, MonthFirst)]...)
	switch {
	case dayErr != nil:
		return monthFirst, monthErr
	case monthErr == nil && !monthFirst.Equal(dayFirst):
		return time.Time{}, ErrDateOrder
	}
	return dayFirst, nil
}

func parseAny(s string, layouts ...string) (time.Time, error) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, s); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errNotTime
}
