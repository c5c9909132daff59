package document

import (
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dop251/goja"

	"millrace/internal/script/jsonscan"
)

// The timeout cannot interrupt an encoding, so these bound its work.
const (
	maxEncodedDepth = 2 * jsonscan.MaxDepth
	maxEncodedBytes = 128 << 20
)

var (
	viewType   = reflect.TypeFor[*view]()
	proxyType  = reflect.TypeFor[goja.Proxy]()
	bigIntType = reflect.TypeFor[*big.Int]()
	boolType   = reflect.TypeFor[bool]()
)

// Buffer lends an empty output buffer. Encoding runs scripts, which may encode
// in turn, so it is not shared until Recycle gives it back.
func (c *Codec) Buffer() []byte {
	buffer := c.spare
	c.spare = nil
	return buffer[:0]
}

// Recycle takes back a buffer that is no longer read.
func (c *Codec) Recycle(buffer []byte) {
	if cap(buffer) <= keptBytes {
		c.spare = buffer
	}
}

// AppendStringified appends what JSON.stringify gives, or the word undefined.
func (c *Codec) AppendStringified(dst []byte, value goja.Value) []byte {
	dst, _ = encoder{codec: c, out: dst}.encode(value)
	return dst
}

// AppendDocument is like AppendStringified, but keeps the text of decoded numbers
// and of the parts of views that were not touched. It reports whether it wrote JSON.
func (c *Codec) AppendDocument(dst []byte, value goja.Value) ([]byte, bool) {
	return encoder{codec: c, out: dst, keepText: true}.encode(value)
}

// Stringify is JSON.stringify of one argument. Like goja's own, it has no limits.
func (c *Codec) Stringify(value goja.Value) goja.Value {
	text, ok := encoder{codec: c, out: c.Buffer(), unlimited: true}.encode(value)
	defer c.Recycle(text)
	if !ok {
		return goja.Undefined()
	}
	return c.vm.ToValue(string(text))
}

func (e encoder) encode(value goja.Value) ([]byte, bool) {
	if !e.value(value, key{index: -1}, nil) {
		return append(e.out, "undefined"...), false
	}
	return e.out, true
}

type encoder struct {
	codec               *Codec
	out                 []byte
	keepText, unlimited bool
}

// key is a value's place in its holder, which only toJSON needs as a string.
type key struct {
	name  string
	index int64
}

func (k key) String() string {
	if k.index >= 0 {
		return strconv.FormatInt(k.index, 10)
	}
	return k.name
}

// holder is one of the objects that are being encoded.
type holder struct {
	object *goja.Object
	outer  *holder
}

// value reports false, and writes nothing, for a value that JSON leaves out.
func (e *encoder) value(value goja.Value, at key, outer *holder) bool {
	if len(e.out) > maxEncodedBytes && !e.unlimited {
		panic(e.codec.vm.NewTypeError("The value is larger than %d MiB as JSON", maxEncodedBytes>>20))
	}
	switch value := e.applyToJSON(value, at).(type) {
	case nil, *goja.Symbol:
		return false
	case *goja.Object:
		return e.object(value, outer)
	case goja.String:
		e.string(value)
	default:
		return e.scalar(value)
	}
	return true
}

func (e *encoder) applyToJSON(value goja.Value, at key) goja.Value {
	object, ok := value.(*goja.Object)
	if !ok {
		if !goja.IsBigInt(value) {
			return value
		}
		object = value.ToObject(e.codec.vm)
	}
	if toJSON, ok := goja.AssertFunction(object.Get("toJSON")); ok {
		return call(toJSON, value, e.codec.vm.ToValue(at.String()))
	}
	return value
}

func (e *encoder) scalar(value goja.Value) bool {
	switch {
	case goja.IsNumber(value):
		if text, ok := e.codec.numbers[boxOf(value)]; ok && e.keepText {
			e.out = append(e.out, text...)
		} else {
			e.out = appendNumber(e.out, value)
		}
	case goja.IsNull(value):
		e.out = append(e.out, "null"...)
	case value.ExportType() == boolType:
		e.out = strconv.AppendBool(e.out, value.ToBoolean())
	case goja.IsBigInt(value):
		panic(e.codec.vm.NewTypeError("Do not know how to serialize a BigInt"))
	default:
		return false
	}
	return true
}

func (e *encoder) string(value goja.String) {
	if text := value.String(); !mayHideSurrogate(text) {
		e.out = jsonscan.AppendQuoted(e.out, text)
		return
	}
	e.out = append(e.out, '"')
	for i, length := 0, value.Length(); i < length; i++ {
		r := rune(value.CharAt(i))
		if i+1 < length {
			if pair := utf16.DecodeRune(r, rune(value.CharAt(i+1))); pair != utf8.RuneError {
				r = pair
				i++
			}
		}
		e.out = jsonscan.AppendEscaped(e.out, r)
	}
	e.out = append(e.out, '"')
}

// mayHideSurrogate looks for what goja makes of a lone surrogate in a Go string.
func mayHideSurrogate(text string) bool { return strings.Contains(text, string(utf8.RuneError)) }

func (e *encoder) object(object *goja.Object, outer *holder) bool {
	depth := 0
	for h := outer; h != nil; h = h.outer {
		if h.object == object {
			panic(e.codec.vm.NewTypeError("Converting circular structure to JSON"))
		}
		depth++
	}
	if depth > maxEncodedDepth && !e.unlimited {
		panic(e.codec.vm.NewTypeError("The value is nested more than %d levels deep", maxEncodedDepth))
	}
	self := &holder{object, outer}

	kind, class := object.ExportType(), object.ClassName()
	if kind == viewType {
		e.view(object.Export().(*view), self)
		return true
	}
	if _, callable := goja.AssertFunction(object); callable {
		return false
	}
	switch {
	case isArray(object):
		e.array(self)
	case class == "Number", class == "String", class == "Boolean", class == "RawJSON", kind == bigIntType:
		e.leaveToEngine(object)
	default:
		e.properties(self)
	}
	return true
}

func isArray(object *goja.Object) bool {
	for object != nil && object.ExportType() == proxyType {
		object = object.Export().(goja.Proxy).Target()
	}
	return object != nil && object.ClassName() == "Array"
}

// leaveToEngine encodes an object whose insides goja's API does not show.
func (e *encoder) leaveToEngine(object *goja.Object) {
	text, err := object.MarshalJSON()
	Must(err)
	e.out = append(e.out, text...)
}

func (e *encoder) array(self *holder) {
	e.out = append(e.out, '[')
	for i := range self.object.Get("length").ToInteger() {
		if i > 0 {
			e.out = append(e.out, ',')
		}
		if !e.value(self.object.GetIdx(i), key{index: i}, self) {
			e.out = append(e.out, "null"...)
		}
	}
	e.out = append(e.out, ']')
}

func (e *encoder) properties(self *holder) {
	names := self.object.Keys()
	if slices.ContainsFunc(names, mayHideSurrogate) && hasSurrogateName(self.object, names) {
		e.leaveToEngine(self.object)
		return
	}
	e.out = append(e.out, '{')
	for _, name := range names {
		e.property(name, self.object.Get(name), self)
	}
	e.out = append(e.out, '}')
}

// hasSurrogateName reports whether one of the names, as a Go string, leads to no property or to another's.
func hasSurrogateName(object *goja.Object, names []string) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) ||
		slices.ContainsFunc(names, func(name string) bool { return mayHideSurrogate(name) && object.Get(name) == nil })
}

func (e *encoder) property(name string, value goja.Value, self *holder) {
	start := len(e.out)
	e.separate()
	e.out = append(jsonscan.AppendQuoted(e.out, name), ':')
	if !e.value(value, key{name, -1}, self) {
		e.out = e.out[:start]
	}
}

// separate writes the comma before every property but an object's first.
func (e *encoder) separate() {
	if e.out[len(e.out)-1] != '{' {
		e.out = append(e.out, ',')
	}
}
