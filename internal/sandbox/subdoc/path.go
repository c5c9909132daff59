package subdoc

import (
	"bytes"
	"strconv"

	"millrace/internal/sandbox/wire"
)

const (
	maxPathSize = 1024
	lastIndex   = -1
)

// step is an object's key, as JSON spells it, or else an array's index.
type step struct {
	key   []byte
	index int
}

func (s step) isIndex() bool { return s.key == nil }

// Path is a way into a document. The empty path is the document itself.
type Path []step

// ParsePath reads the form a.b[0].`c.d`[-1].
func ParsePath(text []byte) (Path, error) {
	if len(text) > maxPathSize {
		return nil, wire.PathTooBig
	}
	var path Path
	if len(text) > 0 {
		path = make(Path, 0, 2)
	}
	for len(text) > 0 {
		var next step
		var ok bool
		switch {
		case text[0] == '[':
			next.index, text, ok = cutIndex(text)
		case len(path) == 0:
			next.key, text, ok = cutKey(text)
		case text[0] == '.':
			next.key, text, ok = cutKey(text[1:])
		}
		if !ok {
			return nil, wire.PathInvalid
		}
		if path = append(path, next); len(path) > maxDepth {
			return nil, wire.PathTooBig
		}
	}
	return path, nil
}

// FirstKey returns the key that the path starts with, or nil.
func (p Path) FirstKey() []byte {
	if len(p) == 0 {
		return nil
	}
	return p[0].key
}

func cutIndex(text []byte) (index int, rest []byte, ok bool) {
	digits, rest, closed := bytes.Cut(text[1:], []byte("]"))
	index, err := strconv.Atoi(string(digits))
	return index, rest, closed && err == nil && index >= lastIndex && digits[0] != '+'
}

func cutKey(text []byte) (key, rest []byte, ok bool) {
	end, quoted, plain := 0, false, true
	for ; end < len(text) && (quoted || text[end] != '.' && text[end] != '[' && text[end] != ']'); end++ {
		quoted = quoted != (text[end] == '`')
		plain = plain && text[end] != '`' && text[end] != '"' && text[end] != '\\' && ' ' <= text[end] && text[end] < 0x80
	}
	key, rest = text[:end], text[end:]
	if plain {
		return key, rest, end > 0
	}
	key = withoutBackticks(key)
	return key, rest, !quoted && IsJSON(appendQuoted(nil, key))
}

// withoutBackticks drops the quoting. Within it, two backticks stand for one.
func withoutBackticks(text []byte) []byte {
	key := make([]byte, 0, len(text))
	for i, quoted := 0, false; i < len(text); i++ {
		switch {
		case text[i] != '`':
			key = append(key, text[i])
		case quoted && i+1 < len(text) && text[i+1] == '`':
			key = append(key, '`')
			i++
		default:
			quoted = !quoted
		}
	}
	return key
}

func appendQuoted(dst, key []byte) []byte { return append(append(append(dst, '"'), key...), '"') }
