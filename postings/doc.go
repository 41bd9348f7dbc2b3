// Package postings is an inverted index that is read in place, and exact BM25 ranking over it.
//
// A [Builder] or [AppendMerged] encodes an index, and [Open] reads one. [Index.Scope] chooses its
// eligible documents, and a [Scorer] ranks those of any number of scopes. Most programs reach all
// this through package segment, which adds IDs, times and tags.
//
// An index has four structures, each for one question:
//
//	dictionary     Which terms are there, and how were they written?    dictionary.go, hapax.go, lexicon.go
//	posting lists  Which documents hold a term, and how often?          list.go, plane.go
//	forward index  Which word stands at a position, and in what field?  forward.go
//	positions      Where in the long documents does a term stand?       occurrences.go
//
// Statistics are taken over the eligible documents alone, and sums of scores are exact. So a
// ranking is the same, bit for bit, however the documents are divided among indexes and whatever
// ineligible documents lie among them.
package postings
