package rank

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/analysis"
	"github.com/sealdex/sealdex/internal/search/query"
	"github.com/sealdex/sealdex/postings"
)

const (
	// The letters that a word must have for one edit, and for two. Shorter words have too many others near them.
	oneEditFrom  = 4
	twoEditsFrom = 8
	// maxTypos is how many of a query's words are corrected, since each is a pass over the dictionary.
	maxTypos = 16
	// typoWeight is what a correction is worth beside the word as typed.
	typoWeight = 0.5
)

// A typo is a word of the query, and the term of the plan that stands for the spellings near it.
type typo struct {
	word query.Word
	term int
}

// addTypos adds a term for each word that may be misspelt. It does so even when nothing is near
// the word, so that the plan's shape tells nothing of the dictionary.
func (t *target) addTypos() {
	for _, w := range t.distinctWords() {
		spelling, typed := analysis.Folded(w.Form), t.plan.Terms[w.Term]
		letters := utf8.RuneCountInString(spelling)
		if !w.Typos || letters < oneEditFrom || len(t.typos) == maxTypos {
			continue
		}
		edits := 1
		if letters >= twoEditsFrom {
			edits = 2
		}
		root := rootOf(spelling, typed.Text)
		near := t.forms(func(scope *postings.Scope, add func(postings.Form)) {
			consider := func(form postings.Form) {
				// "#release" is no spelling of "release".
				if form.Term != typed.Text && analysis.Folded(form.Written) != spelling && unicode.IsLetter(analysis.FirstRune(form.Written)) {
					add(form)
				}
			}
			for form := range scope.Near(spelling, edits) {
				consider(form)
			}
			if utf8.RuneCountInString(root) < oneEditFrom {
				return
			}
			// The word that was meant may be here only in other inflections. So the root is corrected from the
			// start of a form, and keeps its own ending: "invoic" of "invoices" turns "invoise" into "invoice".
			for form, corrected := range scope.BeginningNear(root, edits) {
				if form.Term != typed.Text && t.tokenizer.Term(corrected+spelling[len(root):]) == form.Term {
					consider(form)
				}
			}
		})
		t.typos = append(t.typos, typo{w, len(t.plan.Terms)})
		t.plan.Terms = append(t.plan.Terms, postings.Term{Forms: near, Field: typed.Field, Weight: typoWeight * typed.Weight})
	}
}

// rootOf returns the letters with which both a word and its stem begin.
func rootOf(word, stem string) string {
	for i, letter := range word {
		if !strings.HasPrefix(stem[i:], string(letter)) {
			return word[:i]
		}
	}
	return word
}

// discountTypos keeps a misspelling, which is rare, from weighing more than the word itself.
func (t *target) discountTypos() {
	frequencies := t.plan.Statistics.Frequencies
	for _, typo := range t.typos {
		frequencies[typo.term] = max(frequencies[typo.term], frequencies[typo.word.Term])
	}
}

// corrections returns the other spellings that a page's hits have. Those have passed Check, so it
// names no word that the reader could not find. From then on they are highlighted too.
func (r *run) corrections(page []hit) (all []search.Correction) {
	for _, t := range r.targets {
		if len(t.typos) == 0 {
			continue
		}
		shown := t.view.sets(t.own(refsOf(page)))
		for _, typo := range t.typos {
			for _, form := range t.plan.Terms[typo.term].Forms {
				if !t.anyHasForm(shown, form) {
					continue
				}
				t.corrected = append(t.corrected, form.Term)
				c := search.Correction{Typed: analysis.Written(typo.word.Form), Found: analysis.Written(form.Written)}
				if !slices.Contains(all, c) {
					all = append(all, c)
				}
			}
		}
	}
	return all
}

func (t *target) anyHasForm(sets []*postings.Set, form postings.Form) bool {
	for part, docs := range sets {
		if t.eligible[part].scope.HasForm(form, docs) {
			return true
		}
	}
	return false
}
