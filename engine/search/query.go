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

	// Vector ranks by cosine among the records embedded by Model. Given Text too, the two
	// rankings are fused.
	Vector []float32
	Model  string

	Filter Filter

	// Check is the host's last word. It gets ranked IDs in batches and returns those that may be
	// shown. An error fails the search. Records that only Check removes still count in BM25's
	// statistics, unless NoStatistics is set.
	Check func(ctx context.Context, ids []string) (allowed []string, err error)
	// MaxCandidates caps how many ranked records Check and phrases may examine.
	MaxCandidates int
	// NoStatistics scores each record by its own words alone.
	NoStatistics bool

	// Rescore gives each of the best Pool candidates its final score.
	Rescore func(Ranked) float64
	Pool    int

	// Limit is the most hits to return. Zero means 20.
	Limit int
	// After is the Next of the page before.
	After string

	// Snippet asks for each hit's matches, and for an excerpt of about this many characters.
	Snippet int
	// Context asks for this many records before and after each hit in its thread.
	Context int

	// MaxStaleness lets the search miss writes that committed this recently, to save a round trip.
	MaxStaleness time.Duration
}
