package usertext

import "strings"

// Cut returns the valid UTF-8 among the first size bytes of text.
func Cut(text string, size int) string { return strings.ToValidUTF8(text[:min(len(text), size)], "") }

// Shorten cuts text that has more than size bytes, and marks the cut.
func Shorten(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return Cut(text, size) + "…"
}
