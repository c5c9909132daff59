package cli_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/internal/cli/clitest"
	"millrace/schema"
)

func historyOf(sh clitest.Shell) (versions []wire.Version) {
	sh.T.Helper()
	sh.JSON(&versions, "function", "history", "f")
	return versions
}

// versionsIn counts the versions in a backup, which has them as the catalog does.
func versionsIn(t *testing.T, backup string) (count int) {
	t.Helper()
	content, err := os.ReadFile(backup)
	require.NoError(t, err)
	_, err = schema.ReadBackup(bytes.NewReader(content), func(_ *schema.BackupSummary, line *schema.BackupLine) error {
		if line.Record != nil && strings.HasPrefix(line.Record.Key, "version.") {
			count++
			assert.NotContains(t, string(line.Record.Value), "hunter")
		}
		return nil
	})
	require.NoError(t, err)
	return count
}

func TestRollbackKeepsThePositionAndTimers(t *testing.T) {
	sh := withKeyspaces(t, "in")
	version := func(word, more string) string {
		return exportOf(t, "f", "in", fmt.Sprintf(`function OnUpdate(doc, meta) { log(%q + meta.id); createTimer(later, new Date(4e12), meta.id); }
function later() {} %s`, word, more))
	}
	change := func(key string) {
		sh.Pipe("{}", "doc", "put", "in", key)
		sh.Run("function", "wait", "f")
	}
	sh.Run("function", "import", version("one:", ""))
	sh.Run("function", "deploy", "f")
	assert.Contains(t, sh.Fail("function", "rollback", "f"), "no earlier version")
	change("a")
	sh.Run("function", "apply", version("two:", ""))
	change("b")
	sh.Fail("function", "apply", version("three:", `function OnDeploy() { throw new Error("no"); }`))
	assert.Regexp(t, `(?s)4 .* current +code\n3 .* could not start +code\n2 .* code\n1 `, sh.Run("function", "history", "f"))

	assert.Contains(t, sh.Run("function", "rollback", "f"), "version 1")
	change("c")
	assert.Equal(t, []string{"one:a", "two:b", "one:c"}, regexp.MustCompile(`(one|two|three):\w`).FindAllString(sh.Run("function", "logs", "f"), -1))
	var timers []any
	sh.JSON(&timers, "timers", "list", "f")
	assert.Len(t, timers, 3)
	assert.Contains(t, sh.Run("function", "history", "f", "2"), "two:")
	assert.Contains(t, sh.Fail("function", "rollback", "f", "9"), "no version 9")
}

func TestHistoryIsBoundedAndHasNoSecret(t *testing.T) {
	sh := withKeyspaces(t, "in")
	save := func(number int, secret string) {
		sh.Run("function", "import", exportOf(t, "f", "in", fmt.Sprint("function OnUpdate() {} // ", number), func(fn *schema.Function) {
			if secret != "" {
				fn.Config.URLs = []schema.URLBinding{{Alias: "api", URL: "http://" + secret + "@127.0.0.1:1", Auth: "bearer", BearerKey: secret}}
			}
		}))
	}
	for number := 1; number <= 23; number++ {
		save(number, "hunter2")
	}
	save(23, "hunter3")
	versions := historyOf(sh)
	require.Len(t, versions, schema.VersionsKept)
	assert.Equal(t, []int{23, 4}, []int{versions[0].Number, versions[len(versions)-1].Number})
	assert.NotContains(t, sh.Run("function", "history", "f", "22"), "hunter")
	assert.Contains(t, sh.Run("function", "rollback", "f", "4"), "version 4")
	save(25, "")
	assert.Contains(t, sh.Fail("function", "rollback", "f"), "a secret for the binding api")

	backup, before := filepath.Join(t.TempDir(), "backup"), historyOf(sh)
	sh.Run("backup", backup)
	sh.Run("function", "delete", "f")
	sh.Run("backup", backup+"2")
	assert.Equal(t, schema.VersionsKept, versionsIn(t, backup))
	assert.Zero(t, versionsIn(t, backup+"2"))
	other := withKeyspaces(t, "in")
	other.Run("restore", backup)
	assert.Equal(t, before, historyOf(other))
	save(1, "")
	assert.Len(t, historyOf(sh), 1)
}
