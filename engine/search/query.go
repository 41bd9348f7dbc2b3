package search

import (
	"context"
	"time"
)

// Query is one search. Its zero value lists the newest records.
type Query struct {
	// Text is what a person types: words, "a phrase", or, -word and prefix*. No text is a syntax
	// error. With neither Text nor Vector, the eligible records are listed newest first.
	Text string
	// AllWords requires every bare word to match. By default any may.
	AllWords bool
	// Literal reads Text as plain words, without operators: for a whole message or transcript.
	Literal bool

	// Vector ranks by cosine among the records embedded by Model. Given Text too, the best Pool
	// of each ranking are fused.
	Vector []float32
	Model  string

	// Filter fixes the eligible records. One outside it has no effect on the answer.
	Filter Filter

	// Check is the host's last word. It gets eligible IDs in batches, those of neighbours too, and
	// returns those that may be shown, in any order. An error fails the search. Records that only
	// Check removes still count in BM25's statistics, unless NoStatistics is set.
	Check func(ctx context.Context, ids []string) (allowed []string, err error)
	// MaxCandidates caps how many ranked records Check and phrases may examine. Zero means 10,000
	// more than the page or pool needs.
	MaxCandidates int
	// NoStatistics scores each record by its own words alone: not by their rarity, and not by its
	// neighbours. A record that Check removes then has no effect on the answer either.
	NoStatistics bool

	// Rescore gives each of the best Pool records that passed Check its final score, which must
	// not be NaN. See [Recency].
	Rescore func(Ranked) float64
	// Pool is how deep Rescore and a hybrid search look, and so where their last page ends. Zero
	// means 200, or Limit if that is more.
	Pool int

	// Limit is the most hits to return, up to 10,000. Zero means 20.
	Limit int
	// After is the Next of the page before. Pages neither repeat nor miss a hit while the rest of
	// the query and the eligible records are unchanged.
	After string

	// Snippet asks for each hit's matches, and for an excerpt of about this many characters.
	Snippet int
	// Context asks for this many records, up to 100, before and after each hit in its thread.
	// A corpus with no thread tag is one thread for this purpose.
	Context int

	// MaxStaleness lets the search miss writes that committed this recently, to save a round trip.
	MaxStaleness time.Duration
}
