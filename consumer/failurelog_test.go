package consumer

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/script"
)

func collectFailures(t *testing.T) (*failureLog, *[]failureLine) {
	var lines []failureLine
	return newFailureLog("b/s/f", func(text []byte) {
		var line failureLine
		require.NoError(t, json.Unmarshal(text, &line))
		lines = append(lines, line)
	}), &lines
}

func TestRepeatedFailuresAreSummed(t *testing.T) {
	failures, lines := collectFailures(t)
	bug := &script.Exception{Message: "Error: bug", Stack: "Error: bug\n    at f", Line: 2, Column: 5, SourceLine: "a < b"}
	for i := range 1000 {
		failures.add(bug, fmt.Append(nil, "doc", i))
	}
	failures.add(script.ErrTimeout, []byte("slow"))
	assert.Equal(t, []failureLine{
		{Exception: bug.Message, Function: "b/s/f", ID: "doc0", File: "f.js", Line: 2, Column: 5, SourceLine: "a < b", Stack: bug.Stack},
		{Exception: "function execution timed out", Function: "b/s/f", ID: "slow"},
	}, *lines)

	now := time.Now().Add(firstSum)
	require.True(t, failures.sum(now, false))
	require.Len(t, *lines, 3)
	assert.Equal(t, 999, (*lines)[2].Count)
	assert.Equal(t, "doc999", (*lines)[2].ID)
	assert.NotZero(t, (*lines)[2].Since)

	failures.add(bug, []byte("late"))
	failures.sum(now.Add(firstSum), false)
	assert.Len(t, *lines, 3, "the second sum waits longer")
	failures.sum(now.Add(firstSum), true)
	assert.Len(t, *lines, 4)
	assert.False(t, failures.sum(now.Add(2*slowestSum), false), "quiet kinds are forgotten")
}

func TestFailuresWithEverNewMessagesAreSummedByPlace(t *testing.T) {
	failures, lines := collectFailures(t)
	for i := range 5000 {
		failures.add(&script.Exception{Message: fmt.Sprint("bad ", i), Line: 3, Column: 1}, nil)
	}
	failures.add(&script.Exception{Message: "elsewhere", Line: 9, Column: 1}, nil)
	require.Len(t, *lines, maxKinds+2)
	assert.Equal(t, "elsewhere", (*lines)[maxKinds+1].Exception)
	failures.sum(time.Now(), true)
	assert.Equal(t, 5000-maxKinds-1, (*lines)[maxKinds+2].Count)
}
