package search

import "time"

// Results is one page of opened records.
type Results struct {
	Hits []Hit
	// Next continues the search as Query.After. It is empty on the last page. It is sealed, so a
	// client can neither read nor change it.
	Next string
	Counts
	// Corrections are the words by which Query.Typos found this page's hits.
	Corrections []Correction
	// Corrupt lists the IDs of eligible records that do not open, and so may be missing from Hits.
	Corrupt []string
	// Capped says that Query.MaxCandidates was reached before some stage was complete. A short
	// page's Next goes on from where the search stopped.
	Capped bool
}

// Hit is a record that a search found.
type Hit struct {
	Record
	// Namespace and Corpus say where, in a search over several indexes.
	Namespace, Corpus string
	// Score is comparable only with others of the same search. It is zero in an order by time.
	Score float64
	// Matches are the places in Text that match the query. Query.Snippet asks for them.
	Matches []Span
	// Snippet is the part of Text that shows the matches best.
	Snippet Span
	// Highlights has the same two for each of Fields, by name.
	Highlights map[string]Highlight
	// Before and After are the hit's neighbours in its thread, oldest first.
	Before, After []Record
}

// Highlight is the matches and the snippet of one field.
type Highlight struct {
	Matches []Span
	Snippet Span
}

// Span is a range of bytes: Text[Start:End].
type Span struct {
	Start, End int
}

// Counts are taken over all the records that match, on any page. A message that is found only by
// its neighbours' words is not among them, and OnePerThread does not change them.
type Counts struct {
	Total int
	// Facets has the values of each tag that was asked for, the commonest first.
	Facets map[string][]TagCount
	// Periods has those in which something matches, the oldest first.
	Periods []PeriodCount
}

// TagCount is the number of matches that have one value of a tag.
type TagCount struct {
	Value string
	Count int
}

// PeriodCount is the number of matches in the period that begins at Start.
type PeriodCount struct {
	Start time.Time
	Count int
}

// Correction is a word of the query, and another spelling that was found for it.
type Correction struct {
	Typed, Found string
}

// Completion is a way to finish a query's last word.
type Completion struct {
	// Word is the whole word, in lower case, and Text the query with that word at its end.
	Word, Text string
	// Count is how many records have the word, and all the rest of the query.
	Count int
}

// Ranking is one page of ranked IDs. Its other fields are those of [Results].
type Ranking struct {
	Hits []Ranked
	Next string
	Counts
	Corrections []Correction
	Corrupt     []string
	Capped      bool
}

// Ranked is a record's place in a ranking.
type Ranked struct {
	ID    string
	Score float64
	Time  time.Time
}
