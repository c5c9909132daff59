package broker

import (
	"context"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"millrace/internal/tasks"
)

// AwaitSync returns once what an external server has acknowledged so far is on its disk. No client can ask
// that. Each stream syncs one interval after its last sync ended, so the margin is for how long two of them take.
func (a Address) AwaitSync(ctx context.Context) error {
	if a.SyncInterval == 0 {
		return nil
	}
	return tasks.Sleep(ctx, a.SyncInterval+max(a.SyncInterval/2, 5*time.Second))
}

// A Syncer puts an embedded server's files on disk. The server writes a message to its file before it acknowledges it.
type Syncer struct {
	Dir string

	mu sync.Mutex
	// synced is how each file and folder was at the last call.
	synced map[string]fs.FileInfo
}

// Sync returns once the catalog, and every frame that a log has acknowledged so far, is on disk.
func (s *Syncer) Sync(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	synced, began := map[string]fs.FileInfo{}, time.Now()
	err := walkLive(s.Dir, server.JetStreamStoreDir, func(path string, entry fs.DirEntry) error {
		if name := entry.Name(); strings.HasPrefix(name, "millrace_queue_") || strings.HasPrefix(name, "millrace_applog_") {
			return fs.SkipDir
		}
		now, err := entry.Info()
		if before := s.synced[path]; err == nil && (before == nil || before.Size() != now.Size() || !before.ModTime().Equal(now.ModTime())) {
			err = syncFile(path)
		}
		// File times are coarse: a later write could leave a recent one as it is.
		if err == nil && began.Sub(now.ModTime()) > 2*time.Second {
			synced[path] = now
		}
		return err
	})
	if err == nil {
		s.synced = synced
	}
	return err
}
