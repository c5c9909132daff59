package mapping

import (
	"bytes"
	"strconv"
	"strings"
	"time"

	"millrace/internal/script/jsonscan"
)

// maxSafeInteger is the last integer that JavaScript can tell from the next.
const maxSafeInteger = "9007199254740991"

// AppendJSON appends a value as a document has it. What JSON cannot hold
// exactly is a string in the server's own syntax.
func (t *Type) AppendJSON(dst, value []byte) []byte {
	if value == nil {
		return append(dst, "null"...)
	}
	text := jsonscan.Borrow(value)
	switch t.kind {
	case textKind:
	case boolKind:
		return strconv.AppendBool(dst, text == "t")
	case exactKind:
		if isFinite(text) && !isUnsafeInteger(text) {
			return append(dst, text...)
		}
	case floatKind:
		if isFinite(text) {
			return append(dst, text...)
		}
	case jsonKind:
		return append(dst, bytes.TrimSpace(value)...)
	case timestampKind, instantKind:
		return append(t.appendTimestamp(append(dst, '"'), text), '"')
	default:
		if whole, ok := t.appendStructure(dst, text); ok {
			return whole
		}
	}
	return jsonscan.AppendQuoted(dst, text)
}

func isFinite(number string) bool { return number != "" && number[len(number)-1]-'0' <= 9 }

func isUnsafeInteger(number string) bool {
	digits := strings.TrimPrefix(number, "-")
	large := len(digits) > len(maxSafeInteger) || len(digits) == len(maxSafeInteger) && digits > maxSafeInteger
	return large && !strings.Contains(digits, ".")
}

// appendTimestamp reads "2024-02-29 23:59:59.5+05:30 BC" or "infinity", and moves an instant to UTC.
func (t *Type) appendTimestamp(dst []byte, text string) []byte {
	date, clock, finite := strings.Cut(text, " ")
	if !finite {
		return append(dst, text...)
	}
	clock, bc := strings.CutSuffix(clock, " BC")
	zone := ""
	if i := strings.LastIndexAny(clock, "+-"); i >= 0 {
		clock, zone = clock[:i], clock[i:]
	}
	if zone == "" || zone == "+00" {
		dst = append(append(append(dst, date...), 'T'), clock...)
	} else {
		dst, bc = appendInUTC(dst, date, clock, zone, bc)
	}
	if t.kind == instantKind {
		dst = append(dst, 'Z')
	}
	if bc {
		dst = append(dst, " BC"...)
	}
	return dst
}

func appendInUTC(dst []byte, date, clock, zone string, bc bool) (_ []byte, stillBC bool) {
	clock, fraction, fractional := strings.Cut(clock, ".")
	day, hms, offset := numbers(date, "-"), numbers(clock, ":"), numbers(zone[1:], ":")
	east := offset[0]*3600 + offset[1]*60 + offset[2]
	if zone[0] == '-' {
		east = -east
	}
	if bc {
		day[0] = 1 - day[0]
	}
	at := time.Date(day[0], time.Month(day[1]), day[2], hms[0], hms[1], hms[2]-east, 0, time.UTC)
	year := at.Year()
	if bc = year < 1; bc {
		year = 1 - year
	}
	for limit := 1000; year < limit; limit /= 10 {
		dst = append(dst, '0')
	}
	dst = at.AppendFormat(strconv.AppendInt(dst, int64(year), 10), "-01-02T15:04:05")
	if fractional {
		dst = append(append(dst, '.'), fraction...)
	}
	return dst, bc
}

func numbers(text, separator string) (parts [3]int) {
	for i := 0; i < len(parts) && text != ""; i++ {
		var part string
		part, text, _ = strings.Cut(text, separator)
		parts[i], _ = strconv.Atoi(part)
	}
	return parts
}
