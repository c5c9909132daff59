// Package subdoc reads and edits JSON by path, leaving every other byte as it
// was. Its errors are wire.Status values.
package subdoc

import (
	"encoding/json"
	"unicode/utf8"

	"millrace/internal/script/jsonscan"
)

// maxDepth bounds both a path's components and the nesting that paths can cross.
const maxDepth = 32

// IsJSON reports whether doc is one JSON value in UTF-8, of any depth. Every
// write is checked, and json.Valid alone would take several times as long.
func IsJSON(doc []byte) bool {
	return jsonscan.Valid(jsonscan.Borrow(doc)) || json.Valid(doc) && utf8.Valid(doc)
}

func scan(doc []byte) *jsonscan.Scanner { return &jsonscan.Scanner{Text: jsonscan.Borrow(doc)} }

// whole returns the one value that doc holds, if that nests no deeper than depthLeft.
func whole(doc []byte, depthLeft int, tooDeep, malformed error) (member, error) {
	s := scan(doc)
	start := s.Space(0)
	switch end := s.Value(start, jsonscan.MaxDepth-depthLeft); {
	case s.Space(end) == len(doc):
		return member{start: start, value: start, end: end}, nil
	case IsJSON(doc):
		return member{}, tooDeep
	}
	return member{}, malformed
}
