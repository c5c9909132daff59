package filter

import (
	"strconv"
	"strings"

	"millrace/internal/script/jsonscan"
)

const (
	// maxEscapedBytes is the longest escaped string that is decoded, on the stack.
	maxEscapedBytes = 256
	// maxNumberBytes keeps a number with no exponent within float64's range.
	maxNumberBytes = 64
	// byFrequency lists characters from most to least common in documents.
	byFrequency = " e0ta1rio2nsl3c4d5u6m7p89_-.hgfbyvwkx"
)

// Field is a property's name, prepared for searching.
type Field struct {
	name, quoted string
	// rarest is the offset in quoted of the byte that is best to search for.
	rarest int
}

// NewField is ok for a name that JSON can spell only literally or with \u00XX,
// and that cannot be mistaken for what follows a key.
func NewField(name string) (field Field, ok bool) {
	field = Field{name: name, quoted: `"` + name + `"`}
	best := uint(0)
	for i, c := range []byte(name) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '/' {
			return field, false
		}
		if rank := uint(strings.IndexByte(byFrequency, c)); rank >= best {
			best, field.rarest = rank, i+1
		}
	}
	return field, !strings.HasPrefix(strings.TrimLeft(name, " "), ":")
}

// nextValue finds the name, spelled literally and followed by a colon, at any
// depth from position from on. It returns where its value starts, or -1.
func (f *Field) nextValue(s *jsonscan.Scanner, from int) int {
	for i := from + f.rarest; i < len(s.Text); i++ {
		skipped := strings.IndexByte(s.Text[i:], f.quoted[f.rarest])
		if skipped < 0 {
			break
		}
		i += skipped
		if start := i - f.rarest; s.Text[start] == '"' && strings.HasPrefix(s.Text[start:], f.quoted) {
			if value := s.Colon(start + len(f.quoted)); value != jsonscan.Invalid {
				return value
			}
		}
	}
	return -1
}

// mayBeEscaped reports whether text escapes a character that a Field can hold.
func mayBeEscaped(text string) bool {
	for {
		i := strings.IndexByte(text, '\\')
		if i < 0 || i+5 >= len(text) {
			return false
		}
		if text[i+1:i+4] == "u00" && '2' <= text[i+4] && text[i+4] <= '7' {
			return true
		}
		text = text[i+2:]
	}
}

func (t *Test) onDocument(text string) answer {
	s := jsonscan.Scanner{Text: text}
	at := s.Space(0)
	escaped := mayBeEscaped(text)
	for i := range t.Path {
		field, isLast := &t.Path[i], i == len(t.Path)-1
		if s.At(at) != '{' {
			return dontKnow
		}
		limit := len(text)
		if !escaped {
			var result answer
			if result, limit = t.onCandidates(&s, field, at, isLast); result != dontKnow {
				return result
			}
		}
		if at = field.valueIn(&s, at, limit); at == missing {
			if isLast {
				return t.apply(Value{Kind: Undefined})
			}
			return dontKnow
		}
	}
	return t.onValue(&s, at)
}

// onCandidates avoids parsing. The property is either missing or one of the
// places where its name occurs, so if all of those give one answer, that is the
// answer. Otherwise limit is the last position at which its value can start.
func (t *Test) onCandidates(s *jsonscan.Scanner, field *Field, from int, isLast bool) (result answer, limit int) {
	if isLast {
		result = t.apply(Value{Kind: Undefined})
	}
	for at := field.nextValue(s, from); at >= 0; at = field.nextValue(s, at) {
		if result != dontKnow && t.onValue(s, at) != result {
			result = dontKnow
		}
		limit = at
	}
	return result, limit
}

const missing = -1

// valueIn returns where the field's value starts in the object at i, or missing,
// or jsonscan.Invalid. The last of duplicates counts; none starts after limit.
func (f *Field) valueIn(s *jsonscan.Scanner, i, limit int) int {
	found := missing
	i, more := s.First(i, '}')
	for more {
		keyEnd, escaped := s.String(i)
		start := s.Colon(keyEnd)
		if start == jsonscan.Invalid {
			return jsonscan.Invalid
		}
		if key := s.Text[i:keyEnd]; key == f.quoted || escaped && f.isSpelled(key[1:len(key)-1]) {
			found = start
		}
		if start >= limit {
			return found
		}
		i, more = s.Next(s.Value(start, 1), '}')
	}
	if i == jsonscan.Invalid {
		return jsonscan.Invalid
	}
	return found
}

func (f *Field) isSpelled(content string) bool {
	for _, want := range f.name {
		if content == "" {
			return false
		}
		got, size := jsonscan.NextRune(content)
		if got != want {
			return false
		}
		content = content[size:]
	}
	return content == ""
}

// onValue applies the test to the value that starts at i.
func (t *Test) onValue(s *jsonscan.Scanner, i int) answer {
	switch s.At(i) {
	case '{', '[':
		return t.apply(Value{Kind: Object})
	case 't', 'f':
		return t.apply(Bool(s.At(i) == 't'))
	case 'n':
		return t.apply(Value{Kind: Null})
	case '"':
		end, escaped := s.String(i)
		if end == jsonscan.Invalid {
			return dontKnow
		}
		if escaped {
			return t.onEscaped(s.Text[i+1 : end-1])
		}
		return t.apply(Value{Kind: String, Text: s.Text[i+1 : end-1]})
	}
	// ParseFloat allocates an error for a number that is out of range.
	end := s.Value(i, 0)
	if end == jsonscan.Invalid || end-i > maxNumberBytes || strings.ContainsAny(s.Text[i:end], "eE") {
		return dontKnow
	}
	number, _ := strconv.ParseFloat(s.Text[i:end], 64)
	return t.apply(Value{Kind: Number, Number: number})
}

func (t *Test) onEscaped(content string) answer {
	var buffer [maxEscapedBytes]byte
	if len(content) > len(buffer) {
		return dontKnow
	}
	return t.apply(Value{Kind: String, Text: jsonscan.Borrow(jsonscan.AppendUnescaped(buffer[:0], content))})
}
