// Package kv serves the sandbox's KV port: documents, sub-documents and DCP.
package kv

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"millrace/internal/sandbox/engine"
	"millrace/internal/sandbox/topology"
)

const acceptRetryDelay = 100 * time.Millisecond

// Server answers KV connections.
type Server struct {
	// Engine is nil for a port that has no buckets.
	Engine  *engine.Engine
	Node    topology.Node
	Account *Account
	// Gate, if there is one, stands before each check of a password.
	Gate Gate
	// Compress sends values as snappy to the clients that accept it.
	Compress bool
	Outages  *Outages
	Log      *slog.Logger

	mu sync.Mutex
	// dcpNames has the connection that owns each DCP name.
	dcpNames map[string]*conn
}

// Serve returns once ctx has ended and the listener and every connection are closed.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		<-ctx.Done()
		_ = listener.Close()
	})
	for {
		socket, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.Log.Warn("sandbox cannot accept a KV connection", "error", err)
			time.Sleep(acceptRetryDelay)
			continue
		}
		running.Go(func() { s.serveConn(ctx, socket) })
	}
}

// claimDCPName disconnects the name's previous owner.
func (s *Server) claimDCPName(name string, c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dcpNames == nil {
		s.dcpNames = map[string]*conn{}
	}
	if owner := s.dcpNames[name]; owner != nil {
		owner.hangUp(errors.New("another connection took its DCP name"))
	}
	s.dcpNames[name] = c
}

func (s *Server) releaseDCPName(name string, c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dcpNames[name] == c {
		delete(s.dcpNames, name)
	}
}
