package functest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"millrace/internal/usertext"
)

const maxFailures, maxShown = 20, 1000

// nothing stands for a value that is not there, as null is one that is.
type nothing struct{}

// decoded keeps the digits of numbers. No text is null.
func decoded(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if decoder.UseNumber(); decoder.Decode(&value) != nil && len(text) > 0 {
		return string(text)
	}
	return value
}

func at(list []any, i int) any {
	if i < len(list) {
		return list[i]
	}
	return nothing{}
}

func under(object map[string]any, name string) any {
	if value, ok := object[name]; ok {
		return value
	}
	return nothing{}
}

// differ collects the differences of one expect step.
type differ struct {
	place    string
	failures []Failure
}

func (d *differ) add(path string, expected, actual any) {
	if len(d.failures) < maxFailures {
		d.failures = append(d.failures, Failure{d.place, path, show(expected), show(actual)})
	} else if len(d.failures) == maxFailures {
		d.failures = append(d.failures, Failure{Place: d.place, What: "there are more differences"})
	}
}

// whole names the innermost values that differ. The order of keys does not count.
func (d *differ) whole(path string, expected, actual any) {
	switch wanted := expected.(type) {
	case map[string]any:
		if found, ok := actual.(map[string]any); ok {
			both := maps.Clone(wanted)
			maps.Copy(both, found)
			for _, name := range slices.Sorted(maps.Keys(both)) {
				d.whole(path+"."+name, under(wanted, name), under(found, name))
			}
			return
		}
	case []any:
		if found, ok := actual.([]any); ok {
			for i := range max(len(wanted), len(found)) {
				d.whole(fmt.Sprintf("%s[%d]", path, i), at(wanted, i), at(found, i))
			}
			return
		}
	case json.Number:
		if found, ok := actual.(json.Number); ok && canonical(wanted) == canonical(found) {
			return
		}
	default:
		if expected == actual {
			return
		}
	}
	d.add(path, expected, actual)
}

// canonical gives 1500, 1500.0 and 1.5e3 one spelling, and rounds nothing.
func canonical(number json.Number) string {
	mantissa, power, _ := strings.Cut(strings.ToLower(string(number)), "e")
	exponent, err := strconv.ParseInt(power, 10, 32)
	if err != nil && power != "" {
		return string(number)
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "-0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return "0"
	}
	return fmt.Sprint(mantissa[0] == '-', " ", significant, " ", exponent+int64(len(digits)-len(significant)-len(fraction)))
}

func show(value any) string {
	if value == (nothing{}) {
		return ""
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It came from JSON.
	return shortened(strings.TrimSpace(text.String()))
}

func shortened(text string) string { return usertext.Shorten(text, maxShown) }
