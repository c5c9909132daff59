// Package subdoc reads and edits JSON by path, leaving every other byte as it
// was. Its errors are wire.Status values.
package subdoc

import (
	"encoding/json"
	"unicode/utf8"
)

// maxDepth bounds both a path's components and the nesting that paths can cross.
const maxDepth = 32

// A skip function returns the offset after what it skipped, or one of these.
const (
	malformed = -1
	tooDeep   = -2
)

// IsJSON reports whether doc is one JSON value in UTF-8. Every write is
// checked, and json.Valid alone would take several times as long.
func IsJSON(doc []byte) bool {
	end := skipDocument(doc, maxDepth)
	return (end == len(doc) || end == tooDeep && json.Valid(doc)) && utf8.Valid(doc)
}

func skipDocument(doc []byte, depthLeft int) int {
	end := skipValue(doc, skipSpace(doc, 0), depthLeft)
	if end < 0 {
		return end
	}
	return skipSpace(doc, end)
}

func skipSpace(doc []byte, i int) int {
	for i < len(doc) && doc[i] <= ' ' && (doc[i] == ' ' || doc[i] == '\n' || doc[i] == '\t' || doc[i] == '\r') {
		i++
	}
	return i
}

// at returns 0, which JSON never holds, beyond the end.
func at(doc []byte, i int) byte {
	if i < len(doc) {
		return doc[i]
	}
	return 0
}

func skipValue(doc []byte, i, depthLeft int) int {
	switch at(doc, i) {
	case '"':
		return skipString(doc, i)
	case '{':
		return skipContainer(doc, i, '}', depthLeft)
	case '[':
		return skipContainer(doc, i, ']', depthLeft)
	case 't':
		return skipWord(doc, i, "true")
	case 'f':
		return skipWord(doc, i, "false")
	case 'n':
		return skipWord(doc, i, "null")
	}
	return skipNumber(doc, i)
}

func skipContainer(doc []byte, i int, closer byte, depthLeft int) int {
	if depthLeft <= 0 {
		return tooDeep
	}
	if i = skipSpace(doc, i+1); at(doc, i) == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			if i = skipString(doc, i); i < 0 {
				return i
			}
			if i = skipSpace(doc, i); at(doc, i) != ':' {
				return malformed
			}
			i = skipSpace(doc, i+1)
		}
		if i = skipValue(doc, i, depthLeft-1); i < 0 {
			return i
		}
		switch i = skipSpace(doc, i); at(doc, i) {
		case ',':
			i = skipSpace(doc, i+1)
		case closer:
			return i + 1
		default:
			return malformed
		}
	}
}

var plainInString = func() (plain [256]bool) {
	for c := ' '; c < 256; c++ {
		plain[c] = c != '"' && c != '\\'
	}
	return plain
}()

func skipString(doc []byte, i int) int {
	if at(doc, i) != '"' {
		return malformed
	}
	for i++; ; {
		for i < len(doc) && plainInString[doc[i]] {
			i++
		}
		if at(doc, i) == '"' {
			return i + 1
		}
		if at(doc, i) != '\\' {
			return malformed
		}
		switch at(doc, i+1) {
		case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
			i += 2
		case 'u':
			if i+6 > len(doc) || !isHex(doc[i+2]) || !isHex(doc[i+3]) || !isHex(doc[i+4]) || !isHex(doc[i+5]) {
				return malformed
			}
			i += 6
		default:
			return malformed
		}
	}
}

func isHex(c byte) bool { return c-'0' <= 9 || (c|0x20)-'a' <= 'f'-'a' }

func skipWord(doc []byte, i int, word string) int {
	if end := i + len(word); end <= len(doc) && string(doc[i:end]) == word {
		return end
	}
	return malformed
}

func skipNumber(doc []byte, i int) int {
	if at(doc, i) == '-' {
		i++
	}
	if at(doc, i) == '0' {
		i++
	} else if i = skipDigits(doc, i); i < 0 {
		return i
	}
	if at(doc, i) == '.' {
		if i = skipDigits(doc, i+1); i < 0 {
			return i
		}
	}
	if at(doc, i) != 'e' && at(doc, i) != 'E' {
		return i
	}
	if i++; at(doc, i) == '+' || at(doc, i) == '-' {
		i++
	}
	return skipDigits(doc, i)
}

func skipDigits(doc []byte, start int) int {
	i := start
	for at(doc, i)-'0' <= 9 {
		i++
	}
	if i == start {
		return malformed
	}
	return i
}
