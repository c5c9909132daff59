package locale

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"millrace/internal/script/datetime"
)

// Parts is what a method shows by default.
type Parts uint8

// toLocaleDateString, toLocaleTimeString and toLocaleString.
const (
	Calendar Parts = 1 << iota
	Clock
	Both = Calendar | Clock
)

const (
	numeric  = "numeric"
	twoDigit = "2-digit"
	narrow   = "narrow"
	short    = "short"
	long     = "long"
)

// calendarStyle and clockStyle hold the style of each field that is shown.
type (
	calendarStyle struct{ weekday, year, month, day string }
	clockStyle    struct{ hour, minute, second, fraction string }
)

var dateStyles = map[string]calendarStyle{
	"full": {long, numeric, long, numeric}, long: {"", numeric, long, numeric},
	"medium": {"", numeric, short, numeric}, short: {"", twoDigit, numeric, numeric},
}

var errFields = errors.New("this combination of date and time fields is not supported")

type dateFormat struct {
	reader
	calendar        calendarStyle
	clock           clockStyle
	zoneName, cycle string
}

// FormatDate shows t in its own zone unless the options name another.
func FormatDate(t time.Time, parts Parts, options Options) (string, error) {
	f := dateFormat{reader: reader{options: options}}
	f.readFields()
	f.readStyles(parts)
	if name := options("timeZone"); name != "" {
		zone := datetime.Zone(name)
		if zone == nil {
			return "", cmp.Or(f.err, errors.New("Invalid time zone specified: "+name)) //nolint:staticcheck // V8's wording
		}
		t = t.In(zone)
	}
	text := join(f.separator(), f.calendarText(t), join(" ", f.clockText(t), f.zoneText(t)))
	return text, f.err
}

// separator goes between the date and the time.
func (f *dateFormat) separator() string {
	simpleClock := f.clock.hour != "" && f.clock.fraction+f.zoneName == "" && (f.clock.minute != "" || f.cycle == "h12")
	switch {
	case f.calendar.month == long:
		return " at "
	case f.calendar == calendarStyle{weekday: f.calendar.weekday} && simpleClock:
		return " "
	}
	return ", "
}

func (f *dateFormat) readFields() {
	f.choice("era")
	f.choice("dayPeriod")
	f.choice("calendar", "gregory")
	f.choice("numberingSystem", "latn")
	f.calendar = calendarStyle{
		f.choice("weekday", narrow, short, long), f.choice("year", numeric, twoDigit),
		f.choice("month", numeric, twoDigit, narrow, short, long), f.choice("day", numeric, twoDigit),
	}
	f.clock = clockStyle{
		f.choice("hour", numeric, twoDigit), f.choice("minute", numeric, twoDigit),
		f.choice("second", numeric, twoDigit), f.choice("fractionalSecondDigits", "1", "2", "3"),
	}
	f.zoneName = f.choice("timeZoneName", short, long, "shortOffset", "longOffset")
	f.cycle = cmp.Or(f.choice("hourCycle", "h12", "h23", "h24"), "h12")
	switch f.options("hour12") {
	case "true":
		f.cycle = "h12"
	case "false":
		f.cycle = "h23"
	}
}

// readStyles fills in the fields from dateStyle and timeStyle, or else from the defaults.
func (f *dateFormat) readStyles(parts Parts) {
	dateStyle, timeStyle := f.choice("dateStyle", "full", long, "medium", short), f.choice("timeStyle", "full", long, "medium", short)
	hasCalendar, hasClock := f.calendar != calendarStyle{}, f.clock != clockStyle{}
	switch {
	case dateStyle == "" && timeStyle == "":
		if hasCalendar && parts&Calendar != 0 || hasClock && parts&Clock != 0 {
			return
		}
		if parts&Calendar != 0 {
			f.calendar = calendarStyle{"", numeric, numeric, numeric}
		}
		if parts&Clock != 0 {
			f.clock = clockStyle{numeric, numeric, numeric, ""}
		}
	case hasCalendar || hasClock || f.zoneName != "":
		f.fail(Misuse("Invalid option : dateStyle and timeStyle cannot be used with single fields"))
	case dateStyle != "" && parts == Clock:
		f.fail(Misuse("Invalid option : dateStyle"))
	case timeStyle != "" && parts == Calendar:
		f.fail(Misuse("Invalid option : timeStyle"))
	default:
		f.calendar = dateStyles[dateStyle]
		if timeStyle != "" {
			f.clock = clockStyle{hour: numeric, minute: numeric, second: numeric}
		}
		switch timeStyle {
		case short:
			f.clock.second = ""
		case long:
			f.zoneName = short
		case "full":
			f.zoneName = long
		}
	}
}

func (f *dateFormat) calendarText(t time.Time) string {
	c := f.calendar
	if c.month == "" && c.year != "" && c.day != "" || c.weekday != "" && (c.month == "" || c.day == "") && c.year+c.month+c.day != "" {
		f.fail(errFields)
	}
	// The year before 1 is 1 BC.
	year, day := digits(max(t.Year(), 1-t.Year()), c.year), digits(t.Day(), c.day)
	var date string
	switch month := name(t.Month().String(), c.month); {
	case month == "":
		date = join("/", digits(int(t.Month()), c.month), day, year)
	case day == "":
		date = join(" ", month, year)
	default:
		date = join(", ", month+" "+day, year)
	}
	return join(", ", name(t.Weekday().String(), c.weekday), date)
}

func (f *dateFormat) clockText(t time.Time) string {
	c := f.clock
	if c.hour != "" && c.minute == "" && (c.second != "" || f.cycle != "h12" && f.zoneName != "") ||
		c.fraction != "" && (c.minute == "" || c.second == "") || c.hour == "" && c != (clockStyle{}) && f.calendar != (calendarStyle{}) {
		f.fail(errFields)
	}
	hour, halfDay := t.Hour(), ""
	switch {
	case c.hour == "":
	case f.cycle == "h12":
		hour, halfDay = (hour+11)%12+1, t.Format("PM")
	case f.cycle == "h24" && hour == 0:
		hour = 24
	default:
		c.hour = twoDigit
	}
	// Minutes and seconds have two digits unless they stand alone.
	style := numeric
	if c.minute != "" && c.hour+c.second != "" {
		style = twoDigit
	}
	text := digits(hour, c.hour)
	if c.minute != "" {
		text = join(":", text, digits(t.Minute(), style))
	}
	if c.second != "" {
		text = join(":", text, digits(t.Second(), style))
	}
	if c.fraction != "" {
		text += t.Format(".000")[:1+c.fraction[0]-'0']
	}
	return join(" ", text, halfDay)
}

func (f *dateFormat) zoneText(t time.Time) string {
	switch f.zoneName {
	case short:
		return datetime.ShortZoneName(t)
	case "shortOffset":
		return datetime.ShortOffset(t)
	case "longOffset":
		return datetime.LongOffset(t)
	case long:
		name := datetime.LongZoneName(t)
		if name == "" {
			f.fail(fmt.Errorf("the long name of the time zone %s is not supported", t.Location()))
		}
		return name
	}
	return ""
}

func digits(n int, style string) string {
	switch style {
	case numeric:
		return strconv.Itoa(n)
	case twoDigit:
		return strconv.Itoa(100 + n%100)[1:]
	}
	return ""
}

func name(full, style string) string {
	switch style {
	case long:
		return full
	case short:
		return full[:3]
	case narrow:
		return full[:1]
	}
	return ""
}
