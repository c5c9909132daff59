package usertext

import (
	"strconv"
	"strings"
	"time"
)

// ParseDuration reads a duration of Go's, or a whole number of days such as 7d.
func ParseDuration(text string) (time.Duration, error) {
	number, inDays := strings.CutSuffix(text, "d")
	if !inDays {
		return time.ParseDuration(text)
	}
	days, err := strconv.ParseUint(number, 10, 16)
	return time.Duration(days) * 24 * time.Hour, err
}
