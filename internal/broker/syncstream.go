package broker

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	syncSubject  = "millrace.sync"
	syncPatience = 30 * time.Second
)

// SyncStream returns once an embedded server has on disk what a stream has acknowledged.
// An external one cannot be asked, and needs replicas or sync_interval: always.
func SyncStream(ctx context.Context, conn *nats.Conn, stream string) error {
	ctx, cancel := context.WithTimeout(ctx, syncPatience)
	defer cancel()
	reply, err := conn.RequestWithContext(ctx, syncSubject, []byte(stream))
	if errors.Is(err, nats.ErrNoResponders) {
		return nil
	} else if err == nil && len(reply.Data) > 0 {
		err = errors.New(string(reply.Data))
	}
	if err != nil {
		return fmt.Errorf("sync stream %s: %w", stream, err)
	}
	return nil
}

// ServeSyncs answers SyncStream for as long as conn is open.
func (e *Embedded) ServeSyncs(conn *nats.Conn) error {
	streams := filepath.Join(e.dir, server.JetStreamStoreDir, server.DEFAULT_GLOBAL_ACCOUNT, "streams")
	_, err := conn.Subscribe(syncSubject, func(request *nats.Msg) {
		go func() {
			var failure []byte
			if err := errors.Join(syncTree(streams, string(request.Data)), syncFile(streams)); err != nil {
				failure = []byte(err.Error())
			}
			_ = request.Respond(failure) // The caller asks again.
		}()
	})
	return err
}
