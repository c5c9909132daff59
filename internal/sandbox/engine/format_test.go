package engine

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestANewerFormatIsRefusedAndKept(t *testing.T) {
	dir, log := t.TempDir(), slog.New(slog.DiscardHandler)
	e, err := Open(dir, log)
	require.NoError(t, err)
	e.record.Format = 99
	require.NoError(t, e.Close())
	for range 2 {
		_, err = Open(dir, log)
		require.ErrorContains(t, err, "it has format 99")
	}
}
