package mapping

import (
	"strings"
	"unsafe"
)

// appendStructure appends an array, a range or a composite. It reports false for
// one that would not come back the same, or that is not of the type as it is known.
func (t *Type) appendStructure(dst []byte, text string) (_ []byte, ok bool) {
	l := literal{rest: text, out: dst}
	switch t.kind {
	case arrayKind:
		ok = l.array(t.element)
	case rangeKind:
		ok = l.span(t.element)
	case multirangeKind:
		ok = l.spans(t.element.element)
	default:
		ok = l.composite(t.fields)
	}
	return l.out, ok && l.rest == ""
}

// literal turns the server's text for a structure into JSON.
type literal struct {
	rest string
	out  []byte
}

func (l *literal) take(c byte) bool {
	if l.rest == "" || l.rest[0] != c {
		return false
	}
	l.rest = l.rest[1:]
	return true
}

func (l *literal) emit(text string) { l.out = append(l.out, text...) }

// item reads a value that ends before one of stops. It is nil if it is null, and not quoted.
func (l *literal) item(stops, null string) []byte {
	if !l.take('"') {
		end := max(strings.IndexAny(l.rest, stops), 0)
		text := l.rest[:end]
		if l.rest = l.rest[end:]; text == null {
			return nil
		}
		return bytesOf(text)
	}
	value := []byte{}
	for l.rest != "" {
		// An array escapes with a backslash, and the others double a quote.
		if l.take('"') && !strings.HasPrefix(l.rest, `"`) || l.take('\\') && l.rest == "" {
			break
		}
		value, l.rest = append(value, l.rest[0]), l.rest[1:]
	}
	return value
}

// bytesOf views text as bytes, which must not be changed.
func bytesOf(text string) []byte { return notNull(unsafe.Slice(unsafe.StringData(text), len(text))) }

// mayBeArray reports whether a value of the type can be a JSON array, which would pass for a dimension.
func (t *Type) mayBeArray() bool {
	return t.kind == jsonKind || t.kind == arrayKind || t.kind == multirangeKind
}

// list reads items between braces.
func (l *literal) list(delimiter byte, item func() bool) bool {
	if !l.take('{') {
		return false
	}
	l.emit("[")
	for first := true; !l.take('}'); first = false {
		if !first {
			l.emit(",")
		}
		if !first && !l.take(delimiter) || !item() {
			return false
		}
	}
	l.emit("]")
	return true
}

func (l *literal) array(element *Type) bool {
	stops := string([]byte{element.delimiter, '}'})
	return l.list(element.delimiter, func() bool {
		if strings.HasPrefix(l.rest, "{") {
			return !element.mayBeArray() && l.array(element)
		}
		value := l.item(stops, "NULL")
		l.out = element.AppendJSON(l.out, value)
		return !element.isJSONNull(value)
	})
}

func (t *Type) isJSONNull(value []byte) bool { return t.kind == jsonKind && string(value) == "null" }

func (l *literal) spans(bound *Type) bool {
	return l.list(',', func() bool { return l.span(bound) })
}

func (l *literal) span(bound *Type) bool {
	opener := l.rest
	if !l.take('[') && !l.take('(') {
		return false
	}
	l.emit(`{"lower":`)
	l.out = bound.AppendJSON(l.out, l.item(",", ""))
	l.take(',')
	l.emit(`,"upper":`)
	l.out = bound.AppendJSON(l.out, l.item(")]", ""))
	closer := l.rest
	if !l.take(']') && !l.take(')') {
		return false
	}
	l.emit(`,"bounds":"` + opener[:1] + closer[:1] + `"}`)
	return true
}

func (l *literal) composite(fields []Column) bool {
	l.emit("{")
	before := byte('(')
	for _, field := range fields {
		if !l.take(before) {
			return false
		}
		value := l.item(",)", "")
		if field.Type.isJSONNull(value) {
			return false
		}
		l.out, before = field.Type.AppendJSON(append(separate(l.out, '{'), field.label...), value), ','
	}
	l.emit("}")
	return l.take(')')
}
