package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryCommandHasExamplesThatItWouldAccept(t *testing.T) {
	invocation, word := regexp.MustCompile(`millrace( [^|#<>\n]*|$)`), regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
	for _, command := range withDescendants(new(app).root()) {
		assert.Contains(t, command.Example, command.CommandPath(), "%s has no example", command.CommandPath())
		for line := range strings.SplitSeq(command.Example, "\n") {
			if found := invocation.FindStringSubmatch(line); found != nil {
				named, args, err := new(app).root().Find(word.FindAllString(found[1], -1))
				require.NoError(t, err, line)
				require.NoError(t, named.ParseFlags(args), line)
				assert.False(t, named.HasSubCommands(), line)
				assert.NoError(t, named.ValidateArgs(named.Flags().Args()), line)
				assert.NoError(t, named.ValidateFlagGroups(), line)
			}
		}
	}
}

func TestProgressCountsWriteBacksAndReplacedVersions(t *testing.T) {
	first := reading{backlog: 1000, handled: 5}
	assert.EqualValues(t, 400, reading{backlog: 1000, handled: 405}.since(first), "each event added a write-back")
	assert.EqualValues(t, 900, reading{backlog: 100, handled: 15}.since(first), "most seqnos were of replaced versions")
	assert.EqualValues(t, 0, reading{backlog: 2000}.since(first), "the counters were reset")
}
