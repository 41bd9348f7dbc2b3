package segment

import "github.com/sealdex/sealdex/postings"

// Analyser returns the name that was given to [NewBuilder].
func (s *Segment) Analyser() string { return s.analyser }

// Term returns the documents that hold a term.
func (s *Segment) Term(text string) postings.List { return s.terms.Term(text) }
