package document

import (
	"math"
	"reflect"
	"strconv"
	"strings"
	"unsafe"

	"github.com/dop251/goja"
)

// exactDigits is how many decimal digits always survive a float64.
const exactDigits = 15

// numberTexts remembers the text of numbers that JavaScript would print differently.
//
// A goja number is an interface that points to its digits. Moving the number
// between variables, properties and arrays keeps that pointer, and arithmetic
// makes another. So the pointer tells a document's number from a computed one,
// and from a neighbour that rounds to the same float64. The map keeps each box
// alive, which stops its address from being used again.
type numberTexts map[unsafe.Pointer]string

func boxOf(number goja.Value) unsafe.Pointer {
	return (*[2]unsafe.Pointer)(unsafe.Pointer(&number))[1]
}

// remember returns an equal number in a box of its own, since small ones share theirs.
func (t *numberTexts) remember(number goja.Value, text string) goja.Value {
	box := reflect.New(reflect.TypeOf(number)).Elem()
	box.Set(reflect.ValueOf(number))
	number = box.Interface().(goja.Value)
	if *t == nil {
		*t = numberTexts{}
	}
	(*t)[boxOf(number)] = text
	return number
}

func (t *numberTexts) reset() {
	if len(*t) > keptMembers {
		*t = nil
	} else if len(*t) > 0 {
		clear(*t)
	}
}

func (c *Codec) decodeNumber(text string) goja.Value {
	if isShortInteger(text) {
		n, _ := strconv.ParseInt(text, 10, 64)
		return c.vm.ToValue(n)
	}
	f := parseFloat(text)
	if c.roundsNumbers || isShortDecimal(text) {
		return c.vm.ToValue(f)
	}
	if c.decoded > maxPinnedBytes {
		text = strings.Clone(text)
	}
	return c.numbers.remember(c.vm.ToValue(f), text)
}

func parseFloat(text string) float64 {
	f, _ := strconv.ParseFloat(text, 64) // out of range gives infinity, as in JSON.parse
	return f
}

func isShortInteger(text string) bool {
	for i := 1; i < len(text); i++ {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return len(text) <= exactDigits && text != "-0"
}

// isShortDecimal reports whether JavaScript is sure to print the number as text.
func isShortDecimal(text string) bool {
	return len(text) <= exactDigits && text[len(text)-1] != '0' &&
		!strings.ContainsAny(text, "eE") && !strings.Contains(text, "0.000000")
}

// appendNumber appends a number as JSON.stringify does.
func appendNumber(dst []byte, number goja.Value) []byte {
	f := number.ToFloat()
	switch size := math.Abs(f); {
	case size < 1<<53 && f == math.Trunc(f):
		return strconv.AppendInt(dst, int64(f), 10)
	case size >= 1e-6 && size < 1e21:
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	case math.IsNaN(f) || math.IsInf(f, 0):
		return append(dst, "null"...)
	}
	return append(dst, number.String()...)
}
