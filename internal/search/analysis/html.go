package analysis

import (
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/sealdex/sealdex/internal/base"
)

// Format is how a text is marked up.
type Format uint8

// The formats.
const (
	Plain Format = iota
	HTML
)

// ParseFormat reads the name of a format. The empty name means plain text.
func ParseFormat(name string) (Format, error) {
	switch name {
	case "", "text":
		return Plain, nil
	case "html":
		return HTML, nil
	}
	return Plain, base.Errorf(base.ErrInvalid, `there is no format %q; choose "text" or "html"`, name)
}

// String names the format and the version of any library that reads it, as [Analyzer.Name] does.
func (f Format) String() string {
	if f == HTML {
		return "html/" + moduleVersion(buildInfo(), "golang.org/x/net")
	}
	return "text"
}

// Strip returns the text that a reader of the format would see.
func (f Format) Strip(text string) Rewritten {
	if f == Plain {
		return Rewritten{Text: text}
	}
	w := rewriter{old: text}
	tokens := html.NewTokenizer(strings.NewReader(text))
	hidden := false // the last tag opened a script or the like
	for at := 0; ; {
		kind := tokens.Next()
		end := at + len(tokens.Raw())
		switch {
		case kind == html.ErrorToken: // the end, perhaps inside a tag
			if at < len(text) {
				w.replace(at, len(text), "")
			}
			return w.result()
		case kind == html.TextToken && !hidden:
			w.entities(at, end)
		case kind == html.TextToken || kind == html.CommentToken:
			w.replace(at, end, "")
		default:
			name, _ := tokens.TagName()
			tag := atom.Lookup(name)
			hidden = kind == html.StartTagToken && (tag == atom.Script || tag == atom.Style)
			if !hidden {
				tokens.NextIsNotRawText() // else the markup inside noscript or iframe would pass for text
			}
			if inline[tag] {
				w.replace(at, end, "")
			} else {
				w.replace(at, end, "\n")
			}
		}
		at = end
	}
}

// inline are the elements that may begin or end inside a word. Any other parts words.
var inline = map[atom.Atom]bool{
	atom.A: true, atom.Abbr: true, atom.B: true, atom.Bdi: true, atom.Bdo: true, atom.Big: true, atom.Cite: true,
	atom.Code: true, atom.Dfn: true, atom.Em: true, atom.Font: true, atom.I: true, atom.Kbd: true, atom.Mark: true,
	atom.S: true, atom.Samp: true, atom.Small: true, atom.Span: true, atom.Strike: true, atom.Strong: true,
	atom.Sub: true, atom.Tt: true, atom.U: true, atom.Var: true, atom.Wbr: true,
}

var entityPattern = regexp.MustCompile(`&#?[0-9A-Za-z]{1,32};?`)

// entities decodes the character references in a range of the original, one by one, so that each
// keeps its own place.
func (w *rewriter) entities(start, end int) {
	for {
		found := entityPattern.FindStringIndex(w.old[start:end])
		if found == nil {
			return
		}
		entity := w.old[start+found[0] : start+found[1]]
		if with := html.UnescapeString(entity); with != entity {
			w.replace(start+found[0], start+found[1], with)
		}
		start += found[1]
	}
}
