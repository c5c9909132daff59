package examples_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/internal/cli/clitest"
)

// await repeats a command until its output matches.
func await(sh clitest.Shell, pattern string, args ...string) {
	sh.T.Helper()
	require.EventuallyWithT(sh.T, func(t *assert.CollectT) {
		assert.Regexp(t, pattern, sh.Try("", args...).Stdout)
	}, 30*time.Second, 20*time.Millisecond)
}

func timersOf(sh clitest.Shell, name string) (listed []wire.Timer) {
	sh.JSON(&listed, "timers", "list", name)
	return listed
}

func TestReminder(t *testing.T) {
	t.Parallel()
	sh := run(t, "reminder", "accounts")
	listed := timersOf(sh, "reminder")
	require.Len(t, listed, 2)
	assert.Equal(t, "2099-12-29T00:00:00.000Z", listed[0].Due)

	sh.Pipe(`{"type": "paid"}`, "doc", "put", "accounts", "account::2")
	ends, file := time.Now().Add(24*time.Hour).Truncate(time.Second).UTC(), filepath.Join(t.TempDir(), "soon.jsonl")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, `{"id": "account::1", "doc": {"type":"trial","email":"one@example.com"}, "expiry": %d}`, ends.Unix()), 0o600))
	sh.Run("doc", "load", "accounts", file)
	await(sh, "No timers", "timers", "list", "reminder")
	await(sh, "notice", "doc", "dump", "notices")
	assertHolds(sh, "notices", `{"id":"notice::account::1","doc":{"to":"one@example.com","trial_ends":"`+ends.Format(wire.TimeLayout)+`"}}`)
}

func TestRecurring(t *testing.T) {
	t.Parallel()
	sh := run(t, "recurring", "jobs")
	await(sh, `"count": ?([2-9]|\d\d)`, "doc", "get", "runs", "job::heartbeat")
	sh.Run("doc", "delete", "jobs", "job::heartbeat")
	await(sh, `^CALLBACK.*\nrunJob +job::report +\S+ +pending .*\n$`, "timers", "list", "recurring")
	assert.Contains(t, sh.Run("doc", "dump", "runs"), `{"id":"job::report","doc":{"count":1}}`)
	assert.WithinDuration(t, time.Now().Add(24*time.Hour), time.UnixMilli(timersOf(sh, "recurring")[0].DueMillis), time.Minute)
}

func TestDebounce(t *testing.T) {
	t.Parallel()
	sh := run(t, "debounce", "drafts")
	const edits = 5
	for edit := range edits {
		sh.Pipe(fmt.Sprintf(`{"text":"Draft %d"}`, edit), "doc", "put", "drafts", "page::news")
		sh.Run("function", "wait", "debounce")
	}
	await(sh, "No timers", "timers", "list", "debounce")
	await(sh, "page::news", "function", "logs", "debounce")
	assert.Less(t, strings.Count(sh.Run("function", "logs", "debounce"), "page::news"), edits)

	sh.Run("doc", "delete", "drafts", "page::prices")
	sh.Run("function", "wait", "debounce")
	await(sh, "No timers", "timers", "list", "debounce")
	assertHolds(sh, "published", `{"id":"page::about","doc":{"text":"We make tea."}}`, `{"id":"page::news","doc":{"text":"Draft 4"}}`)
}
