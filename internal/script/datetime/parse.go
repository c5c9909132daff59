// Package datetime reads and prints dates as V8 does. Times are milliseconds
// since 1970, or NaN.
package datetime

import (
	"math"
	"slices"
	"strings"
	"time"
)

const (
	maxTime = 8.64e15
	maxYear = 1_000_000
	// maxOffset, in seconds, is V8's.
	maxOffset = math.MaxInt32
	unset     = -1
)

var (
	months = []string{"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"}
	// zoneHours has every zone name that a date may use.
	zoneHours = map[string]int{
		"z": 0, "ut": 0, "utc": 0, "gmt": 0,
		"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8,
	}
	// clockLimits are the highest minute, second and millisecond, by their place in the clock.
	clockLimits = [4]int{unset, 59, 59, 999}
)

// parser gathers the numbers of a date before it knows which is which.
type parser struct {
	tokens
	calendar, clock []int
	// month is 0 unless it was named.
	month int
	// halfDay is 0 after "am" and 12 after "pm".
	halfDay                        int
	zoneSign, zoneHour, zoneMinute int
	iso, sawNumber                 bool
}

// Parse is Date.parse. Text that begins like ISO 8601 but has no T goes on by the
// lenient rules, keeping what was read so far.
func Parse(text string, local *time.Location) float64 {
	text, _, _ = strings.Cut(text, "\x00")
	p := parser{
		tokens: tokens{rest: text}, calendar: make([]int, 0, 3), clock: make([]int, 0, 4),
		halfDay: unset, zoneHour: unset, zoneMinute: unset,
	}
	p.next()
	switch complete := p.isoCalendar(); {
	case complete && p.skip("T"):
		if p.iso = true; !p.isoClock() || !p.isoZone() || p.ahead.kind != end {
			return math.NaN()
		}
	case complete && p.ahead.kind == end:
		p.iso = true
		p.setZone(1, 0, 0)
	}
	for p.sawNumber = len(p.calendar) > 0; p.ahead.kind != end; {
		if !p.lenient(p.next()) {
			return math.NaN()
		}
	}
	return p.result(local)
}

func (p *parser) setZone(sign, hour, minute int) {
	p.zoneSign, p.zoneHour, p.zoneMinute = sign, hour, minute
}

func (p *parser) isoCalendar() (complete bool) {
	sign, digits := 1, 4
	if p.ahead.sign() != 0 {
		sign, digits = p.next().sign(), 6
	}
	year, found := p.field(digits, 0, maxYear)
	if !found || sign < 0 && year == 0 {
		return false
	}
	p.calendar = append(p.calendar, sign*year)
	for _, highest := range [...]int{12, 31} {
		if !p.skip("-") {
			break
		}
		n, found := p.field(2, 1, highest)
		if !found {
			return false
		}
		p.calendar = append(p.calendar, n)
	}
	return true
}

func (p *parser) isoClock() bool {
	for more := true; more; more = len(p.clock) < 3 && p.skip(":") {
		n, found := p.field(2, 0, 59)
		if !found {
			return false
		}
		p.clock = append(p.clock, n)
	}
	if len(p.clock) == 3 && p.skip(".") {
		fraction := p.next()
		if fraction.kind != number || p.clock[0] == 24 && fraction.value() > 0 {
			return false
		}
		p.clock = append(p.clock, fraction.milliseconds())
	}
	return len(p.clock) > 1
}

func (p *parser) isoZone() bool {
	if p.skip("Z") {
		p.setZone(1, 0, 0)
		return true
	}
	if p.ahead.sign() == 0 {
		return true
	}
	sign := p.next().sign()
	if n, found := p.field(4, 0, 2359); found {
		p.setZone(sign, n/100, n%100)
		return n%100 < 60
	}
	hour, hasHour := p.field(2, 0, 23)
	hasColon := p.skip(":")
	minute, hasMinute := p.field(2, 0, 59)
	p.setZone(sign, hour, minute)
	return hasHour && hasColon && hasMinute
}

// lenient takes in one token, and reports whether the text can still be a date.
func (p *parser) lenient(t token) bool {
	switch {
	case t.kind == number:
		p.sawNumber = true
		return p.number(t.value())
	case t.kind == word:
		return p.word(t)
	case t.sign() != 0 && (len(p.clock) > 0 || p.zoneHour == 0 && p.zoneMinute == 0):
		return p.offset(t.sign())
	}
	return !p.sawNumber || t.sign() == 0 && t.text != ")"
}

func (p *parser) number(n int) bool {
	continuesClock := len(p.clock) < len(clockLimits) && n <= clockLimits[len(p.clock)]
	switch {
	case p.skip(":"):
		p.clock = append(p.clock, n)
		if p.skip(":") {
			p.clock = append(p.clock, 0)
			return len(p.clock) == 2
		}
		p.skip(".")
		return len(p.clock) <= len(clockLimits)
	case p.skip(".") && continuesClock:
		fraction := p.next()
		p.finishClock(n, fraction.milliseconds())
		return fraction.kind == number
	case p.zoneHour != unset && p.zoneMinute == unset && n < 60:
		p.zoneMinute = n
		return true
	case continuesClock:
		p.finishClock(n)
		return p.ahead.kind == end || p.ahead.kind == space || p.ahead.is("Z") || p.ahead.sign() != 0
	}
	p.calendar = append(p.calendar, n)
	p.skip("-")
	return len(p.calendar) <= 3
}

// finishClock leaves no room for further numbers.
func (p *parser) finishClock(last ...int) {
	p.clock = append(append(p.clock, last...), 0, 0, 0, 0)[:len(clockLimits)]
}

func (p *parser) word(t token) bool {
	start := strings.ToLower(t.text[:min(len(t.text), 3)])
	hours, isZone := zoneHours[start]
	switch month := slices.Index(months, start); {
	case len(p.clock) > 0 && t.is("am"):
		p.halfDay = 0
	case len(p.clock) > 0 && t.is("pm"):
		p.halfDay = 12
	case month >= 0:
		p.month = month + 1
		p.skip("-")
	case isZone && len(t.text) <= 3 && p.sawNumber:
		p.setZone(-1, -hours, 0)
	default:
		// Other words, such as the weekday, may come first.
		return !p.sawNumber && p.ahead.kind != number
	}
	return true
}

func (p *parser) offset(sign int) bool {
	var digits token
	if p.sawNumber = true; p.ahead.kind == number {
		digits = p.next()
	}
	switch n := digits.value(); {
	case p.ahead.text == ":":
		p.setZone(sign, n, unset)
	case within(len(digits.text), 1, 2):
		p.setZone(sign, n, 0)
	case within(len(digits.text), 3, 4):
		p.setZone(sign, n/100, n%100)
	default:
		return false
	}
	return true
}

// date tells the year from the day by its size. A missing number is 1.
func (p *parser) date() (year, month, day int) {
	n := [3]int{1, 1, 1}
	copy(n[:], p.calendar)
	switch yearFirst := p.iso || !within(n[0], 1, 31); {
	case p.month == 0 && yearFirst:
		year, month, day = n[0], n[1], n[2]
	case p.month == 0:
		month, day, year = n[0], n[1], n[2]
	case yearFirst:
		year, month, day = n[0], p.month, n[1]
	default:
		day, month, year = n[0], p.month, n[1]
	}
	if !p.iso && within(year, 0, 49) {
		year += 2000
	} else if !p.iso && within(year, 50, 99) {
		year += 1900
	}
	return year, month, day
}

func (p *parser) result(local *time.Location) float64 {
	p.finishClock()
	year, month, day := p.date()
	hour, minute, second, millisecond := p.clock[0], p.clock[1], p.clock[2], p.clock[3]
	if p.halfDay != unset {
		if hour > 12 {
			return math.NaN()
		}
		hour = hour%12 + p.halfDay
	}
	offset := max(p.zoneHour, 0)*3600 + max(p.zoneMinute, 0)*60
	validClock := hour < 24 && minute < 60 && second < 60 && millisecond < 1000 || hour == 24 && minute+second+millisecond == 0
	if len(p.calendar) == 0 || year > maxYear || !within(month, 1, 12) || !within(day, 1, 31) || !validClock || offset > maxOffset {
		return math.NaN()
	}
	wall := float64(time.Date(year, time.Month(month), day, hour, minute, second, millisecond*1e6, time.UTC).UnixMilli())
	if p.zoneSign == 0 {
		return FromWall(wall, local)
	}
	return clip(wall - float64(p.zoneSign*offset)*1000)
}

func clip(ms float64) float64 {
	if math.Abs(ms) > maxTime {
		return math.NaN()
	}
	return ms
}
