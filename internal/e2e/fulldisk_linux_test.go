package e2e

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/internal/cli/clitest"
	"millrace/internal/datadir"
	"millrace/internal/sandbox/engine"
	"millrace/internal/store"
	"millrace/internal/store/couchbase"
	"millrace/schema"
)

const inNamespace = "MILLRACE_TEST_IN_NAMESPACE"

// smallDisk is a file system that only one test can see.
type smallDisk struct {
	t   *testing.T
	dir string
}

// onSmallDisk runs the calling test again in a mount namespace of its own, where it calls test.
func onSmallDisk(t *testing.T, size string, test func(smallDisk)) {
	if os.Getenv(inNamespace) != "" {
		dir := t.TempDir()
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size="+size); err != nil {
			t.Skipf("cannot mount a small file system: %v", err)
		}
		t.Cleanup(func() { assert.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
		test(smallDisk{t, dir})
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=3m", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), inNamespace+"=1")
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := child.CombinedOutput()
	if child.Process == nil {
		t.Skipf("cannot make a mount namespace: %v", err)
	}
	require.NoError(t, err, "%s", output)
	if strings.Contains(string(output), "--- SKIP") {
		t.Skipf("%s", output)
	}
}

// fill takes all but leave bytes of the free space.
func (d smallDisk) fill(leave int64) {
	file, err := os.OpenFile(filepath.Join(d.dir, "filler"), os.O_CREATE|os.O_WRONLY, 0o600)
	require.NoError(d.t, err)
	defer file.Close() //nolint:errcheck // Nothing is buffered.
	for {
		var space syscall.Statfs_t
		info, err := file.Stat()
		require.NoError(d.t, errors.Join(err, syscall.Statfs(d.dir, &space)))
		more := int64(space.Bavail)*int64(space.Bsize) - leave //nolint:unconvert // Its type differs between platforms.
		if more <= 0 {
			return
		}
		// Others write too, so one large step could fail for ever.
		if err := syscall.Fallocate(int(file.Fd()), 0, info.Size(), min(more, 4<<20)); !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EINTR) {
			require.NoError(d.t, err)
		}
	}
}

func (d smallDisk) empty() { require.NoError(d.t, os.Remove(filepath.Join(d.dir, "filler"))) }

func ready(t *testing.T, dir string) int {
	address, err := datadir.Find(dir)
	require.NoError(t, err)
	response, err := http.Get(address.URL + "/readyz")
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	return response.StatusCode
}

func TestAFullDiskLosesNothingAndIsNamed(t *testing.T) {
	onSmallDisk(t, "256m", func(disk smallDisk) {
		shell := clitest.Shell{T: t, Dir: filepath.Join(disk.dir, "data")}
		cause := "the disk that holds " + shell.Dir + " is full"
		file := filepath.Join(t.TempDir(), "copy.js")
		require.NoError(t, os.WriteFile(file, []byte(`function OnUpdate(doc, meta) { dst[meta.id] = doc; }`), 0o600))
		dev := shell.Dev(file)
		address, err := datadir.Find(shell.Dir)
		require.NoError(t, err)
		sandbox := couchbase.Open([]couchbase.Cluster{{URL: address.KV, User: address.User, Password: address.Password}})
		defer sandbox.Close() //nolint:errcheck // The sandbox has gone by then.
		documents, err := sandbox.Documents(t.Context(), schema.NewKeyspace("default", "", ""))
		require.NoError(t, err)

		var acknowledged sync.Map
		var count atomic.Int64
		var writers sync.WaitGroup
		writing, stopWriting := context.WithCancel(t.Context())
		defer stopWriting()
		for writer := range 2 {
			writers.Go(func() {
				for i := 0; writing.Err() == nil; i++ {
					key := fmt.Sprint("doc", writer, "-", i)
					_, err := documents.Write(writing, store.Write{Key: []byte(key), Body: fmt.Appendf(nil, `{"text":%q}`, strings.Repeat("x", 500))})
					if err == nil {
						acknowledged.Store(key, true)
						count.Add(1)
					} else if writing.Err() == nil {
						assert.ErrorIs(t, err, store.ErrUnavailable)
					}
				}
			})
		}
		require.Eventually(t, func() bool { return count.Load() > 500 }, patience, time.Millisecond)

		// The other program takes the reserve too, so that JetStream meets the real error.
		for deadline := time.Now().Add(patience); !strings.Contains(dev.Output(), cause) || !strings.Contains(dev.Output(), "no space left on device"); time.Sleep(time.Millisecond) {
			require.True(t, time.Now().Before(deadline), dev.Output())
			disk.fill(0)
		}
		disk.fill(0)
		began := time.Now()
		assert.Contains(t, shell.Try(`{}`, "doc", "put", "default", "refused").Stderr, cause)
		assert.Contains(t, shell.Fail("function", "wait", "copy"), cause)
		assert.Contains(t, shell.Try("", "storage").Stderr, cause)
		assert.Equal(t, http.StatusServiceUnavailable, ready(t, shell.Dir))
		assert.Less(t, time.Since(began), 4*time.Second, "no request waited for JetStream to time out")
		_, err = documents.Write(t.Context(), store.Write{Key: []byte("late"), Body: []byte(`{}`)})
		// If a write was under way when the disk filled, the bucket is waiting for room with it.
		assert.Regexp(t, "temporary failure|did not answer in time", err)

		disk.empty()
		dev.Expect("has room again")
		before := count.Load()
		require.Eventually(t, func() bool { return count.Load() > before+100 }, patience, time.Millisecond)
		stopWriting()
		writers.Wait()
		checkCopy := func() {
			shell.Run("function", "wait", "copy")
			copied := map[string]bool{}
			for line := range strings.Lines(shell.Run("doc", "dump", "output")) {
				copied[strings.Split(line, `"`)[3]] = true
			}
			for key := range acknowledged.Range {
				require.True(t, copied[key.(string)], key)
			}
			var usage wire.Storage
			shell.JSON(&usage, "storage")
			assert.Zero(t, usage.Functions[0].DeadLetterBytes)
			assert.Empty(t, usage.Problems)
			require.Eventually(t, func() bool { return ready(t, shell.Dir) == http.StatusOK }, patience, 10*time.Millisecond)
		}
		checkCopy()
		dev.Stop()

		// The reserve is enough to start on, and to look around.
		disk.fill(0)
		dev = shell.Dev()
		assert.Contains(t, dev.Output(), cause)
		assert.Contains(t, shell.Run("function", "list"), "copy")
		require.Eventually(t, func() bool {
			disk.fill(1 << 20) // Opening the sandbox has freed its old files.
			return ready(t, shell.Dir) == http.StatusServiceUnavailable
		}, patience, 10*time.Millisecond)
		dev.Stop()
		disk.fill(0)
		assert.Contains(t, shell.Fail("dev", "--listen", "127.0.0.1:0", "--kv-listen", "127.0.0.1:0"), cause)

		disk.empty()
		shell.Dev()
		checkCopy()
	})
}

func TestTheSandboxWaitsOutAFullDisk(t *testing.T) {
	onSmallDisk(t, "256m", func(disk smallDisk) {
		const count = 60
		dir, log := filepath.Join(disk.dir, "sandbox"), slog.New(slog.NewTextHandler(t.Output(), nil))
		e, err := engine.Open(dir, log)
		require.NoError(t, err)
		require.NoError(t, e.CreateBucket("b", engine.BucketSpec{Partitions: 1}))
		bucket, err := e.Bucket("b")
		require.NoError(t, err)
		body := make([]byte, 1<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(body)
		key := func(i int) engine.Key { return engine.Key{ID: fmt.Append(nil, i)} }

		disk.fill(100 << 10)
		var writer sync.WaitGroup
		writer.Go(func() {
			for i := range count {
				txn := bucket.Begin()
				txn.Put(&engine.Item{Key: key(i)}, &engine.Item{Kind: engine.Live, Body: body})
				assert.NoError(t, txn.Commit())
			}
		})
		require.Eventually(t, e.OutOfSpace, patience, time.Millisecond)
		assert.True(t, e.Refusing())
		disk.empty()
		writer.Wait()
		require.NoError(t, e.Close())

		e, err = engine.Open(dir, log)
		require.NoError(t, err)
		bucket, err = e.Bucket("b")
		require.NoError(t, err)
		txn := bucket.Begin()
		for i := range count {
			item, err := txn.Get(key(i))
			require.NoError(t, err)
			require.True(t, string(body) == string(item.Body), i)
		}
		require.NoError(t, errors.Join(txn.Commit(), e.Close()))
	})
}
