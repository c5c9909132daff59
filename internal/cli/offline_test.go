package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/cli/clitest"
	"millrace/internal/functest"
)

func replaceIn(t *testing.T, path, old, replacement string) {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Contains(t, string(text), old)
	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(string(text), old, replacement, 1)), 0o600))
}

func TestTheStarterPassesAndRuns(t *testing.T) {
	sh, stem := clitest.New(t), filepath.Join(t.TempDir(), "new", "sums")
	sh.Run("init", stem)
	sh.Run("check", stem+".js", stem+".yaml", stem+".test.yaml")
	assert.Contains(t, sh.Run("test", filepath.Dir(stem)), "3 of 3 cases passed")
	assert.Contains(t, sh.Fail("test", stem+".js", "--run", "typo"), "no case has")
	assert.Contains(t, sh.Fail("test", t.TempDir()), "has no cases")

	dev := sh.Dev(stem + ".js")
	totalIn := func(keyspace string) string {
		sh.Pipe(`{"type": "order", "price": 2, "quantity": 3}`, "doc", "put", "default", "k")
		sh.Run("function", "wait", "sums")
		return sh.Run("doc", "get", keyspace, "k")
	}
	assert.JSONEq(t, `{"total": 6}`, totalIn("output"))
	replaceIn(t, stem+".yaml", "keyspace: output", "keyspace: elsewhere")
	dev.Expect("sums reloaded")
	assert.JSONEq(t, `{"total": 6}`, totalIn("elsewhere"))
	replaceIn(t, stem+".js", "price * doc", "price + doc")
	dev.Expect("sums reloaded")
	assert.JSONEq(t, `{"total": 5}`, totalIn("elsewhere"))

	assert.Contains(t, sh.Fail("init", stem), "nothing was written")
	failed := sh.Try("", "test", stem+".js", "--run", "sums")
	assert.Contains(t, failed.Stdout, "sums.test.yaml:8:15: writes[0].doc.total\n    - expected: 10\n    + actual:   6.5\n")
	assert.Contains(t, sh.Fail("test", stem+".yaml"), "1 of 3 cases failed")
	var results []functest.Result
	require.NoError(t, json.Unmarshal([]byte(sh.Try("", "test", stem+".test.yaml", "--json").Stdout), &results))
	require.Len(t, results, 3)
	assert.Equal(t, "6.5", results[0].Failures[0].Actual)
}
