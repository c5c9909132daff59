package sqlpp

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

type kind uint8

const (
	end kind = iota
	// word is a name, a keyword or a parameter.
	word
	// literal is a number or a string, and in JavaScript a regular expression or a template.
	literal
	// quotedName is a name in backticks, or on PostgreSQL in double quotes.
	quotedName
	punctuation
)

type token struct {
	kind  kind
	text  string
	start int
	// startsLine is set if a line break lies between the token and the one before it.
	startsLine bool
}

func (t token) end() int { return t.start + len(t.text) }

// is compares with a keyword, in any case.
func (t token) is(keyword string) bool {
	return len(t.text) == len(keyword) && strings.EqualFold(t.text, keyword)
}

func (t token) isName() bool { return t.kind == word || t.kind == quotedName }

// lexer holds what the two languages share.
type lexer struct {
	text    string
	at      int
	dialect Dialect
}

const lineBreaks = "\n\r\u2028\u2029"

func (l *lexer) sees(prefix string) bool { return strings.HasPrefix(l.text[l.at:], prefix) }

// skipSpace passes white space and comments, and reports whether they held a line break.
func (l *lexer) skipSpace(dashComments bool) (broken bool) {
	from := l.at
	for {
		l.skipWhile(func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
		switch {
		case l.sees("//"), l.at == 0 && l.sees("#!"), dashComments && l.sees("--"):
			l.skipWhile(func(r rune) bool { return !isLineBreak(r) })
		case l.sees("/*") && l.dialect == Postgres:
			l.skipNestedComment()
		case l.sees("/*"):
			_, rest, _ := strings.Cut(l.text[l.at+2:], "*/")
			l.at = len(l.text) - len(rest)
		default:
			return strings.ContainsFunc(l.text[from:l.at], isLineBreak)
		}
	}
}

func (l *lexer) skipWhile(wanted func(rune) bool) {
	for l.at < len(l.text) {
		r, size := utf8.DecodeRuneInString(l.text[l.at:])
		if !wanted(r) {
			return
		}
		l.at += size
	}
}

// skipPast goes to just after the first of the given bytes that no backslash
// escapes, and returns it. At the end of the text it returns 0.
func (l *lexer) skipPast(stops string) byte {
	for l.at < len(l.text) {
		c := l.text[l.at]
		l.at++
		switch {
		case c == '\\' && l.sees("\r\n"):
			l.at += 2
		case c == '\\':
			l.at = min(l.at+1, len(l.text))
		case strings.IndexByte(stops, c) >= 0:
			return c
		}
	}
	return 0
}

var number = regexp.MustCompile(`^(?i:0[box][0-9a-f_]+|[0-9_]*\.?[0-9_]*(?:e[+-]?[0-9_]+)?)n?`)

// plain reads a word, a number, one of the given operators, or else a single byte.
func (l *lexer) plain(operators []string) kind {
	from := l.at
	if rest := strings.TrimPrefix(l.text[from:], "."); rest != "" && isDigit(rest[0]) {
		l.at += len(number.FindString(l.text[from:]))
		return literal
	}
	if l.skipWhile(isWordPart); l.at > from {
		return word
	}
	for _, operator := range operators {
		if l.sees(operator) {
			l.at += len(operator)
			return punctuation
		}
	}
	l.at++
	return punctuation
}

func isLineBreak(r rune) bool { return r == '\n' || r == '\r' || r == '\u2028' || r == '\u2029' }
func isDigit(c byte) bool     { return '0' <= c && c <= '9' }

// isWordPart takes in the # of a private name and the @ of a parameter.
func isWordPart(r rune) bool {
	if r >= utf8.RuneSelf {
		return !unicode.IsSpace(r) && r != '\ufeff'
	}
	return 'a' <= r|0x20 && r|0x20 <= 'z' || isDigit(byte(r)) || r == '_' || r == '$' || r == '#' || r == '@' || r == '\\'
}

var sqlOperators = []string{"==", "!=", "<>", "<=", ">=", "||"}

// nextSQL reads a token of SQL++. A quote that is never closed runs to the end of the text.
func (l *lexer) nextSQL() token {
	t := token{startsLine: l.skipSpace(true)}
	if t.start = l.at; l.at == len(l.text) {
		return t
	}
	if l.dialect == Postgres {
		t.kind = l.postgresToken()
	}
	switch quote := l.text[t.start : t.start+1]; {
	case t.kind != end:
	case quote == "'", quote == `"`, quote == "`":
		for l.sees(quote) { // A doubled quote does not close.
			l.at++
			l.skipPast(quote)
		}
		if t.kind = literal; quote == "`" {
			t.kind = quotedName
		}
	default:
		t.kind = l.plain(sqlOperators)
	}
	t.text = l.text[t.start:l.at]
	return t
}
