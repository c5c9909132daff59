package datadir

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExistingDataIsClosedAndTheRestLeftAlone(t *testing.T) {
	for _, c := range []struct {
		files []string
		want  map[string]fs.FileMode
	}{
		{[]string{"sandbox/1.log"}, map[string]fs.FileMode{".": 0o700, "sandbox": 0o700, "sandbox/1.log": 0o600}},
		{[]string{"jetstream/1.blk", "src/main.js"}, map[string]fs.FileMode{".": 0o755, "jetstream/1.blk": 0o600, "src": 0o755, "src/main.js": 0o644}},
	} {
		dir := t.TempDir()
		require.NoError(t, os.Chmod(dir, 0o755))
		for _, name := range c.files {
			file := filepath.Join(dir, name)
			require.NoError(t, os.Mkdir(filepath.Dir(file), 0))
			require.NoError(t, os.Chmod(filepath.Dir(file), 0o755))
			require.NoError(t, os.WriteFile(file, nil, 0))
			require.NoError(t, os.Chmod(file, 0o644))
		}
		open(t, dir)
		for name, want := range c.want {
			info, err := os.Stat(filepath.Join(dir, name))
			require.NoError(t, err)
			assert.Equal(t, want, info.Mode().Perm(), name)
		}
	}
}
