package jsonscan

import (
	"encoding/json"
	"iter"
	"reflect"
	"strings"
)

// Fields yields the name and the text of each member of an object. It stops at anything else.
func Fields(object string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) { EachField(object, yield) }
}

// EachField is Fields, and reports whether it has visited the whole of one valid object.
func EachField(object string, visit func(name, value string) bool) (whole bool) {
	s := Scanner{Text: object}
	if s.At(s.Space(0)) != '{' {
		return false
	}
	i, more := s.First(s.Space(0), '}')
	for more {
		nameEnd, _ := s.String(i)
		start := s.Colon(nameEnd)
		end := s.Value(start, 1)
		if end == Invalid || !visit(Unquote(object[i:nameEnd]), object[start:end]) {
			return false
		}
		i, more = s.Next(end, '}')
	}
	return s.Space(i) == len(object)
}

// Equal reports whether two values differ at most in space, escapes and the order of members.
// Numbers are compared by their text.
func Equal(a, b string) bool {
	switch {
	case a == b:
		return true
	case a == "" || b == "" || a[0] != b[0]:
		return false
	case a[0] == '"':
		return Unquote(a) == Unquote(b)
	case a[0] != '{' && a[0] != '[':
		return false
	case string(AppendCompact(nil, a)) == string(AppendCompact(nil, b)):
		return true
	}
	var values [2]any
	for i, text := range []string{a, b} {
		decoder := json.NewDecoder(strings.NewReader(text))
		if decoder.UseNumber(); decoder.Decode(&values[i]) != nil {
			return false
		}
	}
	return reflect.DeepEqual(values[0], values[1])
}
