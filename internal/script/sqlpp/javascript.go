package sqlpp

// bracket is an open bracket of JavaScript.
type bracket uint8

const (
	// value is any bracket whose closing ends a value.
	value bracket = iota
	// block is braces around statements, or the parentheses of if and its like.
	block
	// substitution is the ${ of a template.
	substitution
)

// javascript tokenizes, keeping as much context as tells a regular expression from a division.
type javascript struct {
	lexer
	open []bracket
	last token
	// afterValue is set when last ends a value, and afterName when it is a property's name.
	afterValue, afterName bool
}

var javascriptOperators = []string{"...", "=>", "++", "--"}

// peek returns the first byte of the next token, or 0.
func (j *javascript) peek() byte {
	ahead := j.lexer
	if ahead.skipSpace(false); ahead.at == len(ahead.text) {
		return 0
	}
	return ahead.text[ahead.at]
}

// after reports whether the last token is one of the given keywords.
func (j *javascript) after(keywords words) bool { return !j.afterName && keywords[j.last.text] }

func (j *javascript) next() token {
	t := token{startsLine: j.skipSpace(false), kind: literal}
	if t.start = j.at; j.at == len(j.text) {
		return token{}
	}
	endsValue := true
	switch c := j.text[j.at]; {
	case c == '\'' || c == '"':
		j.at++
		j.skipPast(string(c) + "\n")
	case c == '/' && !j.afterValue:
		j.skipRegexp()
	case c == '`':
		endsValue = j.skipTemplate()
	case c == '}' && j.innermost() == substitution:
		j.pop()
		endsValue = j.skipTemplate()
	default:
		t.kind = j.plain(javascriptOperators)
	}
	t.text = j.text[t.start:j.at]
	isName := t.kind == word && j.last.text == "."
	switch {
	case t.kind == punctuation:
		endsValue = j.punctuate(t)
	case t.kind == word && !isName:
		endsValue = !leadingWords[t.text] && (t.text != "of" || !j.afterValue)
	}
	if t.text != "await" || j.last.text != "for" {
		j.last, j.afterValue, j.afterName = t, endsValue, isName
	}
	return t
}

// punctuate follows brackets, and reports whether t ends a value.
func (j *javascript) punctuate(t token) bool {
	switch t.text {
	case "(", "[", "{":
		opened := value
		if t.text == "(" && j.after(controlWords) || t.text == "{" && j.expectsStatement() {
			opened = block
		}
		j.open = append(j.open, opened)
	case ")", "]", "}":
		return j.pop() == value
	case "++", "--":
		return j.afterValue && !t.startsLine
	}
	return false
}

func (j *javascript) expectsStatement() bool {
	switch j.last.text {
	case "", ";", "{", "}", ")", "=>", "else", "do":
		return true
	case ":":
		return j.innermost() == block
	}
	return j.afterValue
}

func (j *javascript) innermost() bracket {
	if len(j.open) == 0 {
		return block
	}
	return j.open[len(j.open)-1]
}

func (j *javascript) pop() bracket {
	closed := j.innermost()
	j.open = j.open[:max(len(j.open)-1, 0)]
	return closed
}

func (j *javascript) skipRegexp() {
	j.at++
	for j.skipPast("/[\n") == '[' {
		if j.skipPast("]\n") != ']' {
			return
		}
	}
	j.skipWhile(isWordPart)
}

// skipTemplate reads one stretch of a template's text, and reports whether it was the last.
func (j *javascript) skipTemplate() bool {
	j.at++
	for j.skipPast("`$") == '$' {
		if j.sees("{") {
			j.at++
			j.open = append(j.open, substitution)
			return false
		}
	}
	return true
}
