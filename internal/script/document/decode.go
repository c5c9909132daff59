package document

import (
	"unicode/utf16"

	"github.com/dop251/goja"

	"millrace/internal/script/jsonscan"
)

// maxViewLevels bounds how often the same bytes are scanned: each view scans
// all that it contains, so objects below this many views are built at once.
const maxViewLevels = 8

// Decode checks all of text and returns its value, which keeps pointing into text.
func (c *Codec) Decode(text string) (goja.Value, error) {
	c.trim()
	c.decoded += len(text)
	s := jsonscan.Scanner{Text: text}
	start := s.Space(0)
	if c.lazy && s.At(start) == '{' {
		v := c.newView(text[start:], 0)
		if end := v.index(); end == jsonscan.Invalid || s.Space(start+end) != len(text) {
			return nil, ErrNotJSON
		}
		return c.vm.NewDynamicObject(v), nil
	}
	if !jsonscan.Valid(text) {
		return nil, ErrNotJSON
	}
	value, _ := c.decode(&s, start, 0)
	return value, nil
}

// Parse is JSON.parse for valid text: plain objects, and numbers that keep no text.
func (c *Codec) Parse(text string) goja.Value {
	s := jsonscan.Scanner{Text: text}
	plain := Codec{vm: c.vm, roundsNumbers: true}
	value, _ := plain.decode(&s, s.Space(0), 0)
	return value
}

// decode builds the valid value at i, which lies inside level views.
func (c *Codec) decode(s *jsonscan.Scanner, i int, level uint8) (value goja.Value, end int) {
	switch s.Text[i] {
	case '{':
		if !c.lazy || level >= maxViewLevels {
			return c.decodeObject(s, i, level)
		}
		end = s.Value(i, 0)
		return c.vm.NewDynamicObject(c.newView(s.Text[i:end], level)), end
	case '[':
		return c.decodeArray(s, i, level)
	case '"':
		end, escaped := s.String(i)
		if escaped {
			return c.unescape(s.Text[i:end]), end
		}
		return c.vm.ToValue(s.Text[i+1 : end-1]), end
	case 't':
		return c.vm.ToValue(true), i + len("true")
	case 'f':
		return c.vm.ToValue(false), i + len("false")
	case 'n':
		return goja.Null(), i + len("null")
	}
	end = s.Value(i, 0)
	return c.decodeNumber(s.Text[i:end]), end
}

func (c *Codec) decodeObject(s *jsonscan.Scanner, i int, level uint8) (goja.Value, int) {
	object := c.vm.NewObject()
	i, more := s.First(i, '}')
	for more {
		keyEnd, _ := s.String(i)
		value, end := c.decode(s, s.Colon(keyEnd), level)
		Define(object, jsonscan.Unquote(s.Text[i:keyEnd]), value)
		i, more = s.Next(end, '}')
	}
	return object, i
}

// decodeArray always builds a real array, so that every array method is exact.
func (c *Codec) decodeArray(s *jsonscan.Scanner, i int, level uint8) (goja.Value, int) {
	items := make([]any, 0, 16)
	i, more := s.First(i, ']')
	for more {
		item, end := c.decode(s, i, level)
		items = append(items, item)
		i, more = s.Next(end, ']')
	}
	return c.vm.NewArray(items...), i
}

// unescape goes by way of UTF-16 only if there may be a lone surrogate, which UTF-8 cannot hold.
func (c *Codec) unescape(quoted string) goja.Value {
	if text := jsonscan.Unquote(quoted); !mayHideSurrogate(text) {
		return c.vm.ToValue(text)
	}
	content := quoted[1 : len(quoted)-1]
	units := make([]uint16, 0, len(content))
	for content != "" {
		r, size := jsonscan.NextRune(content)
		if utf16.IsSurrogate(r) {
			units = append(units, uint16(r))
		} else {
			units = utf16.AppendRune(units, r)
		}
		content = content[size:]
	}
	return goja.StringFromUTF16(units)
}
