package search

import "time"

// Results is one page of opened records.
type Results struct {
	Hits []Hit
	// Next continues the search as Query.After. It is empty on the last page. It holds the ID,
	// time and score of the last hit, and nothing of the query or of any other record.
	Next string
	// Corrupt lists the IDs of eligible records that do not open, and so may be missing from Hits.
	Corrupt []string
	// Capped says that Query.MaxCandidates was reached before the page, its pool or its
	// neighbours were complete. A short page's Next goes on from where the search stopped.
	Capped bool
}

// Hit is a record that a search found.
type Hit struct {
	Record
	// Score is comparable only with others of the same search. It is zero in a listing.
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
