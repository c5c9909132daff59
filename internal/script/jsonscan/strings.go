package jsonscan

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// Borrow views bytes as a string. They must not change while it is in use.
func Borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// String skips the string that starts at i and reports whether it holds an escape.
func (s *Scanner) String(i int) (end int, escaped bool) {
	if s.At(i) != '"' {
		return Invalid, false
	}
	if i = skipOrdinary(s.Text, i+1); s.At(i) == '"' {
		return i + 1, false
	}
	return s.restOfString(i)
}

// skipOrdinary passes over plain ASCII, but may stop short within the last eight bytes.
func skipOrdinary(text string, i int) int {
	for ; i+8 <= len(text); i += 8 {
		eight := unsafe.Slice(unsafe.StringData(text[i:i+8]), 8)
		if special := specialBytes(binary.LittleEndian.Uint64(eight)); special != 0 {
			return i + bits.TrailingZeros64(special)>>3
		}
	}
	return i
}

func (s *Scanner) restOfString(i int) (end int, escaped bool) {
	text := s.Text
	for {
		i = skipOrdinary(text, i)
		switch c := s.At(i); {
		case c == '"':
			return i + 1, escaped
		case c < ' ':
			return Invalid, false
		case c == '\\':
			_, size := escape(text[i:])
			if size == 0 {
				return Invalid, false
			}
			i += size
			escaped = true
		case c >= utf8.RuneSelf:
			next := skipNonASCII(text, i)
			if next == i {
				return Invalid, false
			}
			i = next
		default:
			i++
		}
	}
}

// skipNonASCII passes over characters of several bytes, as far as they are valid.
func skipNonASCII(text string, i int) int {
	for i < len(text) && text[i] >= utf8.RuneSelf {
		_, size := utf8.DecodeRuneInString(text[i:])
		if size == 1 {
			break
		}
		i += size
	}
	return i
}

// specialBytes marks the quotes, backslashes, control and non-ASCII bytes among
// eight. Only the lowest mark is reliable.
func specialBytes(w uint64) uint64 {
	const ones = 0x0101010101010101
	return (w | (w - ones*' ') | ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones)) & (ones * 0x80)
}

// The letter after a backslash, and the character that it stands for.
const (
	shortEscapes = `"\bfnrt/`
	shortEscaped = "\"\\\b\f\n\r\t/"
)

const hex = "0123456789abcdef"

// escape reads the escape that text starts with. A size of 0 means a bad one.
func escape(text string) (unit rune, size int) {
	if len(text) >= 6 && text[1] == 'u' {
		if unit = hexDigit(text[2])<<12 | hexDigit(text[3])<<8 | hexDigit(text[4])<<4 | hexDigit(text[5]); unit >= 0 {
			return unit, 6
		}
	} else if len(text) >= 2 {
		if i := strings.IndexByte(shortEscapes, text[1]); i >= 0 {
			return rune(shortEscaped[i]), 2
		}
	}
	return 0, 0
}

// hexDigit is negative for any other byte.
func hexDigit(c byte) rune { return rune(hexDigits[c]) - 1 }

var hexDigits = func() (plusOne [256]uint8) {
	for i, c := range hex {
		plusOne[c], plusOne[unicode.ToUpper(c)] = uint8(i+1), uint8(i+1)
	}
	return plusOne
}()

// NextRune decodes the first character of a valid string's content. An escaped
// surrogate with no partner is returned as it is.
func NextRune(content string) (r rune, size int) {
	if content[0] != '\\' {
		return utf8.DecodeRuneInString(content)
	}
	r, size = escape(content)
	if utf16.IsSurrogate(r) && strings.HasPrefix(content[size:], `\u`) {
		low, lowSize := escape(content[size:])
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			return pair, size + lowSize
		}
	}
	return r, size
}

// AppendUnescaped appends a valid string's content as UTF-8, in which a lone
// surrogate is U+FFFD. It never appends more bytes than content has.
func AppendUnescaped(dst []byte, content string) []byte {
	for {
		i := strings.IndexByte(content, '\\')
		if i < 0 {
			return append(dst, content...)
		}
		r, size := NextRune(content[i:])
		dst, content = utf8.AppendRune(append(dst, content[:i]...), r), content[i+size:]
	}
}

// Unquote is like AppendUnescaped for a whole valid string, quotes included.
func Unquote(quoted string) string {
	content := quoted[1 : len(quoted)-1]
	if strings.IndexByte(content, '\\') < 0 {
		return content
	}
	return Borrow(AppendUnescaped(make([]byte, 0, len(content)), content))
}

// AppendQuoted appends text as JSON.stringify writes a string.
func AppendQuoted(dst []byte, text string) []byte {
	dst = append(dst, '"')
	from := 0
	for i := skipOrdinary(text, 0); i < len(text); i = skipOrdinary(text, i) {
		if c := text[i]; c >= ' ' && c < utf8.RuneSelf && c != '"' && c != '\\' {
			i++
			continue
		} else if next := skipNonASCII(text, i); next > i {
			i = next
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		dst = AppendEscaped(append(dst, text[from:i]...), r)
		i += size
		from = i
	}
	return append(append(dst, text[from:]...), '"')
}

// AppendRespelled appends a valid string, quotes included, with the escapes that JSON.stringify would give it.
func AppendRespelled(dst []byte, quoted string) []byte {
	for {
		i := strings.IndexByte(quoted, '\\')
		if i < 0 {
			return append(dst, quoted...)
		}
		r, size := NextRune(quoted[i:])
		dst, quoted = AppendEscaped(append(dst, quoted[:i]...), r), quoted[i+size:]
	}
}

// AppendEscaped appends one character or lone surrogate of a string's content.
func AppendEscaped(dst []byte, r rune) []byte {
	if r >= ' ' && r != '"' && r != '\\' && !utf16.IsSurrogate(r) {
		return utf8.AppendRune(dst, r)
	}
	if r < utf8.RuneSelf {
		if i := strings.IndexByte(shortEscaped, byte(r)); i >= 0 {
			return append(dst, '\\', shortEscapes[i])
		}
	}
	return append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}
