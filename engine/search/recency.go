package search

import (
	"math"
	"time"
)

// Recency returns a [Query.Rescore] that favours recent records. One from now or later has its
// score doubled, one that is halfLife old gains a half, and an ancient one keeps its score, so a
// good old match still beats a poor new one. Give every page of a search the same now.
//
// A halfLife that is not positive leaves scores as they are.
func Recency(now time.Time, halfLife time.Duration) func(Ranked) float64 {
	return func(r Ranked) float64 {
		if halfLife <= 0 {
			return r.Score
		}
		age := max(0, now.Sub(r.Time))
		// Abs keeps it a gain for a negative cosine.
		return r.Score + math.Abs(r.Score)*math.Exp2(-float64(age)/float64(halfLife))
	}
}
