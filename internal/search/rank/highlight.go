package rank

import (
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/analysis"
	"github.com/sealdex/sealdex/internal/search/query"
)

// highlight fills in a hit's matches and snippets, field by field.
func (t *target) highlight(h *search.Hit) {
	if t.matcher == nil {
		t.matcher = query.NewMatcher(t.tokenizer, t.query, t.corrected...)
	}
	joined := true // Text is only the fields, until it is met by itself
	start, most := 0, -1
	for name, text := range h.Texts() {
		matches, snippet := t.matcher.Highlight(name, text, t.source.Ranker.Format(name), t.q.Snippet)
		own := search.Highlight{Matches: moved(nil, matches, 0), Snippet: search.Span(snippet)}
		if name == "" {
			h.Matches, h.Snippet, joined = own.Matches, own.Snippet, false
			continue
		}
		if h.Highlights == nil {
			h.Highlights = make(map[string]search.Highlight, len(h.Fields))
		}
		h.Highlights[name] = own
		if joined && text != "" {
			h.Matches = moved(h.Matches, matches, start)
			if len(matches) > most {
				most, h.Snippet = len(matches), search.Span{Start: start + snippet.Start, End: start + snippet.End}
			}
			start += len(text) + len("\n")
		}
	}
}

func moved(dst []search.Span, spans []analysis.Span, by int) []search.Span {
	for _, s := range spans {
		dst = append(dst, search.Span{Start: s.Start + by, End: s.End + by})
	}
	return dst
}
