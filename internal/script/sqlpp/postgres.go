package sqlpp

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Dialect is the language of the statements.
type Dialect uint8

// The dialects.
const (
	Couchbase Dialect = iota
	Postgres
)

// defaultSchema is where a table is taken to be if its statement does not say.
const defaultSchema = "public"

var dollarQuote = regexp.MustCompile(`^\$(?:[\pL_][\pL\pN_]*)?\$`)

// postgresToken reads what PostgreSQL spells differently. For anything else it returns end.
func (l *lexer) postgresToken() kind {
	switch first := l.text[l.at]; {
	case first == '\'':
		l.skipQuoted("'")
		return literal
	case first == '"':
		l.skipQuoted(`"`)
		return quotedName
	case l.sees("E'"), l.sees("e'"):
		for l.at++; l.sees("'"); l.skipPast("'") {
			l.at++
		}
		return literal
	case first == '#', first == '@':
		l.at++
		return punctuation
	case first == '$':
		if tag := dollarQuote.FindString(l.text[l.at:]); tag != "" {
			l.skipQuoted(tag)
			return literal
		}
	case isDigit(first):
		return end
	}
	from := l.at
	if l.skipWhile(func(r rune) bool { return isWordPart(r) && r != '#' && r != '@' }); l.at > from {
		return word
	}
	return end
}

// skipQuoted passes text in which a backslash means nothing, and a doubled quote does not close.
func (l *lexer) skipQuoted(quote string) {
	for l.sees(quote) {
		_, rest, _ := strings.Cut(l.text[l.at+len(quote):], quote)
		l.at = len(l.text) - len(rest)
	}
}

func (l *lexer) skipNestedComment() {
	for depth := 0; l.at < len(l.text); {
		switch {
		case l.sees("/*"):
			depth, l.at = depth+1, l.at+2
		case l.sees("*/"):
			if depth, l.at = depth-1, l.at+2; depth == 0 {
				return
			}
		default:
			l.at++
		}
	}
}

// Parameter is a value that a statement names, such as $doc.lines[0].
type Parameter struct {
	Name string
	// Path leads into the value, and is empty for all of it.
	Path string
}

var (
	parameterPath = regexp.MustCompile(`^(?:\.[\pL_][\pL\pN_$]*|\[[0-9]+\])*`)
	errMixed      = errors.New("the statement has both named and numbered parameters")
)

// Number returns a statement for PostgreSQL with $1, $2 and so on in place of its named parameters.
func Number(statement string) (numbered string, named []Parameter, err error) {
	var text strings.Builder
	l, copied, positional := lexer{text: statement, dialect: Postgres}, 0, false
	numbers := map[Parameter]int{}
	for t := l.nextSQL(); t.kind != end; t = l.nextSQL() {
		if t.kind != word || t.text[0] != '$' {
			continue
		} else if !parameter.MatchString(t.text) {
			positional = true
			continue
		}
		path := parameterPath.FindString(statement[l.at:])
		p := Parameter{t.text[1:], strings.TrimPrefix(path, ".")}
		if numbers[p] == 0 {
			named = append(named, p)
			numbers[p] = len(named)
		}
		text.WriteString(statement[copied:t.start] + "$" + strconv.Itoa(numbers[p]))
		l.at += len(path)
		copied = l.at
	}
	if positional && named != nil {
		return "", nil, errMixed
	}
	return text.String() + statement[copied:], named, nil
}

// ControlsTransaction reports whether a statement for PostgreSQL would begin or end a transaction, or a part of one.
func ControlsTransaction(statement string) bool {
	l := lexer{text: statement, dialect: Postgres}
	first := l.nextSQL()
	for first.text == ";" {
		first = l.nextSQL()
	}
	return slices.ContainsFunc([]string{"begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release"}, first.is) ||
		first.is("prepare") && l.nextSQL().is("transaction")
}
