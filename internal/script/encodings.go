package script

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc64"
	"math"

	"github.com/dop251/goja"
)

// floatFormat is one little-endian width of floating-point number.
type floatFormat struct {
	name   string
	size   int
	append func(dst []byte, number float64) []byte
	read   func(src []byte) float64
}

var floatFormats = []floatFormat{{
	name: "Float32", size: 4,
	append: func(dst []byte, n float64) []byte {
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(n)))
	},
	read: func(src []byte) float64 { return float64(math.Float32frombits(binary.LittleEndian.Uint32(src))) },
}, {
	name: "Float64", size: 8,
	append: func(dst []byte, n float64) []byte { return binary.LittleEndian.AppendUint64(dst, math.Float64bits(n)) },
	read:   func(src []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(src)) },
}}

func (e *engine) installEncodings() {
	e.installGlobal("crc64", e.unary(func(value goja.Value) any {
		if raw, ok := arrayBufferBytes(value); ok {
			return checksum(raw)
		}
		return e.digestJSON(value, checksum)
	}))
	e.installMethod("crc_64_go_iso", e.unary(func(value goja.Value) any { return e.digest(value, checksum) }))
	e.installMethod("base64Encode", e.unary(func(value goja.Value) any {
		return e.digest(value, base64.StdEncoding.EncodeToString)
	}))
	e.installMethod("base64Decode", e.unary(func(value goja.Value) any {
		// As in Couchbase, the text ends at the first NUL.
		text, _, _ := bytes.Cut(e.decodeBase64(value), []byte{0})
		return string(text)
	}))
	for _, format := range floatFormats {
		e.installMethod("base64"+format.name+"ArrayEncode", e.unary(func(value goja.Value) any { return e.encodeFloats(value, format) }))
		e.installMethod("base64"+format.name+"ArrayDecode", e.unary(func(value goja.Value) any { return e.decodeFloats(value, format) }))
	}
}

// unary makes a built-in that takes exactly one argument.
func (e *engine) unary(implementation func(goja.Value) any) builtin {
	return func(call goja.FunctionCall) goja.Value {
		if len(call.Arguments) != 1 {
			panic(e.newError(eventingError, "Need exactly one argument"))
		}
		return e.vm.ToValue(implementation(call.Arguments[0]))
	}
}

func checksum(data []byte) string {
	return fmt.Sprintf("%016x", crc64.Checksum(data, crc64.MakeTable(crc64.ISO)))
}

// digest applies f to an ArrayBuffer's bytes, a string's UTF-8 or any other value's JSON.
func (e *engine) digest(value goja.Value, f func([]byte) string) string {
	if raw, ok := arrayBufferBytes(value); ok {
		return f(raw)
	}
	if goja.IsString(value) {
		return f([]byte(value.String()))
	}
	return e.digestJSON(value, f)
}

func (e *engine) digestJSON(value goja.Value, f func([]byte) string) string {
	text := e.codec.AppendStringified(e.codec.Buffer(), value)
	defer e.codec.Recycle(text)
	return f(text)
}

func (e *engine) decodeBase64(value goja.Value) []byte {
	if !goja.IsString(value) {
		panic(e.newError(eventingError, "Argument must be of type String"))
	}
	raw, err := base64.StdEncoding.DecodeString(value.String())
	if err != nil {
		panic(e.newError(eventingError, "Invalid input"))
	}
	return raw
}

func (e *engine) encodeFloats(value goja.Value, format floatFormat) string {
	array, ok := value.(*goja.Object)
	if !ok || array.ClassName() != "Array" {
		panic(e.newError(eventingError, "Argument must be of type Array"))
	}
	var raw []byte
	for i := range array.Get("length").ToInteger() {
		item := array.GetIdx(i)
		if !goja.IsNumber(item) {
			panic(e.newError(eventingError, "Array elements should be of type Number"))
		}
		raw = format.append(raw, item.ToFloat())
	}
	return base64.StdEncoding.EncodeToString(raw)
}

func (e *engine) decodeFloats(value goja.Value, format floatFormat) *goja.Object {
	raw := e.decodeBase64(value)
	if len(raw)%format.size != 0 {
		panic(e.newError(eventingError, "Incorrect base64 string provided"))
	}
	numbers := make([]any, len(raw)/format.size)
	for i := range numbers {
		numbers[i] = format.read(raw[i*format.size:])
	}
	return e.vm.NewArray(numbers...)
}
