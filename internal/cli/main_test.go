package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/internal/cli/clitest"
	"millrace/internal/stack"
	"millrace/schema"
)

func TestMain(m *testing.M) {
	stack.RunWorkerIfAsked()
	os.Exit(m.Run())
}

// writeFile returns the path of a new file in a folder of its own.
func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// exportOf writes the export of a function that listens to a bucket, after any edits.
func exportOf(t *testing.T, name, source, code string, edits ...func(*schema.Function)) string {
	t.Helper()
	fn := schema.Function{Name: name, Code: code, Settings: schema.Settings{}, Config: schema.Config{
		SourceBucket: source, MetadataBucket: "rr100", MetadataScope: "eventing", MetadataCollection: "metadata",
	}}
	for _, edit := range edits {
		edit(&fn)
	}
	encoded, err := json.Marshal([]schema.Function{fn})
	require.NoError(t, err)
	return writeFile(t, name+".json", string(encoded))
}

// withKeyspaces starts a dev that has the given keyspaces and exportOf's metadata keyspace.
func withKeyspaces(t *testing.T, keyspaces ...string) clitest.Shell {
	t.Helper()
	sh := clitest.New(t)
	sh.Dev()
	sh.Run(append([]string{"keyspace", "create", "rr100.eventing.metadata"}, keyspaces...)...)
	return sh
}

func caughtUp(sh clitest.Shell, name string) (stats wire.Stats) {
	sh.T.Helper()
	sh.Run("function", "wait", name)
	sh.JSON(&stats, "function", "stats", name)
	return stats
}

func TestMisuseNamesTheWayOut(t *testing.T) {
	sh := clitest.New(t)
	for want, args := range map[string][]string{
		"did you mean deploy":                        {"function", "deplyo", "f"},
		`unknown command "launch"`:                   {"launch"},
		"KEY is missing\nUsage: millrace doc get":    {"doc", "get", "default"},
		"FILE is missing":                            {"function", "import"},
		`unexpected argument "g"`:                    {"function", "pause", "f", "g"},
		"unknown flag: --jsno":                       {"function", "list", "--jsno"},
		"Start a server with: millrace dev":          {"function", "list"},
		"open missing.js: no such file":              {"dev", "missing.js"},
		`line 1: unknown key "buckets"`:              {"dev", "--config", writeFile(t, "c.yaml", "buckets: {}")},
		"neither bucket nor bucket.scope.collection": {"sandbox", "a.b"},
	} {
		assert.Contains(t, sh.Fail(args...), want)
	}
	assert.Contains(t, sh.Run("version"), "millrace ")
	assert.Contains(t, sh.Run(), "Work with a server")
}
