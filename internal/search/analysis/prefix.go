package analysis

import (
	"slices"
	"strings"
)

// An index holds stems, so "runni*" must ask for "run". Stemming the prefix, as Postgres does, does
// not find that out. Finishing the word in each way that the stemmer would undo does.
var (
	// inflections may follow the whole prefix.
	inflections = []string{"", "e", "ed", "ing", "s", "y"}
	// endings may have begun in it.
	endings = strings.Fields(`
		able ably ability al ally alism ality alize alization ance ancy ant ate ately ation ational ative ator
		ed edly eed ement ence ency ent ently er es ful fully fulness ible ibly ibility ic ical ically icate
		ication icative icator icity ied ies ily iness ing ingly ion ional ionally ism ity ive ively iveness
		ivity ization ize izer lessly ly ment ness ogy ous ously ousness ying bility alities abilities ilities
		ities ancies encies ogies icities ivities ating izing alizing icating ering encing ancing ioning enting
		ementing menting abling ationally ationalism ionalism ionality ionalize ionalization atively`)
)

// StemsBeyond returns the terms of words that begin with prefix, where the term itself does not.
func (a *Analyzer) StemsBeyond(prefix string) []string {
	if a.stemmer == nil {
		return nil
	}
	rests := []string{""}
	if a.english {
		rests = slices.Clone(inflections)
		for _, ending := range endings {
			for typed := 1; typed < len(ending); typed++ {
				if strings.HasSuffix(prefix, ending[:typed]) && typed < len(prefix) {
					rests = append(rests, ending[typed:])
				}
			}
		}
	}
	var stems []string
	for _, rest := range rests {
		if stem := a.Term(prefix + rest); !strings.HasPrefix(stem, prefix) && !slices.Contains(stems, stem) {
			stems = append(stems, stem)
		}
	}
	return stems
}
