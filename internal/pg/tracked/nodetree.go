package tracked

import (
	"regexp"
	"strconv"
	"strings"
)

// A node is part of an expression as the server has parsed it. The catalogue keeps one as text, such
// as {OPEXPR :opno 96 :args ({VAR :varno 1 :varattno 2} {CONST :constvalue 4 [ 7 0 0 0 ]})}.
type node struct {
	kind   string           // of one in braces
	fields map[string]*node // of one in braces
	items  []*node          // of a list, or the fields in order
	text   string           // of anything else
}

var nodeTokens = regexp.MustCompile(`[(){}]|(?s:\\.|[^ \t\n(){}\\])+`)

func parseNode(text string) *node {
	n, _ := readNode(nodeTokens.FindAllString(text, -1))
	return n
}

// readNode returns the node that the tokens begin with, and the tokens after it.
func readNode(tokens []string) (n *node, rest []string) {
	n = &node{fields: map[string]*node{}}
	if len(tokens) < 2 || tokens[0] != "{" && tokens[0] != "(" {
		first := tokens[:min(1, len(tokens))]
		return &node{text: strings.Join(first, "")}, tokens[len(first):]
	}
	rest = tokens[1:]
	if tokens[0] == "{" {
		n.kind, rest = rest[0], rest[1:]
	}
	for len(rest) > 0 && rest[0] != "}" && rest[0] != ")" {
		var field string
		if n.kind != "" && strings.HasPrefix(rest[0], ":") {
			field, rest = rest[0][1:], rest[1:]
		}
		var item *node
		item, rest = readNode(rest)
		// A join lists every column of its tables here, whether or not the query reads it.
		if field != "joinaliasvars" {
			n.fields[field], n.items = item, append(n.items, item)
		}
	}
	return n, rest[min(1, len(rest)):]
}

// field returns an empty node when there is no such field.
func (n *node) field(name string) *node {
	if found := n.fields[name]; found != nil {
		return found
	}
	return &node{}
}

// number returns 0 for a field that is no number.
func (n *node) number(name string) int64 {
	value, _ := strconv.ParseInt(n.field(name).text, 10, 64)
	return value
}
