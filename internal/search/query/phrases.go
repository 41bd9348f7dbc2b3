package query

// phraseFinder finds all of a query's phrases in one pass over a text, however many there are and
// however they overlap. It is Aho and Corasick's automaton, with terms for letters.
type phraseFinder struct {
	states []phraseState // the first is the start
	next   map[phraseStep]int
	ends   []int // the state at which each phrase is complete
}

type phraseStep struct{ from, term int }

// phraseState is the first few words of a phrase.
type phraseState struct {
	fallback int // the longest other state that these words end with
	shown    int // the words in the longest phrase to highlight that these words end with
}

func newPhraseFinder(phrases []phrase) phraseFinder {
	f := phraseFinder{states: make([]phraseState, 1), next: map[phraseStep]int{}, ends: make([]int, len(phrases))}
	unfinished := make([]int, len(phrases))
	for i := range unfinished {
		unfinished[i] = i
	}
	// Adding one word of every phrase at a time makes each state after its fallback.
	for depth := 0; len(unfinished) > 0; depth++ {
		longer := unfinished[:0]
		for _, i := range unfinished {
			f.ends[i] = f.extend(phraseStep{f.ends[i], phrases[i].terms[depth]})
			if depth+1 < len(phrases[i].terms) {
				longer = append(longer, i)
			} else if phrases[i].shown {
				f.states[f.ends[i]].shown = depth + 1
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
	f.states = append(f.states, phraseState{fallback, f.states[fallback].shown})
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

// visit marks a state as reached, and with it every state that its words end with. It returns how
// many had not been.
func (f *phraseFinder) visit(reached []bool, state int) (fresh int) {
	for ; state != 0 && !reached[state]; state = f.states[state].fallback {
		reached[state] = true
		fresh++
	}
	return fresh
}
