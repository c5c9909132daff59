package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// foreignWords take the places of words, with characters of two, three and four bytes.
var foreignWords = []string{"琥珀", "brücke", "медь", "δέλτα", "braise🔥", "pôle", "곡물", "港町", "żelazo", "ardıç", "窯", "fenêtre"}

// shortened leaves the first 100 bytes or so of a document, which end with its customer.
func shortened(doc []byte) []byte { return append(doc[:bytes.IndexByte(doc, '}')+1], '}') }

func indented(doc []byte) []byte {
	var text bytes.Buffer
	_ = json.Indent(&text, doc, "", "  ") // It is valid.
	return text.Bytes()
}

// translated returns a function that puts a document's words into other languages.
func translated(spell func(word string) string) func([]byte) []byte {
	var pairs []string
	for i, word := range words {
		pairs = append(pairs, word, spell(foreignWords[i]))
	}
	replacer := strings.NewReplacer(pairs...)
	return func(doc []byte) []byte { return []byte(replacer.Replace(string(doc))) }
}

func inUTF8(word string) string { return word }

func inEscapes(word string) string {
	var text []byte
	for _, unit := range utf16.Encode([]rune(word)) {
		if unit < utf8.RuneSelf {
			text = append(text, byte(unit))
		} else {
			text = fmt.Appendf(text, `\u%04x`, unit)
		}
	}
	return string(text)
}
