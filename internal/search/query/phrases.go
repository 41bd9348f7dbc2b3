package query

// phraseFinder finds all of a query's phrases in one pass over a text, however many there are and
// however they overlap. It is Aho and Corasick's automaton, with terms for letters.
type phraseFinder struct {
	states []phraseState // the first is the start
	next   map[phraseStep]int
}

type phraseStep struct{ from, term int }

// phraseState is the first few words of a phrase.
type phraseState struct {
	fallback int // the longest other state that these words end with
	complete int // the words in the longest whole phrase that these words end with
}

func newPhraseFinder(phrases [][]int) phraseFinder {
	f := phraseFinder{states: make([]phraseState, 1), next: map[phraseStep]int{}}
	type progress struct {
		rest  []int
		state int
	}
	var unfinished []progress
	for _, terms := range phrases {
		unfinished = append(unfinished, progress{rest: terms})
	}
	// Adding one word of every phrase at a time makes each state after its fallback.
	for length := 1; len(unfinished) > 0; length++ {
		longer := unfinished[:0]
		for _, p := range unfinished {
			state := f.extend(phraseStep{p.state, p.rest[0]})
			if len(p.rest) > 1 {
				longer = append(longer, progress{p.rest[1:], state})
			} else {
				f.states[state].complete = length
			}
		}
		unfinished = longer
	}
	return f
}

func (f *phraseFinder) extend(step phraseStep) int {
	if state, ok := f.next[step]; ok {
		return state
	}
	fallback := 0
	if step.from != 0 {
		fallback = f.advance(f.states[step.from].fallback, step.term)
	}
	f.next[step] = len(f.states)
	f.states = append(f.states, phraseState{fallback, f.states[fallback].complete})
	return len(f.states) - 1
}

// advance returns the state after one more word.
func (f *phraseFinder) advance(state, term int) int {
	for {
		if next, ok := f.next[phraseStep{state, term}]; ok || state == 0 {
			return next
		}
		state = f.states[state].fallback
	}
}
