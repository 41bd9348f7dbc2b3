package importer

import (
	"errors"
	"testing"
	"time"
)

func TestDates(t *testing.T) {
	for _, c := range []struct {
		in    string
		order Order
		want  string
		err   error
	}{
		{in: "2024-03-01T09:30:00.123456789Z", want: "2024-03-01T09:30:00.123456789Z"},
		{in: "2024-03-01T09:30:00+05:30", want: "2024-03-01T04:00:00Z"},
		{in: "2024-03-01T09:30:00.5-0800", want: "2024-03-01T17:30:00.5Z"},
		{in: "2024-03-01T09:30Z", want: "2024-03-01T09:30:00Z"},
		{in: "2024-03-01 09:30:00.123456+01", want: "2024-03-01T08:30:00.123456Z"},
		{in: "2024-03-01 09:30:00 +0000 UTC", want: "2024-03-01T09:30:00Z"},
		{in: "2024-03-01 09:30:00 UTC", want: "2024-03-01T09:30:00Z"},
		{in: " 2024-03-01  09:30 ", want: "2024-03-01T09:30:00Z"},
		{in: "2024-03-01 09:30:00-05", want: "2024-03-01T14:30:00Z"},
		{in: "2024-03-01 09:30:00.123+05:30", want: "2024-03-01T04:00:00.123Z"},
		{in: "2024-03-01T09:30:00.123+01", want: "2024-03-01T08:30:00.123Z"},
		{in: "2024-03-01 09:30:00.5 -0500 EST", want: "2024-03-01T14:30:00.5Z"},
		{in: "2024-03-01 09:30:00,123", want: "2024-03-01T09:30:00.123Z"},
		{in: "2024-03-01 09:30:00Z", want: "2024-03-01T09:30:00Z"},
		{in: "2024-03-01T09:30+01:00", want: "2024-03-01T08:30:00Z"},
		{in: "Fri Mar 01 2024 09:30:00 GMT+0100 (Central European Standard Time)", want: "2024-03-01T08:30:00Z"},
		{in: "3/13/2024 12:05:00 AM", want: "2024-03-13T00:05:00Z"},
		{in: "13/03/2024, 09:30", want: "2024-03-13T09:30:00Z"},
		{in: "2024-03-01", want: "2024-03-01T00:00:00Z"},
		{in: "2024/03/01", want: "2024-03-01T00:00:00Z"},
		{in: "20240301", want: "2024-03-01T00:00:00Z"},
		{in: "1 March 2024", want: "2024-03-01T00:00:00Z"},
		{in: "01-Mar-2024", want: "2024-03-01T00:00:00Z"},
		{in: "Mar 1, 2024 9:30:00\u202fPM", want: "2024-03-01T21:30:00Z"},
		{in: "Fri, 01 Mar 2024 09:30:00 GMT", want: "2024-03-01T09:30:00Z"},
		{in: "Fri, 01 Mar 2024 09:30:00 -0500", want: "2024-03-01T14:30:00Z"},

		{in: "999999999", want: "2001-09-09T01:46:39Z"},
		{in: "1709285400", want: "2024-03-01T09:30:00Z"},
		{in: "1709285400.000200", want: "2024-03-01T09:30:00.0002Z"},
		{in: "1709285400123", want: "2024-03-01T09:30:00.123Z"},
		{in: "1709285400123456", want: "2024-03-01T09:30:00.123456Z"},
		{in: "1709285400123456789", want: "2024-03-01T09:30:00.123456789Z"},

		{in: "01/02/2024", err: ErrDateOrder},
		{in: "01.02.2024 09:30", err: ErrDateOrder},
		{in: "1-2-24", err: ErrDateOrder},
		{in: "02/02/2024", want: "2024-02-02T00:00:00Z"},
		{in: "13.02.2024 09:30", want: "2024-02-13T09:30:00Z"},
		{in: "2/13/2024 9:30 PM", want: "2024-02-13T21:30:00Z"},
		{in: "01/02/2024", order: DayFirst, want: "2024-02-01T00:00:00Z"},
		{in: "01.02.2024", order: MonthFirst, want: "2024-01-02T00:00:00Z"},
		{in: "13/02/2024", order: MonthFirst, err: errNotTime},

		{in: "Fri, 01 Mar 2024 09:30:00 EST", err: errZone},
		{in: "2024-03-01 09:30:00 PST", err: errZone},
		{in: "2024-03-01 09:30:00.123 PST", err: errZone},
		{in: "2024-03-01 09:30 CET", err: errZone},
		{in: "3/13/2024 9:30:00 PM EST", err: errZone},
		{in: "March 1, 2024 9:30:00 PM EST", err: errZone},
		{in: "Fri Mar 1 09:30:00 PST 2024", err: errZone},

		{in: "45352", err: errNotTime},
		{in: "45352.5", err: errNotTime},
		{in: "yesterday", err: errNotTime},
		{in: "2024-02-30", err: errNotTime},
		{in: "9999-12-31", err: errRange},
		{in: "9999999999", err: errRange},
	} {
		got, err := ParseTime(c.in, c.order)
		if !errors.Is(err, c.err) || err == nil && got.Format(time.RFC3339Nano) != c.want {
			t.Errorf("%q %v = %v, %v; want %s, %v", c.in, c.order, got, err, c.want, c.err)
		}
	}
}
