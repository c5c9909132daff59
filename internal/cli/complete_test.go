package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/cli/clitest"
)

func TestTheShellIsOfferedWhatTheServerHas(t *testing.T) {
	t.Parallel()
	sh := clitest.New(t)
	offered := func(line string) string {
		output := clitest.Shell{T: t}.Run(append([]string{"__complete", "--dir", sh.Dir}, strings.Split(line, " ")...)...)
		return strings.Join(strings.Fields(regexp.MustCompile(`\t.*`).ReplaceAllString(output, "")), " ")
	}
	const noFiles = ":4"
	assert.Equal(t, noFiles, offered("function pause "), "with no server")

	file := filepath.Join(t.TempDir(), "hello.js")
	require.NoError(t, os.WriteFile(file, []byte(`function OnUpdate(doc, meta) { dst[meta.id] = doc; }`), 0o600))
	sh.Dev(file)
	for line, want := range map[string]string{
		"function pause ":               "hello " + noFiles,
		"function resume ":              noFiles,
		"function pause hello ":         noFiles,
		"function rollback hello ":      "1 " + noFiles,
		"function deploy hello --from ": "everything now " + noFiles,
		"doc get out":                   "output._default._default " + noFiles,
		"doc load output ":              ":0",
		"serve api --config ":           ":0",
		"dead-letters retry --error ":   noFiles,
	} {
		assert.Equal(t, want, offered(line), line)
	}

	sh.Run("function", "undeploy", "hello")
	sh.Pipe(`{"id": "a", "doc": 1}`, "doc", "load", "default")
	assert.Equal(t, clitest.Result{Stdout: "hello deployed\nhello has caught up\n"}, sh.Try("", "function", "deploy", "hello", "--wait"), "no progress off a terminal")
	assert.Equal(t, "1\n", sh.Run("doc", "get", "output", "a"))
	assert.Contains(t, sh.Fail("deploy", "hello"), "did you mean millrace function deploy?")
}
