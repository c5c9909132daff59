package pguser

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"millrace/internal/cli/clitest"
	"millrace/internal/stack"
	"millrace/internal/store/postgres/pgtest"
)

func TestMain(m *testing.M) {
	stack.RunWorkerIfAsked()
	os.Exit(pgtest.Main(m))
}

func writeFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// failedDev returns all that a dev prints before it gives up.
func failedDev(t *testing.T, args ...string) string {
	t.Helper()
	result := clitest.New(t).Try("", append([]string{"dev", "--listen", "127.0.0.1:0", "--kv-listen", "127.0.0.1:0"}, args...)...)
	require.Equal(t, 1, result.Status, result)
	t.Log(result.Stdout, result.Stderr)
	return result.Stdout + result.Stderr
}

func awaitTrue(t *testing.T, db *pgtest.Database, query string, arguments ...any) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !pgtest.Value[bool](db, query, arguments...); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), query)
	}
}

const ourSlot = " FROM pg_replication_slots WHERE database = current_database()"
