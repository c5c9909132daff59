package sqlpp

import (
	"slices"
	"strings"
)

// candidate is the text from a verb onwards, read as SQL++ for as long as it can be that.
type candidate struct {
	lexer
	// tokens begin with the verb, and leave out the token that stopped the reading.
	tokens []token
	// clauses are the tokens outside all brackets, but for the verb.
	clauses []token
	// closed is set if a semicolon stopped it.
	closed bool
	// foreign is set once two neighbours have been seen that JavaScript does not allow.
	foreign bool
	// enclosed is how many of the parentheses before the verb it has closed.
	enclosed int
	// lookedTo is where the last look ahead ended.
	lookedTo int

	open []opening
	// afterValue is set when the last token ends a value in SQL++, and
	// afterOperand when it surely ends one in JavaScript.
	afterValue, afterOperand bool
}

type opening struct {
	closer string
	// isCall is set for parentheses that may hold a list, or nothing.
	isCall, isControl bool
}

var closers = map[string]string{"(": ")", "[": "]", "{": "}"}

// read begins at verb, before which stand so many parentheses that may belong to it.
func (c *candidate) read(dialect Dialect, text string, verb token, parentheses int) {
	*c = candidate{
		lexer: lexer{text: text, at: verb.end()}, tokens: append(c.tokens[:0], verb), clauses: c.clauses[:0], open: c.open[:0],
		afterOperand: verb.text != "delete",
	}
	for {
		// What may yet be the arguments of a call has JavaScript's strings, which are like those of SQL++.
		if c.dialect = dialect; !c.foreign && len(c.open) > 0 {
			c.dialect = Couchbase
		}
		t := c.nextSQL()
		if c.dialect = dialect; t.kind == end || t.text == ";" {
			c.closed = t.kind != end && len(c.open) == 0 && (c.foreign || c.afterValue)
			return
		}
		if c.beginsJavaScript(t) {
			return
		}
		c.foreign = c.foreign || c.clashes(t)
		if !c.foreign && !c.allows(t) || !c.take(t, parentheses) {
			return
		}
	}
}

func (c *candidate) last() token { return c.token(len(c.tokens) - 1) }

// token returns the zero token for a position that there is not.
func (c *candidate) token(i int) token {
	if i < 0 || i >= len(c.tokens) {
		return token{}
	}
	return c.tokens[i]
}

// clashes reports whether JavaScript could not have t here.
func (c *candidate) clashes(t token) bool {
	if t.kind == literal && hasDoubledQuote(t.text) || c.dialect == Postgres && t.text == ":" && c.sees(":") {
		return true
	}
	if t.text == "{" && len(c.tokens) == 1 {
		return !t.startsLine
	}
	return c.afterOperand && !t.startsLine && (t.kind == literal || t.text[0] == '"' || t.kind == word && !infixWords[t.text])
}

func hasDoubledQuote(text string) bool {
	first := lexer{text: text, at: 1}
	return (text[0] == '\'' || text[0] == '"') && first.skipPast(text[:1]) != 0 && first.at < len(text)
}

// beginsJavaScript recognises the line after a statement that lacks its semicolon.
func (c *candidate) beginsJavaScript(t token) bool {
	if !t.startsLine || t.kind != word || len(c.open) > 0 {
		return false
	}
	ahead := c.lexer
	next := ahead.nextSQL()
	c.lookedTo = ahead.at
	switch {
	case t.text == "if" || t.text == "for":
		return next.text == "("
	case !c.afterValue, c.dialect == Postgres && next.is("nothing"):
		return false
	case verbs.has(t):
		return !c.foreign && !t.is("from") && !c.tokens[0].is("from")
	case connectives.has(t) || closingWords.has(t) || t.text == strings.ToUpper(t.text) || connectives.has(next):
		return false
	}
	// An alias is followed by none of these.
	return statementWords[t.text] || slices.Contains([]string{"(", "[", ".", "=", "+"}, next.text)
}

// allows reports whether SQL++ could have t here. It is asked only about text that
// could be JavaScript, and refuses whatever the two languages would divide differently.
func (c *candidate) allows(t token) bool {
	last := c.last()
	switch t.kind {
	case word:
		if verbs.has(t) && last.text == "=" {
			return false
		}
		return c.afterValue || last.is("not") || last.text == "." || !slices.Contains([]string{"in", "instanceof", "let"}, t.text)
	case literal, quotedName:
		return !strings.ContainsAny(t.text, lineBreaks) && (t.kind == literal || !strings.Contains(t.text, "${"))
	}
	// Many a keyword can also name a field.
	afterValue := c.afterValue || last.kind == word && !verbs.has(last)
	switch t.text {
	case "(":
		return !c.afterValue || last.isName()
	case "[", "-", "*":
		return true
	case "+":
		return last.text != "+"
	case "{", "?":
		return !c.afterValue
	case ")":
		return afterValue || last.text == "(" && c.innermost().isCall
	case "]", "}":
		return afterValue || closers[last.text] == t.text || last.text == ":"
	case ",":
		return afterValue && (c.innermost().closer != ")" || c.innermost().isCall)
	case ":":
		return len(c.open) > 0 || last.is("default") || last.is("system")
	case "/":
		return afterValue && (c.afterOperand || last.text == "]")
	case ".", "%", "^", "=", "<", ">", "==", "!=", "<>", "<=", ">=", "||":
		return afterValue
	}
	return false
}

func (c *candidate) innermost() opening {
	if len(c.open) == 0 {
		return opening{}
	}
	return c.open[len(c.open)-1]
}

// take adds t, unless it closes a bracket that is not the statement's.
func (c *candidate) take(t token, parentheses int) bool {
	last, outside := c.last(), len(c.open) == 0
	endsValue, endsOperand := t.kind != punctuation, t.kind != punctuation
	switch t.text {
	case "(", "[", "{":
		c.open = append(c.open, opening{closers[t.text], len(c.tokens) > 1 && last.isName(), controlWords[last.text]})
	case ")", "]", "}":
		endsValue, endsOperand = true, t.text != "}" && !c.innermost().isControl
		switch {
		case c.innermost().closer == t.text:
			c.open = c.open[:len(c.open)-1]
		case outside && t.text == ")" && c.enclosed < parentheses:
			c.enclosed++
		default:
			return false
		}
	case "*", "?":
		endsValue = !c.afterValue
	}
	if t.kind == word && last.text != "." {
		endsValue = !connectives.has(t)
		endsOperand = !leadingWords[t.text] && !namingWords[t.text] && !modifiers[t.text]
	}
	c.tokens, c.afterValue, c.afterOperand = append(c.tokens, t), endsValue, endsOperand
	if outside {
		c.clauses = append(c.clauses, t)
	}
	return true
}
