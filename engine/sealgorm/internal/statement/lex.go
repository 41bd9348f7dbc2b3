package statement

import (
	"regexp"
	"strconv"
	"strings"
)

// Kind sorts tokens.
type Kind int

// The kinds of token. Comments and white space are not tokens.
const (
	Symbol  Kind = iota
	Word         // a keyword or a bare name, in lower case
	Quoted       // a name, without its quotes
	Param        // $1
	Literal      // a string or a number
)

// Checked is a comment that vouches for the name after it, which [Statement.Resolve] then ignores.
const Checked = "/*sealdex*/"

// Token is SQL[Start:End].
type Token struct {
	Kind       Kind
	Text       string
	Start, End int
	Number     int // of a Param

	checked bool
	table   bool // it names a table, or is a table's alias
	scope   *scope
	clause  string // the last keyword of its scope that began one
}

var dollarTag = regexp.MustCompile(`^\$([\pL_][\pL\pN_]*)?\$`)

// lex follows "Lexical Structure" in the Postgres manual. It never fails: what is left open runs to
// the end, and the server will refuse it.
func lex(sql string) []Token {
	var tokens []Token
	checked := false
	for at := 0; at < len(sql); {
		rest := sql[at:]
		if n := blank(rest); n > 0 {
			checked = rest[:n] == Checked
			at += n
			continue
		}
		t := next(rest)
		t.Start, t.End, t.checked = at, at+t.End, checked
		tokens, at, checked = append(tokens, t), t.End, false
	}
	return tokens
}

// blank returns the length of the space or comment that s begins with.
func blank(s string) int {
	switch {
	case s[0] <= ' ':
		return 1
	case strings.HasPrefix(s, "--"):
		return through(s, 0, "\n")
	case !strings.HasPrefix(s, "/*"):
		return 0
	}
	depth := 0
	for i := 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			depth, i = depth-1, i+1
		}
		if depth == 0 {
			return i + 1
		}
	}
	return len(s)
}

// next returns the token that s begins with. Its End is its length.
func next(s string) Token {
	switch c := s[0]; {
	case c == '"':
		n := quoted(s, 0, false)
		return Token{Kind: Quoted, Text: strings.ReplaceAll(strings.TrimSuffix(s[1:n], `"`), `""`, `"`), End: n}
	case c == '\'':
		return Token{Kind: Literal, End: quoted(s, 0, false)}
	case strings.HasPrefix(s, "E'"), strings.HasPrefix(s, "e'"):
		return Token{Kind: Literal, End: quoted(s, 1, true)}
	case c == '$' && span(s[1:], isDigit) > 0:
		n := 1 + span(s[1:], isDigit)
		number, _ := strconv.Atoi(s[1:n])
		return Token{Kind: Param, Number: number, End: n}
	case c == '$' && dollarTag.MatchString(s):
		tag := dollarTag.FindString(s)
		return Token{Kind: Literal, End: through(s, len(tag), tag)}
	case isDigit(c):
		n := span(s, inName)
		return Token{Kind: Literal, Text: s[:n], End: n}
	case inName(c):
		n := span(s, inName)
		return Token{Kind: Word, Text: strings.ToLower(s[:n]), End: n}
	case strings.HasPrefix(s, "::"), strings.HasPrefix(s, "<>"), strings.HasPrefix(s, "!="):
		return Token{Text: s[:2], End: 2}
	}
	return Token{Text: s[:1], End: 1}
}

// quoted returns the end of the string or name whose opening quote is s[open].
func quoted(s string, open int, backslashes bool) int {
	for i := open + 1; i < len(s); i++ {
		switch {
		case backslashes && s[i] == '\\', s[i] == s[open] && i+1 < len(s) && s[i+1] == s[open]:
			i++
		case s[i] == s[open]:
			return i + 1
		}
	}
	return len(s)
}

func through(s string, from int, end string) int {
	if i := strings.Index(s[from:], end); i >= 0 {
		return from + i + len(end)
	}
	return len(s)
}

func span(s string, in func(byte) bool) (n int) {
	for n < len(s) && in(s[n]) {
		n++
	}
	return n
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func inName(c byte) bool {
	return c >= 0x80 || c == '_' || c == '$' || isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z'
}
