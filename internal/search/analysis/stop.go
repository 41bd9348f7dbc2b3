package analysis

import (
	"embed"
	"strings"
)

// Stop says how little a word tells of a text.
type Stop uint8

// The kinds of stop word, from the one that tells most.
const (
	NotStop   Stop = iota
	WeakStop       // it turns the sense of a few words, as in "server down"
	FinalStop      // it does so only at their end, as in "log in"
	PlainStop
)

//go:embed stopwords/*.txt
var stopLists embed.FS

// readStops reads a list as stopwords/README.md describes it.
func readStops(language string) map[string]Stop {
	stops := map[string]Stop{}
	list, _ := stopLists.ReadFile("stopwords/" + language + ".txt") // not every language has one
	for line := range strings.Lines(string(list)) {
		kind := PlainStop
		for _, word := range strings.Fields(line) {
			switch word {
			case "weak:":
				kind = WeakStop
			case "final:":
				kind = FinalStop
			default:
				stops[lower(word)] = kind
			}
		}
	}
	return stops
}

// Stop classifies a word by the first language of its script. A stop word of a later language is
// only a weak one, since German's "war" and "die" mean much in English.
func (a *Analyzer) Stop(word string) Stop {
	word = lower(word)
	first := a.firstLanguage(word)
	for _, l := range a.languages {
		switch kind := l.stops[word]; {
		case kind == NotStop:
		case l == first:
			return kind
		default:
			return WeakStop
		}
	}
	return NotStop
}

// IsStop reports whether a word is a stop word of any kind.
func (a *Analyzer) IsStop(word string) bool { return a.Stop(word) != NotStop }

// Acronym returns the further term of a stop word in capitals, such as "IT" or "WHO", and "" for
// any other word. It is the only kind of term that has capitals.
func (a *Analyzer) Acronym(word string) string {
	if len(word) < 2 || word[1] > 'Z' || strings.TrimLeft(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" || !a.IsStop(word) {
		return ""
	}
	return word
}
