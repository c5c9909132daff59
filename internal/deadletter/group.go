package deadletter

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"millrace/schema"
)

// groupOf is the same for errors from one place whose messages differ only in keys and numbers.
func groupOf(letter *schema.DeadLetter) string {
	text := fmt.Appendf(nil, "%d:%d ", letter.Line, letter.Column)
	for rest := maskKey(letter.Error, string(letter.Change.Key)); rest != ""; {
		end := strings.IndexFunc(rest, endsWord)
		if end < 0 {
			end = len(rest)
		} else if end == 0 {
			_, end = utf8.DecodeRuneInString(rest)
		}
		word := rest[:end]
		if rest = rest[end:]; strings.ContainsAny(word, "*0123456789") || strings.Contains(word, "::") {
			word = "*"
		}
		text = append(text, word...)
	}
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:4])
}

// endsWord leaves keys such as order::2f-a whole, and numbers such as -1.5e+3.
func endsWord(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("*_-+.:/@=", r) }

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// maskKey replaces the document's key with *, except inside a longer word.
func maskKey(message, key string) string {
	var masked strings.Builder
	for done, from := 0, 0; ; {
		at := strings.Index(message[from:], key)
		if at < 0 || key == "" {
			return masked.String() + message[done:]
		}
		at += from
		before, _ := utf8.DecodeLastRuneInString(message[:at])
		after, _ := utf8.DecodeRuneInString(message[at+len(key):])
		if from = at + 1; !isAlphanumeric(before) && !isAlphanumeric(after) {
			masked.WriteString(message[done:at] + "*")
			done, from = at+len(key), at+len(key)
		}
	}
}
