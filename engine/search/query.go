package search

import (
	"context"
	"time"
)

// Query is one search. Its zero value lists the newest records.
type Query struct {
	// Text is what a person types: words, "a phrase", AND, OR, NOT, brackets, +word, -word,
	// prefix*, *suffix, field:word and more. No text is a syntax error. With neither Text nor
	// Vector, the eligible records are listed newest first.
	Text string
	// AllWords requires every bare word to match. By default any may.
	AllWords bool
	// Literal reads Text as plain words, without operators: for a whole message or transcript.
	Literal bool
	// Typos also finds words that are a letter or two from those of Text, though never for a number,
	// an identifier or a quoted word. They rank below exact matches, and are reported as corrections.
	Typos bool
	// AllowTags lists tags that Text may test as name:value, besides those that the corpus allows.
	// Such a test can only narrow Filter.
	AllowTags []string

	// Vector ranks by cosine among the records embedded by Model. Given Text too, the best Pool
	// of each ranking are fused.
	Vector []float32
	Model  string
	// MinSimilarity is the least cosine at which a record is found by its vector. Zero sets none.
	MinSimilarity float64
	// VectorWeight is the vector's share of a fused score, up to 1. Text has the rest. Zero means half.
	VectorWeight float64

	// Filter fixes the eligible records. One outside it has no effect on the answer.
	Filter Filter

	// Check is the host's last word. It gets eligible IDs in batches, those of neighbours too, and
	// returns those that may be shown, in any order. An error fails the search. A record that it
	// rejects has no effect on an answer that is not Capped.
	Check func(ctx context.Context, ids []string) (allowed []string, err error)
	// MaxCandidates caps how many records each stage of a search may put to Check. Zero means
	// 10,000 more than the stage needs, and no cap for counts and OnePerThread.
	MaxCandidates int
	// AllStatistics takes the rarity of words from all eligible records, and not from a sample that
	// has passed Check. That saves a call to Check, but scores then tell of the records that it rejects.
	AllStatistics bool
	// NoStatistics scores each record by its own words alone: not by their rarity, its author or its
	// neighbours.
	NoStatistics bool

	// Sort orders the matches by time instead of score.
	Sort Order
	// OnePerThread keeps only the first hit of each thread.
	OnePerThread bool
	// Rescore gives each of the best Pool records that passed Check its final score, which must
	// not be NaN. See [Recency].
	Rescore func(Ranked) float64
	// Pool is how deep Rescore and a hybrid search look, and so where their last page ends. Zero
	// means 200, or Limit if that is more.
	Pool int

	// Limit is the most hits to return, up to 10,000. Zero means 20.
	Limit int
	// After is the Next of the page before, which serves only for the same index and query. Pages
	// neither repeat nor miss a hit while other records come and go.
	After string

	// Snippet asks for each hit's matches, and for an excerpt of about this many characters.
	Snippet int
	// Context asks for this many records, up to 100, before and after each hit in its thread.
	// A corpus with no thread tag is one thread for this purpose. Limit times Context may be 10,000.
	Context int

	// Total asks for the exact number of matches. Facets and Period imply it.
	Total bool
	// Facets asks for the number of matches that have each value of these tags.
	Facets []string
	// Period asks for the number of matches in each hour, day, week, month or year.
	Period Period
	// Location says where periods begin. Nil means UTC.
	Location *time.Location

	// MaxStaleness lets the search miss writes that committed this recently, to save a round trip.
	MaxStaleness time.Duration
}

// Order is an order of hits. Ties go to the smaller ID.
type Order uint8

// The orders. In those by time every score is zero.
const (
	Best Order = iota // the higher score, and then the newer record
	Newest
	Oldest
)

// Period is a unit of the calendar.
type Period uint8

// The periods.
const (
	Hour Period = iota + 1
	Day
	Week // from Monday
	Month
	Year
)

// Target is one of the indexes of a search over several.
type Target struct {
	Namespace, Corpus string
	// Vectors, when set, is the corpus that holds the embeddings under the same IDs.
	Vectors string
	// Filter narrows the query's, in this index.
	Filter Filter
	// Check stands in for the query's, since an ID does not say which index it is of.
	Check func(ctx context.Context, ids []string) (allowed []string, err error)
}
