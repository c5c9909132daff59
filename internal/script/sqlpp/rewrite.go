package sqlpp

import (
	"encoding/json"
	"regexp"
	"sort"
	"strings"
)

// Rewritten is JavaScript in which every line of the code has kept its number.
type Rewritten struct {
	Text    string
	anchors []anchor
}

// anchor says where the text from an offset up to the next anchor came from.
type anchor struct {
	at, from int
	// copied is false for new text, all of which stands for the one place.
	copied bool
}

// Origin returns the offset in the code that an offset in Text stands for.
func (r *Rewritten) Origin(offset int) int {
	i := sort.Search(len(r.anchors), func(i int) bool { return r.anchors[i].at > offset }) - 1
	if i < 0 {
		return offset
	}
	a := r.anchors[i]
	if a.copied {
		return a.from + offset - a.at
	}
	return a.from
}

var (
	// LineBreak matches the end of a line of JavaScript.
	LineBreak = regexp.MustCompile("\r\n|[" + lineBreaks + "]")
	parameter = regexp.MustCompile(`^[$@][\pL_][\pL\pN_$]*$`)
)

// Rewrite replaces each statement that Find returned with a call of couchbase.n1qlQuery.
func (d Dialect) Rewrite(code string, statements []Statement) *Rewritten {
	w := writer{code: code, dialect: d}
	copied := 0
	for _, statement := range statements {
		w.write(code[copied:statement.Start], copied, true)
		w.call(statement)
		copied = statement.End
	}
	w.write(code[copied:], copied, true)
	return &Rewritten{w.text.String(), w.anchors}
}

type writer struct {
	code    string
	dialect Dialect
	text    strings.Builder
	anchors []anchor
}

func (w *writer) write(text string, from int, copied bool) {
	w.anchors = append(w.anchors, anchor{w.text.Len(), from, copied})
	w.text.WriteString(text)
}

// call puts the statement's text on its first line, and each variable on the line that first names it.
func (w *writer) call(statement Statement) {
	text, parameters := split(lexer{w.code[:statement.End], statement.Start, w.dialect})
	quoted, _ := json.Marshal(text) // A string always encodes.
	w.write(" couchbase.n1qlQuery("+string(quoted)+", {", statement.Start, false)
	reached := statement.Start
	writeAt := func(offset int, text string) {
		w.text.WriteString(strings.Repeat("\n", len(LineBreak.FindAllStringIndex(w.code[reached:offset], -1))))
		w.write(text, offset, false)
		reached = offset
	}
	bound := words{}
	for _, p := range parameters {
		if name := p.text[1:]; !bound[name] {
			bound[name] = true
			writeAt(p.start, `"$`+name+`": `+name+", ")
		}
	}
	writeAt(statement.End-1, "});")
}

// split returns a statement without its comments, other than optimizer hints, and its parameters.
func split(l lexer) (statement string, parameters []token) {
	var text strings.Builder
	for {
		from := l.at
		t := l.nextSQL()
		if t.kind == end {
			return text.String(), parameters
		}
		gap := l.text[from:t.start]
		switch comment := strings.TrimSpace(gap); {
		case comment == "", isHint(comment):
			text.WriteString(gap)
		case t.startsLine:
			text.WriteByte('\n')
		default:
			text.WriteByte(' ')
		}
		text.WriteString(t.text)
		if t.kind == word && parameter.MatchString(t.text) {
			parameters = append(parameters, t)
		}
	}
}

func isHint(comment string) bool {
	return (strings.HasPrefix(comment, "/*+") || strings.HasPrefix(comment, "--+")) && !strings.Contains(comment, "//")
}
