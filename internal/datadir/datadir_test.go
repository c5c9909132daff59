package datadir

import (
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func open(t *testing.T, path string) *Dir {
	t.Helper()
	dir, err := Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, dir.Close()) })
	return dir
}

func TestAFolderIsPrivateExclusiveAndKeepsItsPassword(t *testing.T) {
	path := t.TempDir()
	first := open(t, path)
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o700), info.Mode().Perm())
	password, err := first.Password()
	require.NoError(t, err)
	assert.GreaterOrEqual(t, len(password), 20)

	_, err = Open(t.Context(), path)
	assert.ErrorContains(t, err, "already running")

	require.NoError(t, first.Close())
	again, err := open(t, path).Password()
	require.NoError(t, err)
	assert.Equal(t, password, again)
}

func TestClientsFindOnlyALiveDev(t *testing.T) {
	t.Chdir(t.TempDir())
	publish := func(path string) *Dir {
		dir := open(t, path)
		require.NoError(t, dir.Publish(Address{URL: path}))
		return dir
	}
	found := func(path string) string {
		address, err := Find(path)
		if err != nil {
			return err.Error()
		}
		return address.URL
	}
	assert.Equal(t, "no millrace dev is running in this folder", found(""))
	publish("one")
	assert.Equal(t, "one", found(""))
	publish("two")
	assert.Contains(t, found(""), "each of one, two")
	usual := publish(Default)
	assert.Equal(t, Default, found(""))
	assert.Equal(t, "two", found("two"))

	// A kill releases the lock and leaves the address behind.
	require.NoError(t, usual.lock.Close())
	assert.Equal(t, "no millrace dev is running on "+Default, found(Default))
}
