package datetime

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type kind uint8

const (
	end kind = iota
	number
	word
	space
	// mark is any other character. A remark in parentheses is one mark, "(".
	mark
)

type token struct {
	kind kind
	text string
}

// maxDigits is how many significant digits of a number count.
const maxDigits = 9

func (t token) value() (n int) {
	digits := strings.TrimLeft(t.text, "0")
	for _, digit := range digits[:min(len(digits), maxDigits)] {
		n = n*10 + int(digit-'0')
	}
	return n
}

// milliseconds reads a number that follows a decimal point.
func (t token) milliseconds() int {
	n := t.value()
	for width := min(len(t.text), maxDigits); width > 3; width-- {
		n /= 10
	}
	for width := len(t.text); width < 3; width++ {
		n *= 10
	}
	return n
}

// sign is 0 for anything but + and -.
func (t token) sign() int {
	switch t.text {
	case "+":
		return 1
	case "-":
		return -1
	}
	return 0
}

func (t token) is(text string) bool {
	return len(t.text) == len(text) && strings.EqualFold(t.text, text)
}

// tokens reads text one token ahead.
type tokens struct {
	ahead token
	rest  string
}

func (s *tokens) next() token {
	current := s.ahead
	kind, size := measure(s.rest)
	s.ahead, s.rest = token{kind, s.rest[:size]}, s.rest[size:]
	return current
}

func (s *tokens) skip(text string) bool {
	found := s.ahead.is(text)
	if found {
		s.next()
	}
	return found
}

// field takes a number of exactly that many digits, if it lies between low and high.
func (s *tokens) field(digits, low, high int) (n int, found bool) {
	if s.ahead.kind != number || len(s.ahead.text) != digits || !within(s.ahead.value(), low, high) {
		return 0, false
	}
	return s.next().value(), true
}

func measure(text string) (kind, int) {
	switch r, size := utf8.DecodeRuneInString(text); {
	case text == "":
		return end, 0
	case isDigit(r):
		return number, len(text) - len(strings.TrimLeftFunc(text, isDigit))
	case isLetter(r):
		return word, len(text) - len(strings.TrimLeftFunc(text, isLetter))
	case isSpace(r) || r == '\n' || r == '\r':
		return space, size
	case r == '(':
		return mark, remarkLength(text)
	}
	return mark, 1
}

func remarkLength(text string) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

func isDigit(r rune) bool  { return r >= '0' && r <= '9' }
func isLetter(r rune) bool { return r >= 'A' && !isSpace(r) }

func isSpace(r rune) bool {
	return r == '\t' || r == '\v' || r == '\f' || r == '\ufeff' || unicode.Is(unicode.Zs, r)
}

func within(n, low, high int) bool { return low <= n && n <= high }
