package schema

import (
	"regexp"
	"sync"
)

// Matcher compiles its pattern on first use. One with a count such as {0,250} is slow
// to compile, and every command and every worker would pay for that as it starts.
func Matcher(pattern string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	return func(text string) bool { return compiled().MatchString(text) }
}
