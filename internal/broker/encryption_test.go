package broker

import (
	"bytes"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const testKey, confidential = "a key", "confidential text"

func filesIn(t *testing.T, dir string) map[string][]byte {
	files := map[string][]byte{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = os.ReadFile(path)
		}
		return err
	}))
	return files
}

func legible(t *testing.T, dir string) bool {
	for _, content := range filesIn(t, dir) {
		if bytes.Contains(content, []byte(confidential)) {
			return true
		}
	}
	return false
}

// addAwkwardStreams leaves one that was never written, one that was emptied and one with holes.
func addAwkwardStreams(t *testing.T, js jetstream.JetStream) {
	_, err := js.CreateOrUpdateStream(t.Context(), jetstream.StreamConfig{Name: "unused"})
	require.NoError(t, err)
	emptied, err := js.CreateOrUpdateStream(t.Context(), jetstream.StreamConfig{Name: "emptied"})
	require.NoError(t, err)
	table, err := js.CreateOrUpdateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "holes"})
	require.NoError(t, err)
	for _, key := range strings.Fields("a b c b b d a") {
		_, err = js.Publish(t.Context(), "emptied", []byte(confidential))
		require.NoError(t, err)
		_, err = table.PutString(t.Context(), key, confidential)
		require.NoError(t, err)
	}
	require.NoError(t, emptied.Purge(t.Context()))
	require.NoError(t, table.Purge(t.Context(), "d"))
}

// appendAndCount adds messages that fill more than a block, and reads the whole stream.
func appendAndCount(t *testing.T, dir, key string) (count int) {
	e, err := EmbedWithKey(dir, key, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer e.Close()
	js, err := Connect(e.Address, "test")
	require.NoError(t, err)
	defer js.Conn().Close()
	stream, err := js.CreateOrUpdateStream(t.Context(), jetstream.StreamConfig{Name: "s", Subjects: []string{"s"}})
	require.NoError(t, err)
	_, err = stream.CreateOrUpdateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "c"})
	require.NoError(t, err)
	addAwkwardStreams(t, js)
	body := strings.Repeat(confidential, 55_000)
	var last *jetstream.PubAck
	for range 10 {
		last, err = js.Publish(t.Context(), "s", []byte(body))
		require.NoError(t, err)
	}
	for ; count < int(last.Sequence); count++ {
		message, err := stream.GetMsg(t.Context(), uint64(count+1))
		require.NoError(t, err)
		require.True(t, body == string(message.Data))
	}
	return count
}

func TestEncryptionKeepsTheDataAndNeedsItsKey(t *testing.T) {
	dir := t.TempDir()
	appendAndCount(t, dir, "")
	require.True(t, legible(t, dir))

	// An earlier attempt was killed between its two renames.
	require.NoError(t, os.Rename(filepath.Join(dir, "jetstream"), filepath.Join(dir, plainDir)))
	require.NoError(t, os.CopyFS(filepath.Join(dir, copyDir, "jetstream"), os.DirFS(filepath.Join(dir, plainDir))))
	e, err := EmbedWithKey(dir, testKey, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	assert.Equal(t, 4, e.server.GlobalAccount().JetStreamUsage().Streams)
	e.Close()
	assert.False(t, legible(t, dir), "before anything is read")
	assert.Equal(t, 20, appendAndCount(t, dir, testKey))
	assert.False(t, legible(t, dir))

	before := filesIn(t, dir)
	for key, want := range map[string]error{"": ErrKeyMissing, "another": ErrKeyWrong} {
		_, err := EmbedWithKey(dir, key, slog.New(slog.DiscardHandler))
		require.ErrorIs(t, err, want)
		require.True(t, assert.ObjectsAreEqual(before, filesIn(t, dir)), "the files have changed")
	}
	assert.Equal(t, 30, appendAndCount(t, dir, testKey))
}
