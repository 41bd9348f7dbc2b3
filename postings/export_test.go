package postings

// Remove removes a document.
func (s *Set) Remove(doc uint32) {
	if s.Contains(doc) {
		s.words[doc/64] &^= 1 << (doc % 64)
		s.count--
	}
}
