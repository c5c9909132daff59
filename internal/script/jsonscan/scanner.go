// Package jsonscan finds its way through JSON text without building values.
//
// Positions are byte offsets. A method that meets bad text returns Invalid, and
// every method returns Invalid when given it, so callers check once at the end.
package jsonscan

import "math"

const (
	// Invalid is the position after text that is not JSON.
	Invalid = math.MaxInt
	// MaxDepth is the deepest nesting of objects and arrays that is accepted.
	MaxDepth = 1000
)

// Scanner checks the grammar and the UTF-8 of everything that it passes over.
type Scanner struct {
	Text string
	// Spaced is set once white space has been skipped.
	Spaced bool
	// EscapedKey is set once Members has listed a key that holds an escape.
	EscapedKey bool
}

// Member locates one name and value of an object. The name includes its quotes.
type Member struct{ KeyStart, KeyEnd, Start, End uint32 }

// Valid reports whether text is exactly one JSON value.
func Valid(text string) bool {
	s := Scanner{Text: text}
	return s.Space(s.Value(s.Space(0), 0)) == len(text)
}

// At returns the byte at i, or 0 outside the text.
func (s *Scanner) At(i int) byte {
	if uint(i) < uint(len(s.Text)) {
		return s.Text[i]
	}
	return 0
}

// Space skips white space.
func (s *Scanner) Space(i int) int {
	for uint(i) < uint(len(s.Text)) && isSpace[s.Text[i]] {
		s.Spaced = true
		i++
	}
	return i
}

var isSpace = [256]bool{' ': true, '\t': true, '\n': true, '\r': true}

// Value skips the value that starts at i, inside depth containers.
func (s *Scanner) Value(i, depth int) int {
	switch s.At(i) {
	case '"':
		end, _ := s.String(i)
		return end
	case '{':
		return s.object(i, depth+1, nil)
	case '[':
		return s.array(i, depth+1)
	case 't':
		return s.word(i, "true")
	case 'f':
		return s.word(i, "false")
	case 'n':
		return s.word(i, "null")
	}
	return s.number(i)
}

// Members skips the object that starts at i and appends its members to list.
func (s *Scanner) Members(i int, list *[]Member) int { return s.object(i, 1, list) }

// First enters the container that opens at i. It returns the position of the
// first item, or, with more false, the position after the closer.
func (s *Scanner) First(i int, closer byte) (next int, more bool) {
	i = s.Space(i + 1)
	if s.At(i) == closer {
		return i + 1, false
	}
	return i, true
}

// Next is like First for the item after the one that ends at i.
func (s *Scanner) Next(i int, closer byte) (next int, more bool) {
	i = s.Space(i)
	switch s.At(i) {
	case ',':
		return s.Space(i + 1), true
	case closer:
		return i + 1, false
	}
	return Invalid, false
}

// Colon goes from the end of a key to the start of its value.
func (s *Scanner) Colon(i int) int {
	i = s.Space(i)
	if s.At(i) != ':' {
		return Invalid
	}
	return s.Space(i + 1)
}

func (s *Scanner) object(i, depth int, list *[]Member) int {
	if depth > MaxDepth {
		return Invalid
	}
	// This is the hottest loop, so it spells out the cases of compact text.
	i, more := s.First(i, '}')
	for more {
		keyEnd, escaped := s.String(i)
		start := keyEnd + 1
		if s.At(keyEnd) != ':' || s.At(start) <= ' ' {
			start = s.Colon(keyEnd)
		}
		var end int
		if s.At(start) == '"' {
			end, _ = s.String(start)
		} else {
			end = s.Value(start, depth)
		}
		if list != nil {
			*list = append(*list, Member{uint32(i), uint32(keyEnd), uint32(start), uint32(end)})
			s.EscapedKey = s.EscapedKey || escaped
		}
		if s.At(end) == ',' && s.At(end+1) == '"' {
			i = end + 1
		} else {
			i, more = s.Next(end, '}')
		}
	}
	return i
}

func (s *Scanner) array(i, depth int) int {
	if depth > MaxDepth {
		return Invalid
	}
	i, more := s.First(i, ']')
	for more {
		i, more = s.Next(s.Value(i, depth), ']')
	}
	return i
}

func (s *Scanner) word(i int, word string) int {
	if end := i + len(word); end <= len(s.Text) && s.Text[i:end] == word {
		return end
	}
	return Invalid
}

func (s *Scanner) number(i int) int {
	if s.At(i) == '-' {
		i++
	}
	if s.At(i) == '0' {
		i++
	} else {
		i = s.digits(i)
	}
	if s.At(i) == '.' {
		i = s.digits(i + 1)
	}
	if s.At(i)|0x20 == 'e' {
		i++
		if sign := s.At(i); sign == '+' || sign == '-' {
			i++
		}
		i = s.digits(i)
	}
	return i
}

// digits skips one digit or more.
func (s *Scanner) digits(start int) int {
	i := start
	for s.At(i)-'0' <= 9 {
		i++
	}
	if i == start {
		return Invalid
	}
	return i
}

// AppendCompact appends a valid run of JSON tokens without the space between them.
func AppendCompact(dst []byte, text string) []byte {
	s := Scanner{Text: text}
	from := 0
	for i := 0; i < len(text); {
		switch c := text[i]; {
		case c == '"':
			i, _ = s.String(i)
		case isSpace[c]:
			dst = append(dst, text[from:i]...)
			i = s.Space(i)
			from = i
		default:
			i++
		}
	}
	return append(dst, text[from:]...)
}
