package search_test

import (
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine/search"
)

func TestRecency(t *testing.T) {
	now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		halfLife    time.Duration
		time        time.Time
		score, want float64
	}{
		"now":             {time.Hour, now, 4, 8},
		"the future":      {time.Hour, now.AddDate(1, 0, 0), 4, 8},
		"two half-lives":  {time.Hour, now.Add(-2 * time.Hour), 4, 5},
		"no time":         {time.Hour, time.Time{}, 4, 4},
		"negative cosine": {time.Hour, now.Add(-time.Hour), -0.5, -0.25},
		"no half-life":    {0, now, 4, 4},
	} {
		if got := search.Recency(now, c.halfLife)(search.Ranked{Score: c.score, Time: c.time}); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
