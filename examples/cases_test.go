package examples_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/cli/clitest"
)

func TestEveryExampleHasCasesThatPass(t *testing.T) {
	entries, err := os.ReadDir(".")
	require.NoError(t, err)
	output := clitest.New(t).Run("test")
	for _, entry := range entries {
		if entry.IsDir() {
			assert.Contains(t, output, "ok    "+entry.Name()+": ")
		}
	}
}
