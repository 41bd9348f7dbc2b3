package search

import "time"

// Results is one page of opened records.
type Results struct {
	Hits []Hit
	// Next continues the search as Query.After. It is empty on the last page.
	Next string
	// Corrupt lists the IDs of eligible records that do not open, and so may be missing from Hits.
	Corrupt []string
	// Capped says that Query.MaxCandidates was reached before the page was full.
	Capped bool
}

// Hit is a record that a search found.
type Hit struct {
	Record
	Score float64
	// Matches are the places in Text that match the query. Query.Snippet asks for them.
	Matches []Span
	// Snippet is the part of Text that shows the matches best.
	Snippet Span
	// Before and After are the hit's neighbours in its thread, oldest first.
	Before, After []Record
}

// Span is a range of bytes: Text[Start:End].
type Span struct {
	Start, End int
}

// Ranking is one page of ranked IDs. Its other fields are those of [Results].
type Ranking struct {
	Hits    []Ranked
	Next    string
	Corrupt []string
	Capped  bool
}

// Ranked is a record's place in a ranking.
type Ranked struct {
	ID    string
	Score float64
	Time  time.Time
}
