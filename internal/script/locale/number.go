package locale

import (
	"errors"
	"strconv"
	"strings"
)

// decimal is the number 0.digits × 10^point. Its digits neither start nor end with 0.
type decimal struct {
	digits string
	point  int
}

// parseDecimal reads a finite number without a sign, as JavaScript prints it.
func parseDecimal(text string) decimal {
	mantissa, exponent, _ := strings.Cut(text, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	shift, _ := strconv.Atoi(exponent)
	digits := strings.TrimLeft(whole+fraction, "0")
	return decimal{strings.TrimRight(digits, "0"), len(digits) - len(fraction) + shift}
}

// round keeps that many digits; a half goes away from zero.
func (d decimal) round(keep int) decimal {
	switch {
	case keep >= len(d.digits):
		return d
	case keep < 0 || d.digits[keep] < '5':
		return decimal{strings.TrimRight(d.digits[:max(keep, 0)], "0"), d.point}
	}
	kept := []byte(strings.TrimRight(d.digits[:keep], "9"))
	if len(kept) == 0 {
		return decimal{"1", d.point + 1}
	}
	kept[len(kept)-1]++
	return decimal{string(kept), d.point}
}

func (d decimal) split() (whole, fraction string) {
	switch {
	case d.digits == "":
		return "", ""
	case d.point < 0:
		return "", strings.Repeat("0", -d.point) + d.digits
	}
	digits := d.digits + zeros(d.point-len(d.digits))
	return digits[:d.point], digits[d.point:]
}

func zeros(count int) string { return strings.Repeat("0", max(count, 0)) }

type numberFormat struct {
	reader
	// unit goes before a currency's amount.
	unit                           string
	percent, grouped               bool
	minWhole                       int
	minFraction, maxFraction       int
	minSignificant, maxSignificant int
}

// FormatNumber takes a number or a BigInt as JavaScript prints it, or "-0".
func FormatNumber(text string, options Options) (string, error) {
	f := numberFormat{reader: reader{options: options}}
	if f.read(); f.err != nil {
		return "", f.err
	}
	text, negative := strings.CutPrefix(text, "-")
	switch text {
	case "NaN":
	case "Infinity":
		text = "∞"
	default:
		text = f.digits(parseDecimal(text))
		if last := len(f.unit) - 1; last >= 0 && (f.unit[last] == '.' || 'A' <= f.unit[last] && f.unit[last] <= 'Z') {
			text = "\u00a0" + text
		}
	}
	if text = f.unit + text; f.percent {
		text += "%"
	}
	if negative {
		text = "-" + text
	}
	return text, nil
}

func (f *numberFormat) read() {
	for _, only := range [...][2]string{
		{"notation", "standard"}, {"signDisplay", "auto"}, {"currencySign", "standard"}, {"numberingSystem", "latn"},
		{"roundingMode", "halfExpand"}, {"roundingPriority", "auto"}, {"roundingIncrement", "1"}, {"trailingZeroDisplay", "auto"},
	} {
		f.choice(only[0], only[1])
	}
	f.grouped = f.choice("useGrouping", "true", "false", "auto", "always") != "false"
	f.minWhole = max(f.integer("minimumIntegerDigits", 1, 21), 1)
	fewest, most := 0, 3
	switch f.choice("style", "decimal", "percent", "currency") {
	case "percent":
		f.percent, most = true, 0
	case "currency":
		f.unit, most = f.currency()
		fewest = most
	}
	f.minSignificant, f.maxSignificant = f.integer("minimumSignificantDigits", 1, 21), f.integer("maximumSignificantDigits", 1, 21)
	if f.minSignificant != unset || f.maxSignificant != unset {
		f.minSignificant, f.maxSignificant = f.bounds("Significant", f.minSignificant, f.maxSignificant, 1, 21)
		return
	}
	f.minFraction, f.maxFraction = f.bounds("Fraction",
		f.integer("minimumFractionDigits", 0, 100), f.integer("maximumFractionDigits", 0, 100), fewest, most)
}

// bounds completes a pair of options, bending the defaults to fit what is given.
func (f *numberFormat) bounds(kind string, low, high, defaultLow, defaultHigh int) (int, int) {
	if high == unset {
		high = max(defaultHigh, low)
	}
	if low == unset {
		low = min(defaultLow, high)
	}
	if low > high {
		f.fail(errors.New("maximum" + kind + "Digits value is out of range"))
	}
	return low, high
}

func (f *numberFormat) digits(d decimal) string {
	if f.percent {
		d.point += 2
	}
	minFraction := f.minFraction
	if f.maxSignificant == unset {
		d = d.round(d.point + f.maxFraction)
	} else if d = d.round(f.maxSignificant); d.digits == "" {
		minFraction = f.minSignificant - 1
	} else {
		minFraction = f.minSignificant - d.point
	}
	whole, fraction := d.split()
	whole = zeros(f.minWhole-len(whole)) + whole
	var text strings.Builder
	for i := range len(whole) {
		if f.grouped && i > 0 && (len(whole)-i)%3 == 0 {
			text.WriteByte(',')
		}
		text.WriteByte(whole[i])
	}
	return join(".", text.String(), fraction+zeros(minFraction-len(fraction)))
}
