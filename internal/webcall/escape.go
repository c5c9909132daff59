package webcall

import (
	"encoding/hex"
	"strings"
)

// Escape writes %XX for every byte but letters, digits, -._~ and those in keep.
// A % in keep is kept only where it starts a valid %XX.
func Escape(text, keep string) string {
	const digits = "0123456789ABCDEF"
	var out strings.Builder
	out.Grow(len(text))
	for i := range len(text) {
		c := text[i]
		kept := unreserved(c) || strings.IndexByte(keep, c) >= 0
		if kept && c == '%' {
			_, kept = escapedByte(text[i:])
		}
		if kept {
			out.WriteByte(c)
		} else {
			out.Write([]byte{'%', digits[c>>4], digits[c&15]})
		}
	}
	return out.String()
}

// escapeIllegal changes only what a path or a query cannot hold.
func escapeIllegal(text string) string { return Escape(text, "%!$&'()*+,/:;=?@[]") }

// Unescape decodes each valid %XX, and unlike net/url leaves any other % alone.
func Unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if c, ok := escapedByte(text[i:]); ok {
			out, i = append(out, c), i+2
		} else {
			out = append(out, text[i])
		}
	}
	return string(out)
}

func unreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '.' || c == '_' || c == '~'
}

// escapedByte decodes the %XX that text starts with.
func escapedByte(text string) (c byte, ok bool) {
	if len(text) < 3 || text[0] != '%' {
		return 0, false
	}
	var decoded [1]byte
	_, err := hex.Decode(decoded[:], []byte(text[1:3]))
	return decoded[0], err == nil
}
