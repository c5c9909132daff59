package datetime

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for machines that have no zone files
)

var (
	// zoneName leaves one spelling of each zone, which bounds the cache.
	zoneName = regexp.MustCompile(`^[A-Z][\w+-]*(/[\w+-]+)*$`)
	zones    sync.Map
)

// Zone finds a time zone by its IANA name, or returns nil.
func Zone(name string) *time.Location {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location)
	}
	if strings.EqualFold(name, "UTC") || strings.EqualFold(name, "GMT") || name == "Etc/GMT" {
		return time.UTC
	}
	if name == "Local" || !zoneName.MatchString(name) {
		return nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil
	}
	zones.Store(strings.Clone(name), zone)
	return zone
}

// FromWall finds when the zone's clocks show a time. One that they skip or show
// twice is read with the offset from before the change.
func FromWall(wall float64, zone *time.Location) float64 {
	if math.IsNaN(wall) {
		return wall
	}
	offsetAt := func(ms float64) float64 {
		_, seconds := time.UnixMilli(int64(ms)).In(zone).Zone()
		return float64(seconds) * 1000
	}
	const day = 24 * 60 * 60 * 1000
	offset, after := offsetAt(wall-day), offsetAt(wall+day)
	if offset != after && offsetAt(wall-offset) != offset && offsetAt(wall-after) == after {
		offset = after
	}
	return clip(wall - offset)
}

// abbreviation is a zone's, with the minutes east of UTC that tell its homonyms apart.
type abbreviation struct {
	letters string
	minutes int
}

// American English abbreviates only these zones.
var abbreviatedZones = map[abbreviation]string{
	{"UTC", 0}: "Coordinated Universal Time", {"GMT", 0}: "Greenwich Mean Time",
	{"AST", -240}: "Atlantic Standard Time", {"ADT", -180}: "Atlantic Daylight Time",
	{"EST", -300}: "Eastern Standard Time", {"EDT", -240}: "Eastern Daylight Time",
	{"CST", -360}: "Central Standard Time", {"CDT", -300}: "Central Daylight Time",
	{"MST", -420}: "Mountain Standard Time", {"MDT", -360}: "Mountain Daylight Time",
	{"PST", -480}: "Pacific Standard Time", {"PDT", -420}: "Pacific Daylight Time",
	{"AKST", -540}: "Alaska Standard Time", {"AKDT", -480}: "Alaska Daylight Time",
	{"HST", -600}: "Hawaii-Aleutian Standard Time",
}

var otherZones = map[abbreviation]string{
	{"BST", 60}: "British Summer Time", {"IST", 60}: "Irish Standard Time",
	{"WET", 0}: "Western European Standard Time", {"WEST", 60}: "Western European Summer Time",
	{"CET", 60}: "Central European Standard Time", {"CEST", 120}: "Central European Summer Time",
	{"EET", 120}: "Eastern European Standard Time", {"EEST", 180}: "Eastern European Summer Time",
	{"MSK", 180}: "Moscow Standard Time", {"SAST", 120}: "South Africa Standard Time",
	{"IST", 120}: "Israel Standard Time", {"IDT", 180}: "Israel Daylight Time",
	{"IST", 330}: "India Standard Time", {"CST", 480}: "China Standard Time", {"HKT", 480}: "Hong Kong Standard Time",
	{"JST", 540}: "Japan Standard Time", {"KST", 540}: "Korean Standard Time",
	{"AWST", 480}: "Australian Western Standard Time",
	{"ACST", 570}: "Australian Central Standard Time", {"ACDT", 630}: "Australian Central Daylight Time",
	{"AEST", 600}: "Australian Eastern Standard Time", {"AEDT", 660}: "Australian Eastern Daylight Time",
	{"NZST", 720}: "New Zealand Standard Time", {"NZDT", 780}: "New Zealand Daylight Time",
}

func abbreviationAt(t time.Time) abbreviation {
	letters, seconds := t.Zone()
	return abbreviation{letters, seconds / 60}
}

// LongZoneName is such as "Central European Summer Time", or "" if it is not known.
func LongZoneName(t time.Time) string {
	key := abbreviationAt(t)
	return abbreviatedZones[key] + otherZones[key]
}

// ShortZoneName is such as "EDT" or "GMT+2".
func ShortZoneName(t time.Time) string {
	if key := abbreviationAt(t); abbreviatedZones[key] != "" {
		return key.letters
	}
	return ShortOffset(t)
}

// ShortOffset is such as "GMT+2" or "GMT+5:30".
func ShortOffset(t time.Time) string {
	text := strings.TrimSuffix(LongOffset(t), ":00")
	return text[:len("GMT+")] + strings.TrimPrefix(text[len("GMT+"):], "0")
}

// LongOffset is such as "GMT+02:00".
func LongOffset(t time.Time) string { return strings.TrimSuffix(t.Format("GMT-07:00:00"), ":00") }

// TimeString is Date.prototype.toTimeString.
func TimeString(t time.Time) string {
	name := LongZoneName(t)
	if name == "" {
		name = LongOffset(t)
	}
	return fmt.Sprintf("%s (%s)", t.Format("15:04:05 GMT-0700"), name)
}

// String is Date.prototype.toString.
func String(t time.Time) string { return t.Format("Mon Jan 02 2006 ") + TimeString(t) }
