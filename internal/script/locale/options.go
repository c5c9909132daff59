// Package locale formats dates and numbers in American English, as V8's
// toLocaleString does. It refuses what it cannot format in the same way.
package locale

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Options gives the text of an option, or "" if it is not set. A flag is "true" or "false".
type Options func(name string) string

// Misuse is what JavaScript throws as a TypeError. Every other error is a RangeError.
type Misuse string

func (m Misuse) Error() string { return string(m) }

// Check refuses every locale but American English. "" is the default one.
func Check(tag string) error {
	if slices.Contains([]string{"", "en", "en-us", "default"}, strings.ToLower(tag)) {
		return nil
	}
	return fmt.Errorf("the locale %q is not supported: only en-US is", tag)
}

// reader remembers the first mistake, so that callers check once at the end.
type reader struct {
	options Options
	err     error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// choice returns "" unless the option has one of the supported values.
func (r *reader) choice(name string, supported ...string) string {
	value := r.options(name)
	if value != "" && !slices.Contains(supported, value) {
		r.fail(fmt.Errorf("the option %s: %s is not supported", name, value))
		return ""
	}
	return value
}

const unset = -1

func (r *reader) integer(name string, low, high int) int {
	text := r.options(name)
	if text == "" {
		return unset
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil && n >= float64(low) && n <= float64(high) {
		return int(n)
	}
	r.fail(fmt.Errorf("%s value is out of range", name))
	return unset
}

// join leaves out empty parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
