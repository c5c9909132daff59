package jsonscan

import (
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Explain says in V8's words why text is not JSON. It returns "" for JSON of any depth.
func Explain(text string) string {
	x := explainer{Scanner: Scanner{Text: text}}
	// open holds the closer of each container that has been entered.
	var open []byte
	for x.fault == "" {
		if closer := x.enter(); closer != 0 {
			open = append(open, closer)
			continue
		}
		for len(open) > 0 && x.fault == "" && x.take(open[len(open)-1]) {
			open = open[:len(open)-1]
		}
		if len(open) == 0 {
			if x.i = x.Space(x.i); x.i < len(text) {
				x.failAt("Unexpected non-whitespace character after JSON")
			}
			break
		}
		x.separator(open[len(open)-1])
	}
	return x.fault
}

// explainer keeps the first fault that it meets.
type explainer struct {
	Scanner
	i     int
	fault string
}

func (x *explainer) take(c byte) bool {
	if x.i = x.Space(x.i); x.At(x.i) != c {
		return false
	}
	x.i++
	return true
}

// enter passes over a value, or goes up to the first value in it and returns its closer.
func (x *explainer) enter() (closer byte) {
	switch {
	case x.take('['):
		if !x.take(']') {
			return ']'
		}
	case x.take('{'):
		if !x.take('}') {
			if x.key("Expected property name or '}' in JSON"); !x.take(':') {
				x.failAt("Expected ':' after property name in JSON")
			}
			return '}'
		}
	case x.take('"'):
		x.string()
	case x.startsNumber():
		x.number()
	default:
		x.word()
	}
	return 0
}

func (x *explainer) separator(closer byte) {
	switch comma := x.take(','); {
	case !comma && closer == ']':
		x.failAt("Expected ',' or ']' after array element in JSON")
	case !comma:
		x.failAt("Expected ',' or '}' after property value in JSON")
	case closer == '}':
		if x.key("Expected double-quoted property name in JSON"); !x.take(':') {
			x.unexpected()
		}
	}
}

func (x *explainer) key(otherwise string) {
	if x.take('"') {
		x.string()
	} else {
		x.failAt(otherwise)
	}
}

func (x *explainer) string() {
	for ; x.fault == "" && x.At(x.i) != '"'; x.i++ {
		switch c := x.At(x.i); {
		case x.i == len(x.Text):
			x.failAt("Unterminated string in JSON")
		case c < ' ':
			x.failAt("Bad control character in string literal in JSON")
		case c == '\\':
			x.escape()
		}
	}
	x.i++
}

func (x *explainer) escape() {
	x.i++
	switch r, _ := utf8.DecodeRuneInString(x.Text[x.i:]); {
	case r > 0xff:
		x.unexpected()
	case r == 'u':
		for range 4 {
			if x.i++; strings.IndexByte("0123456789abcdefABCDEF", x.At(x.i)) < 0 {
				x.failAt("Bad Unicode escape in JSON")
			}
		}
	case !strings.ContainsRune(shortEscapes, r):
		x.failAt("Bad escaped character in JSON")
	}
}

func (x *explainer) startsNumber() bool { return x.At(x.i) == '-' || x.At(x.i)-'0' <= 9 }

func (x *explainer) number() {
	if x.At(x.i) == '-' {
		x.i++
	}
	if x.At(x.i) != '0' {
		x.digits("No number after minus sign in JSON")
	} else if x.i++; x.At(x.i)-'0' <= 9 {
		x.unexpected()
	}
	if x.At(x.i) == '.' {
		x.i++
		x.digits("Unterminated fractional number in JSON")
	}
	if x.At(x.i)|0x20 == 'e' {
		if x.i++; x.At(x.i) == '+' || x.At(x.i) == '-' {
			x.i++
		}
		x.digits("Exponent part is missing a number in JSON")
	}
}

func (x *explainer) digits(otherwise string) {
	if end := x.Scanner.digits(x.i); end != Invalid {
		x.i = end
	} else {
		x.failAt(otherwise)
	}
}

func (x *explainer) word() {
	rest := map[byte]string{'t': "true", 'f': "false", 'n': "null"}[x.At(x.i)]
	known := rest != ""
	for ; rest != "" && x.At(x.i) == rest[0]; rest = rest[1:] {
		x.i++
	}
	if !known || rest != "" {
		x.unexpected()
	}
}

// position counts as JavaScript does.
func (x *explainer) position() (units int) {
	for _, r := range x.Text[:x.i] {
		units += utf16.RuneLen(r)
	}
	return units
}

func (x *explainer) failAt(what string) {
	if x.fault == "" {
		x.fault = fmt.Sprintf("%s at position %d", what, x.position())
	}
}

func (x *explainer) unexpected() {
	switch {
	case x.fault != "":
	case x.i == len(x.Text):
		x.fault = "Unexpected end of JSON input"
	case x.startsNumber():
		x.failAt("Unexpected number in JSON")
	case x.At(x.i) == '"':
		x.failAt("Unexpected string in JSON")
	case x.Text == "undefined" || x.Text == "NaN" || x.Text == "Infinity" || x.Text == "[object Object]":
		x.fault = `"` + x.Text + `" is not valid JSON`
	default:
		r, _ := utf8.DecodeRuneInString(x.Text[x.i:])
		x.fault = fmt.Sprintf("Unexpected token '%c', %s is not valid JSON", r, x.excerpt())
	}
}

func (x *explainer) excerpt() string {
	const context = 10
	units, at := utf16.Encode([]rune(x.Text)), x.position()
	before, after := `"`, `"`
	if len(units) > 2*context {
		if at < len(units)-context {
			units, after = units[:at+context], `"...`
		}
		if at >= context {
			units, before = units[at-context:], `..."`
		}
	}
	return before + string(utf16.Decode(units)) + after
}
