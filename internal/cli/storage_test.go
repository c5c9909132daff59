package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/internal/cli/clitest"
)

func TestStorageFlagsOverrideTheConfig(t *testing.T) {
	shell := clitest.New(t)
	assert.Contains(t, shell.Fail("dev", "--storage-budget", "10"), `"--storage-budget" flag: it must be a size of at least 1.0 MiB`)

	config := filepath.Join(t.TempDir(), "limits.yaml")
	require.NoError(t, os.WriteFile(config, []byte("storage: {replay_window: 90m, budget: 1GiB}"), 0o600))
	shell.Dev("--config", config, "--storage-budget", "64MiB")
	var usage wire.Storage
	shell.JSON(&usage, "storage")
	assert.EqualValues(t, 90*60, usage.ReplayWindow)
	assert.EqualValues(t, 4<<30, usage.MaxLogSize)
	assert.Contains(t, shell.Run("storage"), "of a budget of 64 MiB")
}
